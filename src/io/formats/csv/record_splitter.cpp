#include "io/formats/csv/record_splitter.hpp"

#include <algorithm>

#include "data/limits.hpp"
#include "io/stream/text_file.hpp"

namespace stampede {
namespace {

constexpr auto kNotFound = std::string_view::npos;
constexpr char kUnitSeparator = '\x1F';

std::size_t find_closing_quote(std::string_view text, std::size_t opening_quote) {
    std::size_t index = text.find('"', opening_quote + 1);
    while (index != kNotFound && text.substr(index).starts_with("\"\"")) index = text.find('"', index + 2);
    return index;
}

}  // namespace

RecordSplitter::RecordSplitter(std::string_view separator)
    : long_separator_(separator.size() > 1 ? separator : ""),
      separator_(separator.size() > 1 ? kUnitSeparator : separator.front()),
      has_multiline_records_(separator.size() == 1 && separator != "\t") {}

bool RecordSplitter::is_field_start(std::string_view text, std::size_t index) const {
    while (index > 0 && is_padding(text[index - 1])) --index;
    return index == 0 || is_field_end(text[index - 1]);
}

std::size_t RecordSplitter::find_records_end(std::string_view text) const {
    if (!has_multiline_records_) return measure_complete_lines(text);
    // This runs under the input lock, so it scans only the tail if possible. A single quote character after a field's
    // text cannot open a field, so the text after it is outside quotes regardless of what precedes it.
    constexpr std::size_t kTailBytes = 4096;
    for (std::size_t index = text.size() - std::min(text.size(), kTailBytes);
         (index = text.find('"', index + 1)) != kNotFound;) {
        if (is_field_start(text, index) || text[index - 1] == '"' || text.substr(index).starts_with("\"\"")) continue;
        if (const std::size_t records_end = find_records_end_from(text, index + 1)) return records_end;
        break;
    }
    return find_records_end_from(text, 0);
}

/// `begin` must be outside quotes. Returns 0 if no record ends after it.
std::size_t RecordSplitter::find_records_end_from(std::string_view text, std::size_t begin) const {
    for (std::size_t records_end = 0;;) {
        std::size_t opening_quote = text.find('"', begin);
        while (opening_quote != kNotFound && !is_field_start(text, opening_quote))
            opening_quote = text.find('"', opening_quote + 1);
        const std::size_t lines_end = measure_complete_lines(
            opening_quote == kNotFound ? text.substr(begin) : text.substr(begin, opening_quote + 1 - begin));
        if (lines_end > 0) records_end = begin + lines_end;
        begin = opening_quote == kNotFound ? kNotFound : find_closing_quote(text, opening_quote);
        if (begin++ == kNotFound) return records_end;
    }
}

std::size_t RecordSplitter::find_nonblank_records_end(std::string_view text) const {
    const std::string blank_bytes =
        std::string(" \t\r\n\"") + separator_ + (long_separator_ == kWhitespaceSeparator ? "" : long_separator_);
    text = text.substr(0, find_records_end(text));
    const std::size_t last_content = text.find_last_not_of(blank_bytes);
    if (last_content == kNotFound) return 0;
    // The last nonblank record ends at the next line terminator, unless that is inside a quoted field.
    for (std::size_t end = last_content;; end = std::min(text.find('"', end), text.size())) {
        end += measure_first_line(text.substr(end));
        if (end == text.size() || find_records_end(text.substr(0, end + 1)) >= end) return end;
    }
}

/// Compacts `text` in place, so that the vectorized scan handles every separator as one byte.
std::span<char> RecordSplitter::replace_separators(std::span<char> text) const {
    const bool is_whitespace = long_separator_ == kWhitespaceSeparator;
    std::size_t size = 0;
    for (std::string_view rest(text.data(), text.size()); !rest.empty();) {
        std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        const char terminator = rest[line.size()];
        rest.remove_prefix(line.size() + 1);
        for (line = trim(line); !line.empty();) {
            const std::size_t closing_quote = line.starts_with('"') ? find_closing_quote(line, 0) : kNotFound;
            const std::size_t unquoted = closing_quote == kNotFound ? 0 : closing_quote;
            const std::size_t end =
                is_whitespace ? line.find_first_of(" \t", unquoted) : line.find(long_separator_, unquoted);
            for (const char byte : line.substr(0, end)) text[size++] = byte;
            if (end == kNotFound) break;
            line = trim(line.substr(end + (is_whitespace ? 1 : long_separator_.size())));
            text[size++] = separator_;
        }
        text[size++] = terminator;
    }
    return text.first(size);
}

void RecordSplitter::start_chunk(std::span<char> text) {
    if (!long_separator_.empty()) text = replace_separators(text);
    text_ = text;
    position_ = 0;
    std::uint32_t* marks = marks_.scratch(text.size() + kScanPadding);
    const MarkCount count = find_marks(text.data(), text.size(), {'\r', separator_, '"'}, marks);
    fields_.scratch(std::min(count.all, kBatchFieldCount + kMaxColumnCount));
    mark_ = marks;
    grid_ = detect_grid(count);
    start_batch();
}

RecordSplitter::Grid RecordSplitter::detect_grid(MarkCount count) const {
    if (count.all == 0) return {};
    std::size_t width = 1;
    while (text_[marks_[width - 1]] == separator_) ++width;
    const std::string_view text(text_.data(), text_.size());
    const std::string_view line_end = text.substr(marks_[width - 1]).starts_with("\r\n") ? "\r\n" : "\n";
    const std::size_t stride = width - 1 + line_end.size();
    if (width > kMaxColumnCount || count.all % stride != 0 || count.firsts != count.all / stride * (width - 1))
        return {};
    // By the counts above, if every expected line terminator is present, all other marks are separators.
    for (std::size_t mark = width - 1; mark < count.all; mark += stride) {
        if (text[marks_[mark]] != line_end.front() || text[marks_[mark] + line_end.size() - 1] != '\n') return {};
    }
    return {width, stride};
}

void RecordSplitter::split_grid_record(Record& record) {
    const std::uint32_t* mark = mark_;
    TextRange* fields = next_field_;
    const std::size_t width = grid_.width;
    fields[0] = {static_cast<std::uint32_t>(position_), mark[0]};
    for (std::size_t index = 1; index < width; ++index) fields[index] = {mark[index - 1] + 1, mark[index]};
    record = {text_.data(), {fields, width}, width};
    next_field_ += width;
    mark_ += grid_.stride;
    position_ = mark_[-1] + 1;
}

void RecordSplitter::split_general_record(Record& record) {
    const char* text = text_.data();
    const char separator = separator_;
    TextRange* field = next_field_;
    auto begin = static_cast<std::uint32_t>(position_);
    record = {text, {}};
    const auto start_field = [&, first = field](std::uint32_t separator_index) {
        begin = separator_index + 1;
        if (++field - first != std::ptrdiff_t{kMaxColumnCount}) [[likely]]
            return;
        record.field_count += kMaxColumnCount;
        field = first;
    };
    for (const std::uint32_t* mark = mark_;;) {
        std::uint32_t index = *mark++;
        for (*field = {begin, index}; text[index] == separator; *field = {begin, index}) {
            start_field(index);
            index = *mark++;
        }
        if (text[index] == '"') {
            // Fast path: a quoted field that contains no marks.
            if (index == begin && text[*mark] == '"' && is_field_end(text[*mark + 1])) {
                *field = {index + 1, *mark++};
            } else {
                mark_ = mark;
                const bool is_quoted = parse_quoted_field(index, *field, record);
                mark = mark_;
                if (!is_quoted) continue;
            }
            index = *mark++;
            if (text[index] == separator) {
                start_field(index);
                continue;
            }
        }
        if (text[index] != '\n' && text[index] != '\r') continue;
        if (text[index] == '\r' && index + 1 < text_.size() && text[index + 1] == '\n') index = *mark++;
        mark_ = mark;
        position_ = index + 1;
        record.fields = {next_field_, field + 1};
        record.field_count += record.fields.size();
        next_field_ = field + 1;
        return;
    }
}

/// If the quote opens a well-formed field, sets `field` to its contents and advances to the mark that ends it.
bool RecordSplitter::parse_quoted_field(std::size_t opening_quote, TextRange& field, Record& record) {
    std::string_view text(text_.data(), text_.size());
    if (!is_field_start(text, opening_quote)) return false;
    if (!has_multiline_records_) text = text.substr(0, opening_quote + measure_first_line(text.substr(opening_quote)));
    const std::size_t closing_quote = find_closing_quote(text, opening_quote);
    std::size_t end = closing_quote == kNotFound ? text.size() - 1 : closing_quote + 1;
    while (is_padding(text[end])) ++end;
    const bool is_well_formed = closing_quote != kNotFound && is_field_end(text[end]);
    if (!is_well_formed && !has_multiline_records_) return false;
    if (!is_well_formed)
        record.quote_error = closing_quote == kNotFound ? "a quoted field has no closing quote"
                                                        : "a field continues after its closing quote";

    const bool has_no_escapes = *mark_ == closing_quote;
    while (*mark_ < end) ++mark_;
    field = {static_cast<std::uint32_t>(opening_quote + 1),
             static_cast<std::uint32_t>(has_no_escapes ? closing_quote : opening_quote + 1)};
    for (std::size_t index = opening_quote + 1; !has_no_escapes && index < std::min(closing_quote, end); ++index) {
        if (text.substr(index).starts_with("\"\"") || text.substr(index).starts_with("\r\n")) ++index;
        const bool line_end = text[index] == '\n' || text[index] == '\r';
        record.line_count += line_end ? 1 : 0;
        text_[field.end++] = line_end ? '\n' : text[index];
    }
    return is_well_formed;
}

}  // namespace stampede
