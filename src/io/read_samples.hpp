#pragma once

#include "data/samples.hpp"
#include "io/read_request.hpp"
#include "io/schema/schema.hpp"

namespace stampede {

/// Reads and packs every row of `paths`, in any format. With the default `schema`, a table's schema is inferred from
/// all rows of all files and ranks.
Samples read_samples(const Paths& paths, const ReadRequest& request, Schema schema = {});

}  // namespace stampede
