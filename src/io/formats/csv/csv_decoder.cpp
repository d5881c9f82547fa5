#include "io/formats/csv/csv_decoder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/format.hpp"
#include "data/feature_encoder.hpp"
#include "io/formats/csv/record_splitter.hpp"
#include "io/formats/csv/table_layout.hpp"
#include "io/schema/column_statistics.hpp"
#include "io/schema/schema_inference.hpp"

namespace stampede {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::uint32_t kAbsent = ColumnBinding::kAbsent;
/// A decimal mark that no field contains, which sends every fraction to the slow path.
constexpr char kNoDecimalMark = '\r';
constexpr std::string_view kSkipAdvice = "; `skip_bad_rows` skips such rows";

/// Skips the classification of recurring hashed categories. Inference only distinguishes values that occur once from
/// those that repeat, so after its second occurrence a value affects nothing but the column's string count.
class RepeatedFieldCache {
public:
    /// Adds `field` to `counts`, calling `record_field` unless it has done so twice for this field and column.
    template <class RecordField>
    void add_field(std::uint32_t column, std::string_view field, FieldCounts& counts, const RecordField& record_field) {
        const std::uint64_t hash = hash_text(field, column) & ~kFlags;
        std::uint64_t& slot = slots_[hash >> kHashShift];
        const bool is_cached = (slot & ~kFlags) == hash;
        if (is_cached && (slot & kRepeatedFlag) != 0) {
            counts.string_count += slot & kStringFlag;
            return;
        }
        const std::size_t string_count = counts.string_count;
        const std::size_t other_count = counts.missing_count + counts.unit_count;
        record_field();
        if (counts.missing_count + counts.unit_count == other_count)
            slot = hash | (is_cached ? kRepeatedFlag : 0) | (counts.string_count - string_count);
    }

private:
    static constexpr std::uint64_t kStringFlag = 1;
    static constexpr std::uint64_t kRepeatedFlag = 2;
    static constexpr std::uint64_t kFlags = kStringFlag | kRepeatedFlag;
    static constexpr unsigned kHashShift = 49;  ///< Leaves 2^15 direct-mapped slots, which fit in the L2 cache.

    std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(std::size_t{1} << (64 - kHashShift));
};

/// Splits, parses and looks up many records at a time, which fills the vector lanes even if rows are short.
///
/// Plain numbers take a vectorized fast path. It bypasses the statistics, so it is used only once they cannot be
/// affected: the decimal mark has been observed, and the column is not a candidate identifier.
class CsvDecoder final : public RowDecoder {
public:
    CsvDecoder(const CsvPlan& plan, const Schema& schema, TableStatistics* statistics)
        : plan_(plan),
          schema_(schema),
          table_(*schema.vocabulary->table),
          field_indices_(plan.binding.field_indices),
          width_(plan.column_names.size()),
          statistics_(statistics),
          splitter_(plan.separator),
          encoder_(*schema.vocabulary,
                   {.missing_tokens = plan.missing_tokens,
                    .learns_means = schema.stage != Schema::Stage::fixed,
                    .case_index = schema.stage == Schema::Stage::fixed ? &plan.case_index : nullptr}),
          numeric_columns_(encoder_.get_numeric_columns()),
          has_numeric_token_(std::ranges::any_of(plan.missing_tokens, is_number)),
          records_(RecordSplitter::kBatchFieldCount / width_ + 1),
          numbers_(records_.size() * numeric_columns_.size() + kScanPadding) {
        if (statistics == nullptr && plan.number_style.decimal != NumberStyle::kUndetermined)
            fast_decimal_ = plan.number_style.decimal;
        if (statistics != nullptr) statistics->columns.resize(field_indices_.size());
        for (std::size_t row = 0; row < records_.size(); ++row) {
            for (const std::uint32_t column : numeric_columns_)
                number_fields_.push_back(static_cast<std::uint32_t>(row * width_ + field_indices_[column]));
        }
        for (const std::uint32_t column : encoder_.get_string_columns())
            string_fields_.push_back(field_indices_[column]);
        for (std::uint32_t index = 0; index < numeric_columns_.size(); ++index) {
            const TableColumn& column = table_.columns[numeric_columns_[index]];
            if (!allows_fast_path(column) || (statistics != nullptr && column.hints.has_identifier_name)) {
                slow_numbers_.push_back(index);
            } else if (statistics != nullptr && !column.hints.is_role_fixed) {
                long_number_candidates_.push_back(index);
            }
        }
        for (std::uint32_t column = 0; column < field_indices_.size(); ++column) classify_column(column);
    }

private:
    void classify_column(std::uint32_t index) {
        const TableColumn& column = table_.columns[index];
        if (field_indices_[index] == kAbsent) {
            absent_columns_.push_back(index);
        } else if (column.role == ColumnRole::label) {
            label_column_ = index;
        } else if (column.role == ColumnRole::weight) {
            weight_column_ = index;
        } else if (column.role == ColumnRole::offset || column.role == ColumnRole::exposure) {
            offset_columns_.push_back(index);
        } else if (statistics_ != nullptr && column.role != ColumnRole::numeric && needs_statistics(column)) {
            if (column.role != ColumnRole::categorical) return sampled_columns_.push_back(index);
            (table_.hash_bits == 0 ? dictionary_columns_ : hashed_columns_).push_back(index);
            if (table_.hash_bits != 0 && !field_cache_) field_cache_.emplace();
        }
    }

