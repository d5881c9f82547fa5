#pragma once

#include <memory>

#include "io/read_request.hpp"
#include "io/row_reader.hpp"
#include "io/schema/schema.hpp"

namespace stampede {

/// Opens delimited text. See `FormatDescriptor::open_reader`.
std::unique_ptr<RowReader> open_csv_reader(const InputFile& file, const ReadRequest& request, Schema& schema);

}  // namespace stampede
