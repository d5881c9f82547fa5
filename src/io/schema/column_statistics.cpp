#include "io/schema/column_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "data/dictionary.hpp"

namespace stampede {
namespace {

/// Whether `field` is a code beside which "NA" means North America, Namibia or sodium.
bool is_region_code(std::string_view field) {
    if (field.size() > std::string_view("latam").size()) return false;
    const std::string code = fold_case(field);
    const bool has_two_letters =
        code.size() == 2 && std::ranges::all_of(code, [](char byte) { return byte >= 'a' && byte <= 'z'; });
    return has_two_letters ? code != "no" && code != "ok" && code != "ja" && code != "si" && code != "up"
                           : code == "emea" || code == "apac" || code == "latam";
}

double get_inexact_integer(std::string_view field) {
    const double value = is_long_integer(field) ? to_number(field).value_or(0) : 0;
    return value >= 0x1p53 ? value : 0;
}

/// Counts space-separated words.
std::uint32_t count_words(std::string_view field) {
    std::uint32_t word_count = 1;
    for (std::size_t index = 1; index < field.size(); ++index)
        word_count += field[index] == ' ' && field[index - 1] != ' ' ? 1 : 0;
    return word_count;
}

void add_unit(FieldCounts& counts, const FieldCounts::Unit& unit) {
    if (unit.front() == '\0') return;
    counts.min_unit = counts.min_unit.front() == '\0' ? unit : std::min(counts.min_unit, unit);
    counts.max_unit = std::max(counts.max_unit, unit);
}

}  // namespace

std::optional<NumericField> DecimalMarkEvidence::add_field(std::string_view field, std::size_t count) {
    auto with_point = parse_with_decimal_mark(field, '.');
    if (std::ranges::none_of(field, [](char byte) { return byte == '.' || byte == ','; })) return with_point;
    // Fast path: a point that is not followed by three digits and the end of the field cannot separate thousands.
    if (with_point && !with_point->is_grouped && field.back() >= '0' && field.back() <= '9' &&
        (field.size() < 4 || field.end()[-4] != '.')) {
        point_count += count;
        return with_point;
    }
    auto with_comma = parse_with_decimal_mark(field, ',');
    if (with_point && with_comma) {
        (with_point->is_grouped ? ambiguous_comma_count : ambiguous_point_count) += count;
    } else if (with_point || with_comma) {
        (with_point ? point_count : comma_count) += count;
        if ((with_point ? with_point : with_comma)->is_grouped) grouped_count += count;
    }
    return with_point ? with_point : with_comma;
}

void DecimalMarkEvidence::operator+=(const DecimalMarkEvidence& other) {
    point_count += other.point_count;
    comma_count += other.comma_count;
    ambiguous_point_count += other.ambiguous_point_count;
    ambiguous_comma_count += other.ambiguous_comma_count;
    grouped_count += other.grouped_count;
}

NumberStyle DecimalMarkEvidence::make_style(char decimal) const {
    return {decimal, grouped_count + (decimal == '.' ? ambiguous_comma_count : ambiguous_point_count) > 0};
}

void DistinctSample::add_field(std::string_view field, std::size_t count) {
    const std::uint64_t hash = hash_text(field, 0);
    if (hash > max_hash_) return;
    const auto [value, is_new] = values_.try_emplace(hash);
    if (is_new)
        value->second = {
            hash, 0, get_inexact_integer(field), count_words(field), is_date(field), is_region_code(field)};
    value->second.count += count;
    evict_excess();
}

void DistinctSample::merge(std::span<const Value> values) {
    for (const Value& value : values) {
        if (value.hash > max_hash_) continue;
        const auto [existing, is_new] = values_.try_emplace(value.hash, value);
        if (!is_new) existing->second.count += value.count;
    }
    evict_excess();
}

void DistinctSample::evict_excess() {
    if (values_.size() < 2 * kCapacity) return;
    max_hash_ = get_values().back().hash;
    std::erase_if(values_, [&](const auto& entry) { return entry.first > max_hash_; });
}

std::vector<DistinctSample::Value> DistinctSample::get_values() const {
    std::vector<Value> values;
    values.reserve(values_.size());
    for (const auto& entry : values_) values.push_back(entry.second);
    std::ranges::sort(values, {}, &Value::hash);
    values.resize(std::min(values.size(), kCapacity));
    return values;
}

double DistinctSample::estimate_distinct_count(std::span<const Value> values) {
    if (values.size() < kCapacity) return static_cast<double>(values.size());
    return (kCapacity - 1) / std::ldexp(static_cast<double>(values.back().hash), -64);
}

void FieldCounts::operator+=(const FieldCounts& other) {
    missing_count += other.missing_count;
    empty_count += other.empty_count;
    na_count += other.na_count;
    string_count += other.string_count;
    unit_count += other.unit_count;
    add_unit(*this, other.min_unit);
    add_unit(*this, other.max_unit);
    evidence += other.evidence;
    has_fraction |= other.has_fraction;
    has_short_number |= other.has_short_number;
    has_oversized_integer |= other.has_oversized_integer;
}

void ColumnStatistics::add_field(std::string_view field, std::size_t count, std::span<const std::string> missing_tokens,
                                 bool samples_numbers) {
    if (is_missing_number(field, missing_tokens)) {
        counts.missing_count += count;
        if (field.empty()) counts.empty_count += count;
        if (is_na(field)) counts.na_count += count;
        return;
    }
    const auto number = may_be_number(field) ? counts.evidence.add_field(field, count) : std::nullopt;
    if (!number) {
        counts.string_count += count;
        return strings.add_field(field, count);
    }
    const bool is_long = is_long_integer(field);
    counts.has_short_number |= !is_long;
    counts.has_oversized_integer |= is_long && field.size() > kMaxTimestampDigitCount;
    counts.has_fraction |= number->value != std::trunc(number->value);
    if (samples_numbers || is_long || counts.string_count > 0) numbers.add_field(field, count);
    if (number->unit.empty()) return;
    FieldCounts::Unit unit{};
    number->unit.copy(unit.data(), unit.size() - 1);
    add_unit(counts, unit);
    counts.unit_count += count;
}

void TableStatistics::merge(std::span<const TableStatistics> parts, const ThreadPool& pool) {
    for (const TableStatistics& part : parts) row_count += part.row_count;
    pool.for_each(columns.size(), [&](std::size_t column) {
        for (const TableStatistics& part : parts) {
            if (part.columns.empty()) continue;
            columns[column].counts += part.columns[column].counts;
            columns[column].strings.merge(part.columns[column].strings.get_values());
            columns[column].numbers.merge(part.columns[column].numbers.get_values());
        }
    });
}

void TableStatistics::allreduce(const Communicator& communicator) {
    if (communicator.is_single_rank()) return;
    struct SampledValue {
        std::size_t column;
        DistinctSample::Value value;
    };
    row_count = communicator.sum(row_count);
    std::vector<FieldCounts> counts;
    counts.reserve(columns.size());
    for (ColumnStatistics& column : columns) counts.push_back(std::exchange(column.counts, {}));
    counts = communicator.gather(std::move(counts));
    for (std::size_t index = 0; index < counts.size(); ++index) columns[index % columns.size()].counts += counts[index];
    for (const auto sample : {&ColumnStatistics::strings, &ColumnStatistics::numbers}) {
        std::vector<SampledValue> values;
        for (std::size_t column = 0; column < columns.size(); ++column) {
            for (const auto& value : std::exchange(columns[column].*sample, {}).get_values())
                values.push_back({column, value});
        }
        for (const auto& [column, value] : communicator.gather(std::move(values)))
            (columns[column].*sample).merge({&value, 1});
    }
}

}  // namespace stampede