    /// A field that looks like a plain number may still be a missing-value token or lack a required unit.
    [[nodiscard]] bool allows_fast_path(const TableColumn& column) const {
        return !has_numeric_token_ && (column.unit.empty() || is_currency(column.unit));
    }

    void start_chunk(std::span<char> chunk, RowBlock& block) override {
        const std::string_view text(chunk.data(), chunk.size());
        if (!schema_.has_labels() && splitter_.find_records_end(text) == text.size())
            chunk = chunk.first(splitter_.find_nonblank_records_end(text));
        splitter_.start_chunk(chunk);
        encoder_.start_block(block);
        next_row_ = record_count_ = 0;
    }

    [[nodiscard]] bool is_finished() const override { return next_row_ == record_count_ && splitter_.is_finished(); }

    void load_batch() {
        splitter_.start_batch();
        // A record of another width ends the batch, because it would misalign the fields after it.
        std::size_t record_count = 0;
        std::size_t row_count = 0;
        while (row_count == record_count && record_count < records_.size() && !splitter_.is_finished()) {
            splitter_.split_record(records_[record_count]);
            row_count += records_[record_count++].field_count == width_ ? 1 : 0;
        }
        record_count_ = record_count;
        next_row_ = 0;
        const NumberCells selected{row_count * numeric_columns_.size(), number_fields_.data(), fast_decimal_};
        may_have_nan_ = !read_numbers(records_[0].text, records_[0].fields.data(), selected, numbers_.data());
        encoder_.load_strings(row_count, [&](std::size_t row, std::size_t index) {
            return records_[row].get_field(string_fields_[index]);
        });
        std::erase_if(long_number_candidates_, [&](std::uint32_t index) {
            return statistics_->columns[numeric_columns_[index]].counts.has_short_number;
        });
    }

