#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stampede {

/// An unnamed temporary file with the decoded text of a pipe, so that it can be read again. Few reads need that, so a
/// failure to write is reported only by `require_complete`.
class PipeSpool {
public:
    PipeSpool();
    PipeSpool(const PipeSpool&) = delete;
    PipeSpool& operator=(const PipeSpool&) = delete;
    ~PipeSpool();

    void append(std::string_view text);

    /// Valid while this object exists. Empty if the file could not be created.
    [[nodiscard]] std::filesystem::path get_path() const;

    /// Throws `DataError`, naming the pipe, if any write failed.
    void require_complete(std::string_view pipe_name) const;

private:
    int descriptor_ = -1;
    int error_ = 0;
};

}  // namespace stampede
