#pragma once

#include <optional>
#include <string>

#include "data/feature_space.hpp"
#include "data/samples.hpp"

namespace stampede {

/// Encodes packed rows of a table under the schema of `target`, as if the table had been read with that schema. Returns
/// nothing if `stored` is already encoded that way, or if either side is not a table.
///
/// Throws `DataError`, naming `source_name`, if a column is absent or if `stored` lacks the information.
std::optional<Samples> reencode_samples(const Samples& stored, const Vocabulary& target, const std::string& source_name,
                                        bool needs_labels, std::optional<int> threads);

}  // namespace stampede