    RowStatus decode_record(RowBlock& block) override {
        if (next_row_ == record_count_) load_batch();
        const std::size_t row = next_row_++;
        const Record& record = *(record_ = &records_[row]);
        block.line_count += record.line_count;
        // When predicting, a record of empty fields is a row of missing values, but an empty line is not a record.
        if (record.is_blank() && (schema_.has_labels() || (record.field_count == 1 && width_ > 1))) return {};
        const auto get_field = [&](std::size_t index) { return record.get_field(index); };
        if (record.field_count == width_ &&
            (is_repeated_header(plan_.header_fields, get_field) || is_repeated_header(plan_.total_fields, get_field)))
            return {};
        for (const std::uint32_t index : plan_.binding.passthrough_indices) {
            if (index < record.fields.size()) block.passthrough_text += record.get_field(index);
            block.passthrough_starts.push_back(block.passthrough_text.size());
        }
        if (record.quote_error != nullptr) return std::unexpected(RowError{record.quote_error});
        if (record.field_count != width_) {
            return std::unexpected(RowError{
                format_text("the row has {} fields, but the first has {}{}", record.field_count, width_, kSkipAdvice)});
        }
        decode_row(row, block);
        if (statistics_ != nullptr) record_string_statistics();
        if (!error_) [[likely]]
            return {};
        return std::unexpected(*std::exchange(error_, std::nullopt));
    }

    /// Continues after an error, so that the statistics do not depend on which fields the provisional schema rejects.
    void decode_row(std::size_t row, RowBlock& block) {
        double* numbers = numbers_.data() + row * numeric_columns_.size();
        const bool has_missing_number = complete_numbers(numbers);
        const double weight = plan_.binding.weight_index == kAbsent ? 1 : parse_weight();
        const double score_offset = offset_columns_.empty() ? 0 : parse_score_offset();
        const std::string_view label_field = label_column_ == kAbsent ? "" : validate_label();
        if (error_) return;
        if (auto status = encoder_.encode_row(row, numbers, has_missing_number); !status)
            return set_error(std::move(status.error().message));
        // Last, so that an invalid row adds no class.
        auto label = schema_.labels.parse_label(label_field, plan_.number_style, block);
        if (!label) return set_error(std::move(label.error().message));

        encoder_.commit_row(weight);
        block.labels.push_back(*label);
        if (plan_.binding.weight_index != kAbsent) block.weights.push_back(weight);
        if (!offset_columns_.empty()) block.score_offsets.push_back(score_offset);
    }

    void set_error(std::string message) {
        if (!error_) error_ = RowError{std::move(message)};
    }

    [[nodiscard]] std::string_view get_field(std::uint32_t column) const {
        return record_->get_field(field_indices_[column]);
    }

    /// Parses the numbers that the fast path left as NaN or must not handle. Returns whether any is missing.
    bool complete_numbers(double* numbers) {
        bool has_nan = may_have_nan_ || !slow_numbers_.empty();
        for (const std::uint32_t index : slow_numbers_) numbers[index] = kNan;
        for (const std::uint32_t index : long_number_candidates_) {
            const std::string_view field = get_field(numeric_columns_[index]);
            if (is_long_integer(field) && field.size() <= kMaxTimestampDigitCount) continue;
            numbers[index] = kNan;
            has_nan = true;
        }
        bool has_missing = false;
        for (std::size_t index = 0; has_nan && index < numeric_columns_.size(); ++index) {
            if (!std::isnan(numbers[index])) continue;
            numbers[index] = parse_number_slowly(numeric_columns_[index]);
            has_missing |= std::isnan(numbers[index]);
        }
        return has_missing;
    }

    /// Returns NaN if the field is missing, or if it is invalid, which sets the error.
    double parse_number_slowly(std::uint32_t index) {
        const TableColumn& column = table_.columns[index];
        std::string_view field = get_field(index);
        if (statistics_ != nullptr) {
            ColumnStatistics& statistics = statistics_->columns[index];
            statistics.add_raw_field(field, table_, column.hints.has_identifier_name, storage_);
            const DecimalMarkEvidence& evidence = statistics.counts.evidence;
            const char decimal = plan_.number_style.decimal;
            if ((decimal == '.' && evidence.point_count > 0) || (decimal == ',' && evidence.comma_count > 0))
                fast_decimal_ = decimal;
        }
        if (field.empty()) return kNan;
        if (!is_ascii(field)) field = storage_ = normalize(field);
        if (is_missing_number(field, plan_.missing_tokens)) return kNan;
        const auto number = parse_numeric_field(field, plan_.number_style);
        if (!number) {
            set_number_error(index, field);
        } else if (!has_expected_unit(*number, column.unit)) {
            set_error(format_text("{} has a different unit than the column's other numbers, which have {}{}",
                                  describe_field(index), column.unit.empty() ? "none" : quote(column.unit),
                                  kSkipAdvice));
        } else if (column.role == ColumnRole::numeric && !is_in_float_range(number->value)) {
            set_error(make_float_range_error(field).error().message);
        } else {
            return number->value;
        }
        return kNan;
    }

