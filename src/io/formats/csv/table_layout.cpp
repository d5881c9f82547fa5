#include "io/formats/csv/table_layout.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "base/format.hpp"
#include "data/limits.hpp"
#include "io/formats/csv/record_splitter.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

using HeaderResult = HeaderDetector::Result;

/// How far down a header is searched for when no difference in width identifies the title.
constexpr std::ptrdiff_t kMaxTitleCount = 10;

struct CommonWidth {
    std::size_t field_count = 1;
    std::size_t record_count = 0;
};

/// Returns the most frequent field count above 1. A tie goes to the later records.
CommonWidth find_common_width(std::span<const HeadRecord> records) {
    std::map<std::size_t, std::size_t> frequencies;
    CommonWidth common;
    for (const HeadRecord& record : records) {
        const std::size_t width = record.fields.size();
        if (width > 1 && ++frequencies[width] >= common.record_count) common = {width, frequencies[width]};
    }
    return common;
}

/// Returns the length of the first `line_count` lines.
std::size_t measure_lines(std::string_view text, std::size_t line_count) {
    std::size_t size = 0;
    for (; line_count > 0; --line_count) size += measure_first_line(text.substr(size));
    return size;
}

/// Returns the first line without its terminator and quotes.
std::string_view trim_line(std::string_view text) {
    text.remove_prefix(text.starts_with('"') ? 1 : 0);
    return text.substr(0, text.find_first_of("\"\r\n"));
}

/// Whether the records are consistent with a header that lacks the name of a leading row-name column, as R writes it.
bool has_row_names(std::span<const HeadRecord> records, std::string_view separator) {
    const auto& header = records.front().fields;
    std::vector<std::string_view> row_names;
    bool is_row_number = true;
    for (const HeadRecord& record : records.subspan(1)) {
        if (record.fields.size() != header.size() + 1) continue;
        row_names.push_back(record.fields.front());
        is_row_number = is_row_number && row_names.back() == std::to_string(row_names.size());
    }
    if (has_duplicates(row_names) || is_identifier_name(header.front())) return false;
    // An unquoted comma in every record, such as a decimal comma, has the same effect on the field count.
    return is_row_number || (header.size() > 1 && (separator != "," || !is_mostly_numeric(row_names)));
}

class LayoutDetector {
public:
    LayoutDetector(TextFile& file, const ReadRequest& request, const Vocabulary* vocabulary)
        : file_(file), request_(request), vocabulary_(vocabulary), header_detector_(request, vocabulary) {}

    TableLayout detect(std::string file_name) {
        layout_.columns.file_name = std::move(file_name);
        const auto declared_separator = read_separator_declaration();
        const std::size_t comment_bytes = request_.options.skip_lines ? 0 : measure_comment_block();
        if (const auto& option = request_.options.separator) {
            layout_.separator = *option == "tab" || *option == "\\t" ? "\t" : *option;
        } else {
            layout_.separator = declared_separator ? *declared_separator : detect_separator(comment_bytes);
        }
        skip_comments(comment_bytes);
        records_ =
            split_text(file_.get_head(), layout_.separator, std::numeric_limits<std::size_t>::max(), layout_.text);
        if (records_.empty()) throw DataError(get_file_name() + ": has no rows");
        if (comment_bytes > 0) remove_comment_prefix(records_.front());
        skip_title();
        read_header();
        std::erase_if(records_, [&](const HeadRecord& record) {
            return record.fields.size() != layout_.columns.names.size() ||
                   is_repeated_header(layout_.header_fields, [&](std::size_t index) { return record.fields[index]; });
        });
        layout_.records = std::move(records_);
        return std::move(layout_);
    }

private:
    [[nodiscard]] const std::string& get_file_name() const { return layout_.columns.file_name; }

    [[nodiscard]] HeaderResult classify_first_record(std::span<const HeadRecord> records) const {
        if (request_.options.header) return *request_.options.header ? HeaderResult::header : HeaderResult::data;
        return header_detector_.classify_first_record(records);
    }

