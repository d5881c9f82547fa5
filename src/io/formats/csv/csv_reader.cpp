#include "io/formats/csv/csv_reader.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/format.hpp"
#include "io/formats/csv/csv_decoder.hpp"
#include "io/formats/csv/record_splitter.hpp"
#include "io/formats/csv/table_layout.hpp"
#include "io/formats/csv/total_row.hpp"
#include "io/schema/initial_schema.hpp"
#include "io/schema/schema_inference.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Returns the evidence in the given fields of the first records. The limit bounds the serial work per file.
DecimalMarkEvidence collect_decimal_evidence(const TableLayout& layout, std::span<const std::uint32_t> field_indices) {
    constexpr std::size_t kMaxFieldCount = 1U << 16U;
    const std::size_t record_count = std::min(layout.records.size(), kMaxFieldCount / (field_indices.size() + 1) + 1);
    DecimalMarkEvidence evidence;
    for (const HeadRecord& record : std::span(layout.records).first(record_count)) {
        for (const std::uint32_t index : field_indices) evidence.add_field(record.fields[index], 1);
    }
    return evidence;
}

class CsvReader final : public RowReader {
public:
    CsvReader(InputFile file, TableLayout layout, const ReadRequest& request, Schema& schema)
        : file_(std::move(file)),
          request_(request),
          schema_(schema),
          splitter_(layout.separator),
          header_line_count_(file_.text.get_skipped_line_count()),
          is_head_complete_(file_.text.is_head_whole_file()) {
        if (is_head_complete_ && schema.has_labels()) remove_total_row(layout);
        if (!schema.vocabulary) infer_schema_from_head(layout, schema);
        plan_.binding = bind_columns(schema, layout.columns, request);
        plan_.number_style = resolve_number_style(*schema.vocabulary->table,
                                                  collect_decimal_evidence(layout, get_number_field_indices()),
                                                  layout.separator, request.options);
        if (plan_.number_style.decimal == ',' && !request.options.decimal)
            request.notify(file_.name + ": numbers have a decimal comma");
        plan_.missing_tokens = request.get_missing_tokens(schema.vocabulary.get());
        if (schema.stage == Schema::Stage::fixed && schema.vocabulary->table->hash_bits == 0)
            plan_.case_index = CaseIndex(schema.vocabulary->entries);
        plan_.separator = std::move(layout.separator);
        plan_.column_names = std::move(layout.columns.names);
        plan_.header_fields = std::move(layout.header_fields);
    }

    [[nodiscard]] bool has_multiline_records() const override { return splitter_.has_multiline_records(); }

    /// When predicting, a blank record is a row only if a nonblank one follows, so no chunk but the last ends in one.
    [[nodiscard]] std::size_t find_records_end(std::string_view text) const override {
        return schema_.has_labels() ? splitter_.find_records_end(text) : splitter_.find_nonblank_records_end(text);
    }

    [[nodiscard]] std::unique_ptr<RowDecoder> make_decoder(TableStatistics* statistics) override {
        return make_csv_decoder(plan_, schema_, statistics);
    }

    void observe_chunk(std::string_view chunk) override {
        const std::string_view content = chunk.substr(0, chunk.find_last_not_of(" \t\r\n,;|\"") + 1);
        // A longer last line is tested from this far before its end, which keeps the serial work small.
        constexpr std::size_t kMaxTailBytes = 4096;
        const std::string_view tail = content.substr(content.size() - std::min(content.size(), kMaxTailBytes));
        if (!tail.empty()) ends_in_total_keyword_ = has_total_keyword(tail.substr(tail.find_last_of("\r\n") + 1));
    }

