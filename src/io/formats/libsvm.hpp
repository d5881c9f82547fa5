#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "io/read_request.hpp"
#include "io/row_reader.hpp"
#include "io/schema/schema.hpp"

namespace stampede {

/// Whether the first lines of a file are LIBSVM. Empty if they hold one bare token each, and so could be anything.
std::optional<bool> looks_like_libsvm(std::string_view head);

/// See `FormatDescriptor::open_reader`.
std::unique_ptr<RowReader> open_libsvm_reader(const InputFile& file, const ReadRequest& request, Schema& schema);

}  // namespace stampede