    /// Omits blank records, and records with quote errors other than the first. The fields point into `storage`.
    std::vector<HeadRecord> split_text(std::string_view text, std::string_view separator, std::size_t max_record_count,
                                       Buffer<char>& storage) const {
        text.copy(storage.scratch(text.size() + kScanPadding), text.size());
        RecordSplitter splitter(separator);
        splitter.start_chunk({storage.data(), text.size()});
        std::vector<HeadRecord> records;
        for (std::size_t line = file_.get_skipped_line_count() + 1; !splitter.is_finished();) {
            Record record;
            splitter.start_batch();
            splitter.split_record(record);
            HeadRecord result{std::exchange(line, line + record.line_count), record.line_count, {}};
            if (record.is_blank() || (record.quote_error != nullptr && !records.empty())) continue;
            if (record.field_count > kMaxColumnCount) {
                throw DataError(format_text("{}:{}: the row has {} fields, over the limit of {}; use the LIBSVM format",
                                            get_file_name(), result.line, record.field_count, kMaxColumnCount));
            }
            result.fields.resize(record.field_count);
            for (std::size_t index = 0; index < record.field_count; ++index)
                result.fields[index] = record.get_field(index);
            records.push_back(std::move(result));
            if (records.size() == max_record_count) break;
        }
        return records;
    }

    /// Consumes a first line such as "sep=;", which Excel recognizes.
    std::optional<std::string> read_separator_declaration() {
        constexpr std::string_view kPrefix = "sep=";
        const std::string_view line = file_.get_head().substr(0, measure_first_line(file_.get_head()));
        const std::string_view text = line.substr(line.starts_with('"') ? 1 : 0);
        if (!text.starts_with(kPrefix) || text.size() <= kPrefix.size() + 1 ||
            text.find_first_not_of(",;\t\"\r\n", kPrefix.size() + 1) != std::string_view::npos)
            return std::nullopt;
        file_.skip_bytes(line.size());
        return std::string(text.substr(kPrefix.size(), 1));
    }

    /// Returns the length of the leading lines that start with '#', or 0 if no other line follows them.
    [[nodiscard]] std::size_t measure_comment_block() const {
        const std::string_view head = file_.get_head();
        std::size_t block_end = 0;
        for (std::size_t offset = 0; offset < head.size();) {
            const std::string_view line = head.substr(offset, measure_first_line(head.substr(offset)));
            if (!line.starts_with('#') && line.find_first_not_of(" \t\r\n") != std::string_view::npos) return block_end;
            offset += line.size();
            if (line.starts_with('#')) block_end = offset;
        }
        return 0;
    }

    /// Removes the "# " that NumPy and gnuplot put before a header.
    void remove_comment_prefix(HeadRecord& record) const {
        std::string_view& first = record.fields.front();
        if (!first.starts_with('#') || first.starts_with("# of ") || header_detector_.is_expected_name(first)) return;
        const std::string_view name = trim(first.substr(1));
        if (first.starts_with("# ") || is_label_name(name) || header_detector_.is_expected_name(name)) {
            first = name;
        } else if (name.empty() && layout_.separator == kWhitespaceSeparator && record.fields.size() > 1) {
            record.fields.erase(record.fields.begin());
        }
    }

    /// Skips the comment block, up to the first line that belongs to the table, such as "#,name" or "#ff0000,1".
    void skip_comments(std::size_t block_bytes) {
        if (block_bytes == 0) return;
        Buffer<char> body_storage;
        auto records =
            split_text(file_.get_head().substr(block_bytes), layout_.separator, kDetectionRecordCount, body_storage);
        if (records.empty() || header_detector_.classify_first_record(records) == HeaderResult::header)
            return file_.skip_bytes(block_bytes);
        const std::size_t width = records.front().fields.size();
        records.insert(records.begin(), HeadRecord{});
        for (Buffer<char> storage; block_bytes > 0;) {
            const std::string_view line = file_.get_head().substr(0, measure_first_line(file_.get_head()));
            block_bytes -= line.size();
            if (line.starts_with('#')) {
                records.front() = split_text(line, layout_.separator, 1, storage).front();
                remove_comment_prefix(records.front());
                const bool is_prose = line[1] == ' ' || line[1] == '#';
                if (records.front().fields.size() == width &&
                    (!is_prose || (block_bytes == 0 && classify_first_record(records) == HeaderResult::header)))
                    return;
            }
            file_.skip_bytes(line.size());
        }
    }

