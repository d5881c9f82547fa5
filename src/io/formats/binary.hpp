#pragma once

#include <filesystem>

#include "data/samples.hpp"
#include "io/read_request.hpp"
#include "io/schema/schema.hpp"

namespace stampede {

/// Validates and memory-maps a binary data file. The rows are copied only if `schema` or the `like` option requires
/// another encoding.
Samples open_data_file(const std::filesystem::path& path, const ReadRequest& request, const Schema& schema);

}  // namespace stampede
