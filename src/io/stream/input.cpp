#include "io/stream/input.hpp"

#include <iconv.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/format.hpp"
#include "base/text.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;

/// Moves bytes from the front of `source` to `target`, and returns their count.
std::size_t consume_bytes(std::string_view& source, std::span<char> target) {
    const std::size_t count = source.copy(target.data(), target.size());
    source.remove_prefix(count);
    return count;
}

}  // namespace

void throw_file_error(std::string_view name, std::string_view operation) {
    throw DataError(format_text("{}: cannot {}: {}", name, operation, std::generic_category().message(errno)));
}

std::string format_file_name(const std::filesystem::path& path) {
    return path == "-" ? "standard input" : escape_backticks(path.string());
}

Input::Input(const std::filesystem::path& path, const std::optional<std::string>& encoding)
    : name_(format_file_name(path)),
      file_(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"), &std::fclose),
      file_buffer_(kBlockBytes),
      converter_(nullptr, &iconv_close),
      encoding_(encoding.value_or("")) {
    if (!file_) throw_file_error(name_, "open");
    if (std::error_code ignored; path != "-" && std::filesystem::is_directory(path, ignored)) {
        throw DataError(name_ + ": is a directory; name the files in it");
    }
    if (encoding) {
        iconv_t converter = iconv_open("UTF-8", encoding->c_str());
        if (reinterpret_cast<std::intptr_t>(converter) == -1) {
            throw UsageError(
                format_text("`encoding` is {}, which is not an encoding that iconv lists", quote(*encoding)));
        }
        converter_.reset(converter);
    }
    is_seekable_ = lseek(fileno(file_.get()), 0, SEEK_CUR) >= 0;
    while (is_partial_magic_number(buffered_)) {
        const std::size_t count = read_file(std::span(file_buffer_).subspan(buffered_.size()));
        if (count == 0) break;
        buffered_ = {file_buffer_.data(), buffered_.size() + count};
    }
    if (is_compressed(buffered_)) decompressor_.emplace(buffered_);
}

void Input::narrow(std::uint64_t begin, std::uint64_t end) {
    if (lseek(fileno(file_.get()), static_cast<off_t>(begin), SEEK_SET) < 0) throw_file_error(name_, "read");
    buffered_ = {};
    file_offset_ = begin;
    end_offset_ = end;
}

std::size_t Input::read(char* target, std::size_t size) {
    std::span<char> unfilled(target, size);
    while (!unfilled.empty()) {
        const std::size_t count = converter_ ? read_converted(unfilled) : read_decompressed(unfilled);
        if (count == 0) break;
        unfilled = unfilled.subspan(count);
    }
    return size - unfilled.size();
}

bool Input::wait_until_readable() {
    using std::chrono::milliseconds;
    using std::chrono::steady_clock;
    const bool can_time_out = timeout_ && !has_timed_out_;
    pollfd request{fileno(file_.get()), POLLIN, 0};
    const auto start = steady_clock::now();
    const auto timeout =
        can_time_out ? std::max(std::chrono::ceil<milliseconds>(remaining_wait_), milliseconds(0)) : milliseconds(-1);
    has_timed_out_ = TEMP_FAILURE_RETRY(poll(&request, 1, static_cast<int>(timeout.count()))) == 0;
    remaining_wait_ =
        can_time_out ? remaining_wait_ - (steady_clock::now() - start) : timeout_.value_or(milliseconds(0));
    return !has_timed_out_;
}

std::size_t Input::read_file(std::span<char> target) {
    // The descriptor may be inherited in non-blocking mode, which other processes share and rely on.
    while (file_offset_ < end_offset_ && (is_seekable_ || wait_until_readable())) {
        const ssize_t count =
            ::read(fileno(file_.get()), target.data(), std::min(target.size(), end_offset_ - file_offset_));
        if (count == 0) end_offset_ = file_offset_;  // A terminal reports its end only once.
        if (count >= 0) {
            file_offset_ += static_cast<std::uint64_t>(count);
            return static_cast<std::size_t>(count);
        }
        if (errno != EINTR && errno != EAGAIN) throw_file_error(name_, "read");
    }
    return 0;
}

std::size_t Input::read_decompressed(std::span<char> target) {
    if (!decompressor_) return buffered_.empty() ? read_file(target) : consume_bytes(buffered_, target);
    for (std::span<char> unfilled = target;;) {
        if (!decompressor_->decode(buffered_, unfilled)) {
            throw DataError(
                format_text("{}: cannot read: the compressed data is corrupt near byte {}", name_, get_position()));
        }
        if (unfilled.size() < target.size()) return target.size() - unfilled.size();
        buffered_ = {file_buffer_.data(), read_file(file_buffer_)};
        if (!buffered_.empty()) continue;
        if (has_timed_out_ || !decompressor_->is_inside_stream()) return 0;
        throw DataError(
            format_text("{}: cannot read: the compressed data is truncated at byte {}", name_, get_position()));
    }
}

std::size_t Input::read_converted(std::span<char> target) {
    // A byte of TSCII becomes up to four characters of three bytes.
    constexpr std::size_t kMaxExpansion = 12;
    for (bool is_at_end = false; converted_.empty() && !is_at_end;) {
        const std::size_t incomplete_size = unconverted_.size();
        unconverted_.resize(incomplete_size + kBlockBytes);
        const std::size_t count = read_decompressed(std::span(unconverted_).subspan(incomplete_size));
        unconverted_.resize(incomplete_size + count);
        if (count == 0 && has_timed_out_) break;
        is_at_end = count == 0;
        unconverted_end_offset_ += count;

        char* input = unconverted_.data();
        std::size_t input_size = unconverted_.size();
        std::size_t output_size = kMaxExpansion * (input_size + 1);
        char* output = conversion_buffer_.scratch(output_size);
        // Null input flushes the last character, which the converter buffers if a combining mark could follow it.
        const std::size_t result =
            iconv(converter_.get(), is_at_end ? nullptr : &input, &input_size, &output, &output_size);
        if (input_size > 0 && (is_at_end || (result == std::numeric_limits<std::size_t>::max() && errno == EILSEQ))) {
            throw DataError(format_text("{}: byte {} is not {}; check `encoding`", name_,
                                        unconverted_end_offset_ - input_size + 1, encoding_));
        }
        unconverted_.erase(0, unconverted_.size() - input_size);
        converted_ = {conversion_buffer_.data(), output};
    }
    return consume_bytes(converted_, target);
}

}  // namespace stampede
