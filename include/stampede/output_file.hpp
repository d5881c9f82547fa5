#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#pragma GCC visibility push(default)
namespace stampede {

/// A file that is replaced atomically and durably by `commit`. Until then, and if the process is killed or the disk is
/// full, the previous contents are intact. Symbolic links are followed, and the owner and permissions are preserved.
/// Failures throw `DataError`.
///
/// A file that a rename cannot replace (a mount point, or one whose owner this process cannot assign) is overwritten by
/// `commit`. A device or a pipe is written directly.
class OutputFile {
public:
    /// Throws if the file cannot be written, so that it can be checked before a long job.
    explicit OutputFile(std::filesystem::path path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    /// The absolute path of the file, after following symbolic links.
    [[nodiscard]] const std::filesystem::path& get_target() const;

    /// Appends without buffering, so `bytes` should be large.
    void write(std::string_view bytes);

    void commit();

private:
    class State;
    std::unique_ptr<State> state_;
};

/// Writes and commits an `OutputFile`.
void save_file(const std::filesystem::path& path, std::string_view contents);

/// Removes the temporary files of all uncommitted `OutputFile`s. It is async-signal-safe, for a handler that then
/// exits.
void remove_temporary_files() noexcept;

}  // namespace stampede
#pragma GCC visibility pop
