#include "io/formats/csv/header_detection.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/schema/column_binding.hpp"

namespace stampede {
namespace {

using Result = HeaderDetector::Result;

/// Whether the fields are 0, 1, 2, 3, ..., which pandas writes as default column names.
bool is_index_sequence(std::span<const std::string_view> fields) {
    constexpr std::size_t kMinLength = 4;
    for (std::size_t index = 0; index < fields.size(); ++index) {
        if (fields[index] != std::to_string(index)) return false;
    }
    return fields.size() >= kMinLength;
}

}  // namespace

bool is_mostly_numeric(std::span<const std::string_view> fields) {
    return !fields.empty() && 2 * std::ranges::count_if(fields, is_number) >= std::ssize(fields);
}

bool has_duplicates(std::span<const std::string_view> fields) {
    Dictionary distinct;
    for (const std::string_view field : fields) distinct.add(0, field);
    return distinct.size() < fields.size();
}

HeaderDetector::HeaderDetector(const ReadRequest& request, const Vocabulary* vocabulary)
    : vocabulary_(vocabulary),
      missing_tokens_(request.get_missing_tokens(vocabulary)),
      expected_names_(request.passthrough_columns) {
    for (const RoleOption& option : get_role_options(request.options)) expected_names_.push_back(option.column);
    if (vocabulary != nullptr && vocabulary->table->has_header) {
        for (const TableColumn& column : vocabulary->table->columns) expected_names_.push_back(column.name);
    }
    for (std::string& name : expected_names_) name = fold_case(name);
    std::erase_if(expected_names_, [](const std::string& name) { return to_number(name).has_value(); });
    std::ranges::sort(expected_names_);
}

bool HeaderDetector::is_expected_name(std::string_view field) const {
    return std::ranges::binary_search(expected_names_, fold_case(field));
}

Result HeaderDetector::classify_first_record(std::span<const HeadRecord> records) const {
    if (vocabulary_ == nullptr) return compare_with_following_records(records);
    const auto& fields = records.front().fields;
    const bool had_header = vocabulary_->table->has_header;
    if (const auto result = had_header ? compare_with_names(fields) : std::nullopt) return *result;
    if (is_index_sequence(fields)) return Result::ambiguous;
    if (const auto result = compare_with_roles(fields)) return *result;
    if (had_header) return compare_with_following_records(records);
    // The training file had no header, so only a name that cannot plausibly be a value indicates one.
    const auto is_name = [&](std::string_view field) {
        return field.size() > 1 && (is_label_name(field) || is_expected_name(field));
    };
    return std::ranges::any_of(fields, is_name) && compare_with_following_records(records) == Result::header
               ? Result::header
               : Result::data;
}

/// Looks for the schema's column names among `fields`.
std::optional<Result> HeaderDetector::compare_with_names(std::span<const std::string_view> fields) const {
    Dictionary names;
    for (const std::string_view field : fields) names.add(0, fold_case(field));
    std::size_t required_count = 0;
    std::size_t found_count = 0;
    for (const TableColumn& column : vocabulary_->table->columns) {
        required_count += column.is_required() ? 1 : 0;
        found_count += column.is_required() && names.find(0, fold_case(column.name)) ? 1 : 0;
    }
    if (found_count == required_count) return Result::header;
    // Names such as years can coincide with values.
    if (2 * found_count >= required_count && std::ranges::all_of(fields, is_number)) return Result::ambiguous;
    const auto is_name = [&](std::string_view field) { return field.size() > 1 && is_expected_name(field); };
    return std::ranges::any_of(fields, is_name) && compare_with_roles(fields) != Result::data
               ? std::optional(Result::header)
               : std::nullopt;
}

/// Tests whether `fields`, matched by position, are valid values of the schema's columns.
std::optional<Result> HeaderDetector::compare_with_roles(std::span<const std::string_view> fields) const {
    const TableSchema& schema = *vocabulary_->table;
    const auto indices = match_columns_by_position(schema, fields.size());
    if (!indices) return std::nullopt;
    bool has_invalid_number = false;
    bool has_known_category = false;
    std::string storage;
    for (std::uint32_t column = 0; column < indices->size(); ++column) {
        if (!schema.columns[column].is_feature()) continue;
        const std::string_view field = schema.canonicalize(fields[(*indices)[column]], storage);
        if (is_missing_number(field, missing_tokens_)) continue;
        if (schema.columns[column].role == ColumnRole::numeric) {
            // A number can be a name, such as a year, only if the schema has such names.
            if (is_number(field) && !(schema.has_header && is_number(schema.columns[column].name))) return Result::data;
            has_invalid_number |= !is_number(field);
        } else if (schema.is_dictionary_column(column)) {
            has_known_category |= vocabulary_->entries.find(column + 1, field).has_value();
        }
    }
    if (has_known_category) return Result::data;
    return has_invalid_number ? std::optional(Result::header) : std::nullopt;
}

Result HeaderDetector::compare_with_following_records(std::span<const HeadRecord> records) const {
    const auto& fields = records.front().fields;
    bool has_data_value = false;  // A number above numbers, or a value that recurs below.
    bool has_name_above_numbers = false;
    bool has_name_above_duplicates = false;
    std::vector<std::string_view> values;
    for (std::size_t index = 0; index < fields.size(); ++index) {
        const std::string_view field = fields[index];
        if (is_missing_number(field, missing_tokens_)) continue;
        values.clear();
        for (const HeadRecord& record : records.subspan(1, std::min(kDetectionRecordCount, records.size() - 1))) {
            if (record.fields.size() == fields.size() && !is_missing_number(record.fields[index], missing_tokens_) &&
                record.fields != fields)
                values.push_back(record.fields[index]);
        }
        const bool is_numeric = is_mostly_numeric(values);
        if (is_number(field) ? is_numeric || values.empty() : std::ranges::contains(values, field)) {
            has_data_value = true;
            continue;
        }
        if (is_expected_name(field) || is_label_name(field)) return Result::header;
        has_name_above_numbers |= is_numeric;
        has_name_above_duplicates = has_name_above_duplicates || has_duplicates(values);
    }
    if (is_index_sequence(fields) || (has_name_above_numbers && has_data_value)) return Result::ambiguous;
    if (has_data_value) return Result::data;
    if (has_name_above_numbers) return Result::header;
    return has_name_above_duplicates && records.size() > kDetectionRecordCount / 10 ? Result::probable_header
                                                                                    : Result::ambiguous;
}

}  // namespace stampede