    /// The rows of a large file are already consumed when its total row appears, so that is an error.
    void finish_file() override {
        if (is_head_complete_ || !schema_.has_labels() || !ends_in_total_keyword_ || file_.path.empty()) return;
        TextFile text(file_.path, file_.encoding);
        text.skip_lines(header_line_count_);
        TotalRowDetector detector(plan_.column_names.size(), plan_.number_style.decimal == ',' ? ',' : '.');
        std::vector<std::string_view> fields(plan_.column_names.size());
        std::size_t line = header_line_count_ + 1;
        std::size_t last_line = 0;
        const auto find_end = [&](std::string_view chunk) { return find_records_end(chunk); };
        Buffer<char> buffer;
        for (std::span<char> chunk; !(chunk = text.read_chunk(buffer, request_.chunk_bytes, find_end)).empty();) {
            splitter_.start_chunk(chunk);
            for (Record record; !splitter_.is_finished(); line += record.line_count) {
                splitter_.start_batch();
                splitter_.split_record(record);
                if (record.field_count != fields.size() || record.is_blank()) continue;
                for (std::size_t index = 0; index < fields.size(); ++index) fields[index] = record.get_field(index);
                detector.add_record(fields);
                last_line = line;
            }
        }
        if (detector.is_last_record_total())
            throw DataError(format_text("{}:{}: the last row holds the column sums; remove it", file_.name, last_line));
    }

private:
    void remove_total_row(TableLayout& layout) {
        if (layout.records.empty()) return;
        const HeadRecord& last = layout.records.back();
        if (!last.fields.front().empty() && std::ranges::none_of(last.fields, has_total_keyword)) return;
        std::vector<std::uint32_t> all_fields(last.fields.size());
        std::ranges::iota(all_fields, 0);
        const DecimalMarkEvidence evidence = collect_decimal_evidence(layout, all_fields);
        const char decimal = evidence.comma_count > evidence.point_count ? ',' : '.';
        TotalRowDetector detector(last.fields.size(),
                                  request_.options.decimal ? request_.options.decimal->front() : decimal);
        for (const HeadRecord& record : layout.records) detector.add_record(record.fields);
        if (!detector.is_last_record_total()) return;
        request_.notify(format_text("{}:{}: skipped the last row, which holds the column sums", file_.name, last.line));
        plan_.total_fields.assign(last.fields.begin(), last.fields.end());
        layout.records.pop_back();
    }

    void infer_schema_from_head(const TableLayout& layout, Schema& schema) const {
        const SourceColumns& source = layout.columns;
        const auto separator_name = layout.separator == "\t" ? std::string("tabs") : quote(layout.separator);
        request_.notify(format_text("{}: a table of {} columns separated by {}, {} a header", file_.name,
                                    source.names.size(), separator_name, source.has_header ? "with" : "without"));
        initialize_table_schema(schema, source, request_);
        TableSchema& table = *schema.mutable_vocabulary->table;
        table.separator = layout.separator;
        const ColumnBinding binding = bind_columns(schema, source, request_);
        TableStatistics statistics{layout.records.size(), std::vector<ColumnStatistics>(binding.field_indices.size())};
        std::string storage;
        for (const HeadRecord& record : layout.records) {
            for (std::size_t column = 0; column < statistics.columns.size(); ++column) {
                if (!needs_statistics(table.columns[column])) continue;
                statistics.columns[column].add_raw_field(record.fields[binding.field_indices[column]], table,
                                                         table.columns[column].hints.has_identifier_name, storage);
            }
        }
        InferredSchema inferred = infer_schema(table, statistics, request_.options, schema.labels.forces_words);
        if (schema.stage != Schema::Stage::provisional) report_schema(inferred, file_.name, request_);
        schema.set_table(std::move(inferred.table), inferred.has_numeric_labels);
    }

    /// Returns the fields that must be numbers.
    [[nodiscard]] std::vector<std::uint32_t> get_number_field_indices() const {
        const auto& field_indices = plan_.binding.field_indices;
        std::vector<std::uint32_t> indices;
        for (std::size_t column = 0; column < field_indices.size(); ++column) {
            const ColumnRole role = schema_.vocabulary->table->columns[column].role;
            const bool is_numeric_label = role == ColumnRole::label && schema_.labels.kind != LabelReader::Kind::words;
            if (field_indices[column] != ColumnBinding::kAbsent && (is_numeric_label || is_number_role(role)))
                indices.push_back(field_indices[column]);
        }
        return indices;
    }

    InputFile file_;
    const ReadRequest& request_;
    const Schema& schema_;
    RecordSplitter splitter_;
    std::size_t header_line_count_;
    bool is_head_complete_;
    bool ends_in_total_keyword_ = false;
    CsvPlan plan_;
};

}  // namespace

std::unique_ptr<RowReader> open_csv_reader(const InputFile& file, const ReadRequest& request, Schema& schema) {
    const Vocabulary* vocabulary =
        schema.vocabulary ? schema.vocabulary.get() : find_inherited_vocabulary(request.options);
    TableLayout layout = detect_layout(file.text, file.name, request, vocabulary);
    if (!schema.vocabulary && file.text.is_blank()) return nullptr;
    schema.labels.rejects_missing_words = false;
    return std::make_unique<CsvReader>(file, std::move(layout), request, schema);
}

}  // namespace stampede
