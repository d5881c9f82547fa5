#include "io/stream/text_file.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/format.hpp"
#include "data/limits.hpp"
#include "kernels/mark_scan.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

constexpr std::size_t kMinHeadBytes = std::size_t{256} << 10U;

/// Long enough for a piped file to fill the head and the first batch, so that the schema does not depend on timing.
constexpr std::chrono::milliseconds kFirstTimeout{500};
/// The latency of a row from a slow pipe. With none, a fast pipe would yield chunks too small to parse in parallel.
constexpr std::chrono::milliseconds kSubsequentTimeout{20};

bool is_line_terminator(char byte) {
    return byte == '\n' || byte == '\r';
}

}  // namespace

std::size_t measure_first_line(std::string_view text) {
    const auto end = static_cast<std::size_t>(std::ranges::find_if(text, is_line_terminator) - text.begin());
    return std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

std::size_t measure_complete_lines(std::string_view text) {
    if (text.ends_with('\r')) text.remove_suffix(1);
    const auto last = std::ranges::find_last_if(text, is_line_terminator);
    return last.empty() ? 0 : text.size() - last.size() + 1;
}

TextFile::TextFile(const std::filesystem::path& path, const std::optional<std::string>& encoding, bool is_streaming)
    : input_(path, encoding) {
    if (is_streaming) input_.set_timeouts(kFirstTimeout, kSubsequentTimeout);
    fill_head();
    if (head_.starts_with(kByteOrderMark)) offset_ = head_offset_ = kByteOrderMark.size();
}

std::string_view TextFile::get_head() const {
    const std::string_view text = std::string_view(head_).substr(head_offset_);
    return is_input_exhausted_ ? text : text.substr(0, measure_complete_lines(text));
}

bool TextFile::is_blank() const {
    return is_input_exhausted_ && get_head().find_first_not_of(" \t\r\n") == std::string_view::npos;
}

void TextFile::append_to_head() {
    const std::size_t old_size = head_.size();
    const std::size_t read_size = std::clamp(old_size, kMinHeadBytes, kMaxRowBytes / 4);
    head_.resize(old_size + read_size);
    head_.resize(old_size + input_.read(head_.data() + old_size, read_size));
    is_input_exhausted_ = head_.size() < old_size + read_size && !is_paused();
    if (is_input_exhausted_ && !head_.empty() && head_.back() != '\n') head_ += '\n';
}

void TextFile::fill_head() {
    // Format detection samples this many lines, or only a few if they are long.
    constexpr std::ptrdiff_t kSampleLineCount = 200;
    constexpr std::ptrdiff_t kMinLineCount = 4;
    constexpr std::size_t kMaxSampleBytes = 16 * kMinHeadBytes;
    head_.erase(0, std::exchange(head_offset_, 0));
    while (!is_input_exhausted_ && (!is_paused() || get_head().empty())) {
        const auto line_count = std::ranges::count_if(head_, is_line_terminator);
        const auto required_count = head_.size() < kMaxSampleBytes ? kSampleLineCount : kMinLineCount;
        if (head_.size() >= kMinHeadBytes && line_count >= required_count) break;
        if (head_.size() > kMaxRowBytes) {
            if (measure_first_line(head_) > kMaxRowBytes) throw_row_too_long();
            break;
        }
        append_to_head();
    }
}

bool TextFile::extend_head() {
    const std::size_t old_size = get_head().size();
    while (!is_input_exhausted_ && get_head().size() == old_size && head_.size() <= kMaxRowBytes) append_to_head();
    return get_head().size() > old_size;
}

void TextFile::skip_bytes(std::size_t count) {
    for (std::string_view text = get_head().substr(0, count); !text.empty();
         text.remove_prefix(measure_first_line(text))) {
        ++skipped_line_count_;
    }
    head_offset_ += count;
    offset_ += count;
}

void TextFile::narrow(std::uint64_t begin, std::uint64_t end) {
    input_.narrow(begin, end);
    head_.clear();
    head_offset_ = 0;
    offset_ = begin;
    is_input_exhausted_ = false;
}

void TextFile::skip_lines(std::size_t count) {
    for (; count > 0 && !get_head().empty(); --count) {
        skip_bytes(measure_first_line(get_head()));
        if (count == 1 || get_head().empty()) fill_head();
    }
}

std::span<char> TextFile::read_chunk(Buffer<char>& buffer, std::size_t size,
                                     FunctionRef<std::size_t(std::string_view)> measure_complete_rows) {
    if (std::exchange(is_pause_unreported_, false)) return {};
    for (;; size = std::min(2 * size, kMaxRowBytes / 4)) {
        char* text = buffer.scratch(incomplete_row_.size() + size + 1 + kScanPadding);
        std::size_t length = incomplete_row_.copy(text, incomplete_row_.size());
        std::size_t new_byte_count = head_.copy(text + length, size, head_offset_);
        head_offset_ += new_byte_count;
        // After a pause a read would block, so the rest of the head is returned first.
        if (!is_input_exhausted_ && (new_byte_count == 0 || !is_paused())) {
            new_byte_count += input_.read(text + length + new_byte_count, size - new_byte_count);
        }
        length += new_byte_count;
        if (length > kMaxRowBytes && measure_complete_rows({text, kMaxRowBytes}) == 0) throw_row_too_long();
        if (new_byte_count < size && !is_paused()) {
            is_input_exhausted_ = true;
            incomplete_row_.clear();
            if (length > 0 && text[length - 1] != '\n') text[length++] = '\n';
            offset_ += length;
            return {text, length};
        }
        const std::size_t complete_length = measure_complete_rows({text, length});
        incomplete_row_.assign(text + complete_length, length - complete_length);
        offset_ += complete_length;
        is_pause_unreported_ = is_paused() && complete_length > 0;
        if (complete_length > 0 || is_paused()) return {text, complete_length};
    }
}

void TextFile::throw_row_too_long() const {
    throw DataError(
        format_text("{}: a row is longer than the limit of {} MB; check for an unclosed quote or a binary file",
                    get_name(), kMaxRowBytes >> 20U));
}

}  // namespace stampede