    /// Unlike a percent sign or a unit of measurement, a currency symbol is only formatting.
    static bool has_expected_unit(const NumericField& number, std::string_view unit) {
        if (number.unit == unit || number.value == 0) return true;
        return number.unit.empty() ? is_currency(unit) : unit.empty() && is_currency(number.unit);
    }

    [[nodiscard]] std::string describe_field(std::uint32_t column) const {
        return format_text("{} in column {}", quote(get_field(column)),
                           quote(plan_.column_names[field_indices_[column]]));
    }

    void set_number_error(std::uint32_t column, std::string_view field) {
        if (error_) return;
        if (!is_number(field)) {
            const std::string_view reason =
                schema_.stage == Schema::Stage::fixed
                    ? "as it was in training"
                    : "unlike other values of the column; `categorical` reads them all as categories";
            set_error(format_text("{} is not a number, {}; `missing` sets the missing-value tokens{}",
                                  describe_field(column), reason, kSkipAdvice));
        } else if (parse_with_decimal_mark(field, '.') && parse_with_decimal_mark(field, ',')) {
            const bool has_comma = field.contains(',');
            set_error(
                format_text("{} could be a fraction or thousands; set `decimal={}` for a fraction, or "
                            "`decimal={}` for thousands",
                            describe_field(column), has_comma ? ',' : '.', has_comma ? '.' : ','));
        } else {
            set_error(describe_field(column) + " has a different decimal mark than the other numbers; set `decimal`");
        }
    }

    /// Whether the field of a label, weight or offset qualifies for the fast path, if it is a number.
    [[nodiscard]] bool is_plain(std::string_view field, const TableColumn& column) const {
        const auto is_plain_byte = [&](char byte) {
            return (byte >= '0' && byte <= '9') || byte == '-' || byte == fast_decimal_;
        };
        return !field.empty() && !is_long_integer(field) && std::ranges::all_of(field, is_plain_byte) &&
               allows_fast_path(column);
    }

    double parse_scalar(std::uint32_t column) {
        const std::string_view field = get_field(column);
        const auto number = is_plain(field, table_.columns[column]) ? to_number(field, fast_decimal_) : std::nullopt;
        return number ? *number : parse_number_slowly(column);
    }

    double parse_weight() {
        const std::string_view field = record_->get_field(plan_.binding.weight_index);
        const bool is_schema_column =
            weight_column_ != kAbsent && field_indices_[weight_column_] == plan_.binding.weight_index;
        const double weight = is_schema_column
                                  ? parse_scalar(weight_column_)
                                  : parse_numeric_field(field, plan_.number_style).value_or(NumericField{kNan}).value;
        if (!(weight >= 0)) set_error(format_text("the weight {} is not a nonnegative number", quote(field)));
        return weight;
    }

    double parse_score_offset() {
        double score_offset = 0;
        for (const std::uint32_t column : offset_columns_) {
            const bool is_exposure = table_.columns[column].role == ColumnRole::exposure;
            score_offset += is_exposure ? std::log(parse_scalar(column)) : parse_scalar(column);
            if (std::isfinite(score_offset)) continue;
            set_error(format_text("the {} {} is not a {}number{}", name_of(table_.columns[column].role),
                                  describe_field(column), is_exposure ? "positive " : "", kSkipAdvice));
        }
        return score_offset;
    }

