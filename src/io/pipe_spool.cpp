#include "io/pipe_spool.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/format.hpp"
#include "data/mapped_array.hpp"
#include "stampede/error.hpp"

namespace stampede {

PipeSpool::PipeSpool() : descriptor_(create_temporary_file()), error_(descriptor_ < 0 ? errno : 0) {}

PipeSpool::~PipeSpool() {
    if (descriptor_ >= 0) close(descriptor_);
}

void PipeSpool::append(std::string_view text) {
    while (error_ == 0 && !text.empty()) {
        const ssize_t size = TEMP_FAILURE_RETRY(write(descriptor_, text.data(), text.size()));
        size < 0 ? void(error_ = errno) : text.remove_prefix(static_cast<std::size_t>(size));
    }
}

std::filesystem::path PipeSpool::get_path() const {
    return descriptor_ < 0 ? "" : format_text("/proc/self/fd/{}", descriptor_);
}

void PipeSpool::require_complete(std::string_view pipe_name) const {
    if (error_ == 0) return;
    throw DataError(
        format_text("{}: the first rows did not determine the column types, and the temporary copy for a "
                    "second pass failed: {}; set TMPDIR, or read from a file",
                    pipe_name, std::generic_category().message(error_)));
}

}  // namespace stampede