    struct SeparatorFit {
        std::string_view separator = ",";
        double regularity = 0;  ///< Approximately the fraction of records that have `width` fields.
        std::size_t width = 1;
        std::size_t number_count = 0;  ///< In the last record.
        bool has_expected_name = false;
    };

    [[nodiscard]] SeparatorFit evaluate_separator(std::size_t offset, std::string_view separator) const {
        Buffer<char> storage;
        const auto records = split_text(file_.get_head().substr(offset), separator, kDetectionRecordCount, storage);
        if (records.empty()) return {};
        const CommonWidth common = find_common_width(records);
        const auto has_expected_name = [&](const HeadRecord& record) {
            return record.fields.size() > 1 && record.fields.size() + 1 >= common.field_count &&
                   std::ranges::any_of(record.fields,
                                       [&](auto field) { return header_detector_.is_expected_name(field); });
        };
        return {separator, static_cast<double>(common.record_count) / static_cast<double>(records.size() + 1),
                common.field_count, static_cast<std::size_t>(std::ranges::count_if(records.back().fields, is_number)),
                get_only_required_column() != nullptr &&
                    std::ranges::any_of(records | std::views::take(kMaxTitleCount), has_expected_name)};
    }

    /// Returns the schema's required column if it has only one, in which case a file may contain no separator.
    [[nodiscard]] const TableColumn* get_only_required_column() const {
        if (vocabulary_ == nullptr) return nullptr;
        const auto& columns = vocabulary_->table->columns;
        return std::ranges::count_if(columns, &TableColumn::is_required) == 1
                   ? &*std::ranges::find_if(columns, &TableColumn::is_required)
                   : nullptr;
    }

    /// Returns the candidate that gives the most records the same width. A tie goes to the one that is less
    /// likely to occur within a value.
    [[nodiscard]] std::string detect_separator(std::size_t offset) const {
        constexpr double kMinRegularity = 0.25;
        const std::string_view head = file_.get_head().substr(offset);
        SeparatorFit best{.regularity = kMinRegularity};
        for (const std::string_view candidate : {"\t", ";", "|", ",", "::"}) {
            if (!head.contains(candidate)) continue;
            if (const auto fit = evaluate_separator(offset, candidate); fit.regularity > best.regularity) best = fit;
        }
        // Spaces also occur inside fields, so they override another separator only if they align more numbers.
        if (best.width == 1 ? head.contains(' ') : head.contains("  ")) {
            const SeparatorFit fit = evaluate_separator(offset, kWhitespaceSeparator);
            if (fit.regularity >= best.regularity && fit.width > best.width &&
                (best.width == 1 || fit.number_count > best.number_count))
                best = fit;
        }
        const TableColumn* only_column = get_only_required_column();
        if (only_column == nullptr || best.has_expected_name) return std::string(best.separator);

        // Without a header as evidence, a candidate may be part of the only column's values.
        const TableSchema& schema = *vocabulary_->table;
        const bool is_numeric = only_column->role == ColumnRole::numeric;
        const bool may_be_data = best.separator == "," || (!is_numeric && best.separator == kWhitespaceSeparator);
        if (!may_be_data) return std::string(best.separator);
        if (is_numeric && header_detector_.is_expected_name(trim_line(head))) return ";";
        return schema.separator.empty() ? "," : schema.separator;
    }