    /// Returns the label's field.
    std::string_view validate_label() {
        const TableColumn& column = table_.columns[label_column_];
        const std::string_view field = get_field(label_column_);
        bool is_missing_label = false;
        is_label_recorded_ = schema_.labels.kind == LabelReader::Kind::numbers && !is_plain(field, column);
        if (is_label_recorded_) {
            is_missing_label = std::isnan(parse_number_slowly(label_column_));
        } else if (schema_.labels.kind == LabelReader::Kind::words) {
            const std::string_view label = is_ascii(field) ? field : storage_ = normalize(field);
            is_missing_label = is_missing_token(label, plan_.missing_tokens) && !(column.is_na_value && is_na(label));
        }
        if (is_missing_label) {
            set_error(format_text("the label is missing: {}; `missing` sets the missing-value tokens{}", quote(field),
                                  kSkipAdvice));
        }
        return field;
    }

    /// Categories and text labels of valid rows are not recorded here: their dictionaries already count them.
    void record_string_statistics() {
        const auto record = [&](std::uint32_t column) {
            statistics_->columns[column].add_raw_field(get_field(column), table_, true, storage_);
        };
        ++statistics_->row_count;
        for (const std::uint32_t column : absent_columns_) ++statistics_->columns[column].counts.missing_count;
        std::ranges::for_each(sampled_columns_, record);
        for (const std::uint32_t column : hashed_columns_) {
            field_cache_->add_field(column, get_field(column), statistics_->columns[column].counts,
                                    [&] { record(column); });
        }
        if (error_) {
            std::ranges::for_each(dictionary_columns_, record);
            if (label_column_ != kAbsent && !is_label_recorded_) record(label_column_);
        } else if (table_.hash_bits == 0) {
            std::ranges::for_each(encoder_.get_missing_categories(), record);
        }
    }

    const CsvPlan& plan_;
    const Schema& schema_;
    const TableSchema& table_;
    std::span<const std::uint32_t> field_indices_;  ///< By schema column.
    std::size_t width_;
    TableStatistics* statistics_;
    RecordSplitter splitter_;
    FeatureEncoder encoder_;

    // Schema columns by treatment.
    std::span<const std::uint32_t> numeric_columns_;
    std::vector<std::uint32_t> dictionary_columns_;
    std::vector<std::uint32_t> sampled_columns_;  ///< Text and ignored columns.
    std::vector<std::uint32_t> hashed_columns_;
    std::vector<std::uint32_t> offset_columns_;
    std::vector<std::uint32_t> absent_columns_;
    std::uint32_t label_column_ = kAbsent;
    std::uint32_t weight_column_ = kAbsent;

    // Indices into `numeric_columns_`.
    std::vector<std::uint32_t> slow_numbers_;
    std::vector<std::uint32_t> long_number_candidates_;  ///< So far every number was a long integer.

    std::optional<RepeatedFieldCache> field_cache_;
    bool has_numeric_token_;
    char fast_decimal_ = kNoDecimalMark;
    std::vector<std::uint32_t> number_fields_;  ///< Indices among all fields of a batch.
    std::vector<std::uint32_t> string_fields_;  ///< Indices within a record.

    // The current batch.
    std::vector<Record> records_;
    std::vector<double> numbers_;
    bool may_have_nan_ = false;
    std::size_t record_count_ = 0;
    std::size_t next_row_ = 0;

    // The current row.
    const Record* record_ = nullptr;
    std::optional<RowError> error_;
    bool is_label_recorded_ = false;
    std::string storage_;
};

}  // namespace

std::unique_ptr<RowDecoder> make_csv_decoder(const CsvPlan& plan, const Schema& schema, TableStatistics* statistics) {
    return std::make_unique<CsvDecoder>(plan, schema, statistics);
}

}  // namespace stampede
