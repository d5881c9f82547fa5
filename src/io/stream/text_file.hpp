#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "base/function_ref.hpp"
#include "io/stream/input.hpp"

namespace stampede {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The length of the first line, including its terminator: LF, CRLF or CR.
std::size_t measure_first_line(std::string_view text);

/// The length of the complete lines at the start of `text`. A final CR is incomplete, since an LF may follow it.
std::size_t measure_complete_lines(std::string_view text);

/// A text file, split into chunks of complete rows. Its head can be inspected first, even in a pipe.
class TextFile {
public:
    /// If `is_streaming`, a pipe that is slow to deliver ends the head or the chunk early.
    TextFile(const std::filesystem::path& path, const std::optional<std::string>& encoding, bool is_streaming = false);

    [[nodiscard]] const Input& get_input() const { return input_; }
    [[nodiscard]] const std::string& get_name() const { return input_.get_name(); }

    /// The first few hundred kilobytes that have not been skipped, as complete lines. Unless streaming, they do not
    /// depend on how the bytes arrive. When streaming they may be a single line.
    [[nodiscard]] std::string_view get_head() const;
    /// Whether the head extends to the end of the file.
    [[nodiscard]] bool is_head_whole_file() const { return is_input_exhausted_; }
    /// Whether only white space remains.
    [[nodiscard]] bool is_blank() const;

    /// Skip the start of the head.
    void skip_bytes(std::size_t count);
    void skip_lines(std::size_t count);
    /// Refills the head after a skip.
    void fill_head();
    /// Blocks until the head has another line, which invalidates views of it. Returns false at the end of the file or
    /// at the row size limit.
    bool extend_head();
    [[nodiscard]] std::size_t get_skipped_line_count() const { return skipped_line_count_; }

    /// The number of bytes of text that have been skipped or returned.
    [[nodiscard]] std::uint64_t get_offset() const { return offset_; }
    /// See `Input::narrow`.
    void narrow(std::uint64_t begin, std::uint64_t end);

    /// Reads about `size` more bytes into `buffer`, and returns the prefix whose length `measure_complete_rows` gives.
    /// It ends in a line terminator and is padded for the scanners. The result is empty at the end of the file and,
    /// when streaming, once at each pause: the caller should then deliver the rows that it has, since the next call
    /// blocks.
    std::span<char> read_chunk(Buffer<char>& buffer, std::size_t size,
                               FunctionRef<std::size_t(std::string_view)> measure_complete_rows);
    /// Whether an empty chunk meant a pause, and not the end of the file.
    [[nodiscard]] bool is_paused() const { return input_.has_timed_out(); }

private:
    void append_to_head();
    [[noreturn]] void throw_row_too_long() const;

    Input input_;
    std::string head_;
    std::size_t head_offset_ = 0;  ///< The bytes of `head_` that have been skipped or returned.
    std::size_t skipped_line_count_ = 0;
    std::uint64_t offset_ = 0;
    std::string incomplete_row_;
    bool is_input_exhausted_ = false;
    bool is_pause_unreported_ = false;
};

}  // namespace stampede
