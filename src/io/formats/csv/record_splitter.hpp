#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "base/text.hpp"
#include "kernels/number_scan.hpp"

namespace stampede {

/// The separator that stands for any run of spaces and tabs.
inline constexpr std::string_view kWhitespaceSeparator = "whitespace";

struct Record {
    const char* text = nullptr;
    std::span<const TextRange> fields;
    std::size_t field_count = 0;  ///< Exceeds `fields.size()` if it exceeds `kMaxColumnCount`.
    std::size_t line_count = 1;
    const char* quote_error = nullptr;

    /// Returns the trimmed field.
    [[nodiscard]] std::string_view get_field(std::size_t index) const {
        return trim({text + fields[index].begin, fields[index].end - fields[index].begin});
    }
    [[nodiscard]] bool is_blank() const {
        for (std::size_t index = 0; index < fields.size(); ++index) {
            if (!get_field(index).empty()) return false;
        }
        return quote_error == nullptr && field_count == fields.size();
    }
};

/// Splits text into records and fields, with the quoting of RFC 4180. Tab, whitespace and multi-byte separators come
/// from writers that often leave quotes unescaped, so there a field is quoted only if it starts and ends with a quote
/// on one line.
class RecordSplitter {
public:
    /// Small enough that the decoded fields of a batch stay in the L1 cache.
    static constexpr std::size_t kBatchFieldCount = 1024;

    explicit RecordSplitter(std::string_view separator);

    [[nodiscard]] bool has_multiline_records() const { return has_multiline_records_; }

    /// Returns the length of the complete records at the start of `text`.
    [[nodiscard]] std::size_t find_records_end(std::string_view text) const;
    /// Like `find_records_end`, but excludes trailing blank records.
    [[nodiscard]] std::size_t find_nonblank_records_end(std::string_view text) const;

    /// `text` must end in a line terminator and have `kScanPadding` bytes of padding. It is unescaped in place.
    void start_chunk(std::span<char> text);
    [[nodiscard]] bool is_finished() const { return position_ == text_.size(); }

    /// Splits the next record. Its fields are stored directly after those of the previous record, and are valid until
    /// `start_batch`, which must be called once there are more than `kBatchFieldCount`.
    void split_record(Record& record) { grid_.width != 0 ? split_grid_record(record) : split_general_record(record); }
    void start_batch() { next_field_ = fields_.data(); }

private:
    /// Describes a chunk without quotes whose records have equal width. It is split without inspecting each mark.
    struct Grid {
        std::size_t width = 0;   ///< 0 for any other chunk.
        std::size_t stride = 0;  ///< Marks per record.
    };

    [[nodiscard]] std::span<char> replace_separators(std::span<char> text) const;
    [[nodiscard]] Grid detect_grid(MarkCount count) const;
    void split_grid_record(Record& record);
    void split_general_record(Record& record);
    [[nodiscard]] bool is_padding(char byte) const { return (byte == ' ' || byte == '\t') && byte != separator_; }
    [[nodiscard]] bool is_field_end(char byte) const { return byte == separator_ || byte == '\n' || byte == '\r'; }
    [[nodiscard]] bool is_field_start(std::string_view text, std::size_t index) const;
    [[nodiscard]] std::size_t find_records_end_from(std::string_view text, std::size_t begin) const;
    bool parse_quoted_field(std::size_t opening_quote, TextRange& field, Record& record);

    std::string long_separator_;  ///< A separator of several bytes, which `start_chunk` replaces with `separator_`.
    char separator_;
    bool has_multiline_records_;
    std::span<char> text_;
    std::size_t position_ = 0;
    Buffer<std::uint32_t> marks_;  ///< The index of every separator, quote and line terminator.
    const std::uint32_t* mark_ = nullptr;
    Grid grid_;
    Buffer<TextRange> fields_;
    TextRange* next_field_ = nullptr;
};

}  // namespace stampede