    /// Skips records above the header that are too short or too sparse to be one. Without a header they may be data.
    void skip_title() {
        const std::size_t width = find_common_width(records_).field_count;
        const auto is_title = [&](const HeadRecord& record) {
            if (width == 1) return !header_detector_.is_expected_name(record.fields.front());
            const std::size_t nonempty_count =
                record.fields.size() - static_cast<std::size_t>(std::ranges::count(record.fields, std::string_view()));
            const bool is_sparse =
                !record.fields.front().empty() && (nonempty_count == 1 || 2 * nonempty_count < width);
            return (record.fields.size() != width || is_sparse) && !is_mostly_numeric(record.fields);
        };
        const auto header = std::ranges::find_if_not(records_, is_title);
        if (request_.options.skip_lines || request_.options.header == false || header == records_.begin() ||
            header == records_.end() || (width == 1 && header - records_.begin() > kMaxTitleCount) ||
            header_detector_.classify_first_record({header, records_.end()}) != HeaderResult::header)
            return;
        request_.notify(format_text("{}: skipped the title above line {}; `skip_lines` overrides this", get_file_name(),
                                    header->line));
        records_.erase(records_.begin(), header);
    }

    /// Adds an empty name to a header that has one field fewer than the data, if the extra column is explained.
    void complete_short_header() {
        auto& fields = records_.front().fields;
        if (find_common_width(records_).field_count != fields.size() + 1) return;
        const bool has_trailing_separator =
            std::ranges::all_of(records_ | std::views::drop(1), [&](const auto& record) {
                return record.fields.size() != fields.size() + 1 || record.fields.back().empty();
            });
        if (!has_trailing_separator && !has_row_names(records_, layout_.separator)) return;
        const auto name = fields.emplace(has_trailing_separator ? fields.end() : fields.begin());
        if (classify_first_record(records_) < HeaderResult::probable_header) {
            fields.erase(name);
        } else if (!has_trailing_separator) {
            request_.notify(get_file_name() + ": the header is one field short, so the first column holds row names");
        }
    }

    void read_header() {
        complete_short_header();
        const HeadRecord& first = records_.front();
        const HeaderResult result = classify_first_record(records_);
        if (result == HeaderResult::ambiguous) {
            const auto example = std::ranges::find_if_not(first.fields, is_number);
            throw DataError(format_text(
                "{}:{}: the first row, with {}, could be a header or data; set `header` or `header=false`",
                get_file_name(), first.line, quote(example == first.fields.end() ? first.fields.front() : *example)));
        }
        SourceColumns& columns = layout_.columns;
        columns.has_header = result != HeaderResult::data;
        Dictionary distinct_names;
        for (const std::string_view field : first.fields) {
            if (columns.has_header && !is_utf8(field))
                throw DataError(
                    format_text("{}:{}: {}", get_file_name(), first.line, make_utf8_error(field).error().message));
            const std::size_t number = columns.names.size() + 1;
            std::string name = columns.has_header ? normalize(field) : std::to_string(number);
            columns.is_unnamed.push_back(name.empty());
            if (name.empty()) name = format_text("column {}", number);
            while (distinct_names.add(0, name) != columns.names.size()) name += format_text(" (column {})", number);
            columns.names.push_back(std::move(name));
        }
        if (!columns.has_header) return;
        if (!std::ranges::all_of(first.fields, is_number))
            layout_.header_fields.assign(first.fields.begin(), first.fields.end());
        file_.skip_bytes(
            measure_lines(file_.get_head(), first.line + first.line_count - 1 - file_.get_skipped_line_count()));
        records_.erase(records_.begin());
    }

    TextFile& file_;
    const ReadRequest& request_;
    const Vocabulary* vocabulary_;
    HeaderDetector header_detector_;
    TableLayout layout_;
    std::vector<HeadRecord> records_;
};

}  // namespace

TableLayout detect_layout(TextFile& file, std::string file_name, const ReadRequest& request,
                          const Vocabulary* vocabulary) {
    return LayoutDetector(file, request, vocabulary).detect(std::move(file_name));
}

}  // namespace stampede
