#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "io/stream/decompressor.hpp"

namespace stampede {

/// Throws `DataError` with the file name, the failed operation and the description of `errno`.
[[noreturn]] void throw_file_error(std::string_view name, std::string_view operation);

/// The name of a file in messages.
std::string format_file_name(const std::filesystem::path& path);

/// The bytes of a file or of standard input ("-"), decompressed and, if an encoding is given, converted to UTF-8.
class Input {
public:
    Input(const std::filesystem::path& path, const std::optional<std::string>& encoding);
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;
    ~Input() = default;

    /// Returns fewer than `size` bytes only at the end of the file, or on a timeout.
    std::size_t read(char* target, std::size_t size);

    /// Makes `read` time out when the time spent waiting for a pipe adds up to `first`, and then to each `subsequent`.
    /// The read after a timeout blocks until there is input.
    void set_timeouts(std::chrono::milliseconds first, std::chrono::milliseconds subsequent) {
        remaining_wait_ = first;
        timeout_ = subsequent;
    }
    /// Whether the last `read` timed out.
    [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }

    [[nodiscard]] const std::string& get_name() const { return name_; }
    /// The number of bytes consumed from the file, before decompression.
    [[nodiscard]] std::uint64_t get_position() const { return file_offset_ - buffered_.size(); }

    /// Whether the file is seekable, and `read` returns its bytes unchanged.
    [[nodiscard]] bool is_plain() const { return is_seekable_ && !decompressor_ && !converter_; }
    /// Restricts further reads of a plain file to the bytes [begin, end).
    void narrow(std::uint64_t begin, std::uint64_t end);

private:
    /// The three stages. Each returns at least one byte, except at the end of the file or on a timeout.
    std::size_t read_file(std::span<char> target);
    std::size_t read_decompressed(std::span<char> target);
    std::size_t read_converted(std::span<char> target);

    /// Returns false on a timeout.
    bool wait_until_readable();

    std::string name_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    bool is_seekable_ = false;
    std::uint64_t file_offset_ = 0;
    std::uint64_t end_offset_ = std::numeric_limits<std::uint64_t>::max();

    std::optional<std::chrono::milliseconds> timeout_;
    std::chrono::steady_clock::duration remaining_wait_{};
    bool has_timed_out_ = false;

    Buffer<char> file_buffer_;
    std::string_view buffered_;  ///< The unconsumed part of `file_buffer_`.
    std::optional<Decompressor> decompressor_;

    std::unique_ptr<void, int (*)(void*)> converter_;
    std::string encoding_;
    std::string unconverted_;  ///< Between reads, the first bytes of an incomplete character.
    std::uint64_t unconverted_end_offset_ = 0;
    Buffer<char> conversion_buffer_;
    std::string_view converted_;  ///< The unconsumed part of `conversion_buffer_`.
};

}  // namespace stampede
