#include "io/schema/schema_inference.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "io/schema/initial_schema.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

using SampledValue = DistinctSample::Value;

/// With fewer values, a categorical column can be free of duplicates by chance.
constexpr std::size_t kMinUniqueValueCount = 20;

/// The statistics of one column, with the tests that inference applies to them.
class ColumnProfile {
public:
    ColumnProfile(const ColumnStatistics& statistics, std::size_t row_count)
        : counts_(statistics.counts),
          value_count_(row_count - counts_.missing_count),
          number_count_(value_count_ - counts_.string_count),
          strings_(statistics.strings.get_values()),
          numbers_(statistics.numbers.get_values()) {}

    [[nodiscard]] std::size_t get_value_count() const { return value_count_; }
    [[nodiscard]] bool is_mostly_numeric() const { return number_count_ >= counts_.string_count; }

    /// Whether a few strings stand in for absent numbers, as "unknown" does among incomes.
    [[nodiscard]] bool has_placeholder_strings() const {
        constexpr double kMinDistinctRatio = 4;
        return DistinctSample::estimate_distinct_count(numbers_) >
               kMinDistinctRatio * DistinctSample::estimate_distinct_count(strings_);
    }

    [[nodiscard]] bool has_fraction() const { return counts_.has_fraction && is_mostly_numeric(); }
    [[nodiscard]] bool has_oversized_integers() const {
        return counts_.has_oversized_integer && !counts_.has_short_number;
    }

    /// Whether two distinct integers round to the same double.
    [[nodiscard]] bool has_colliding_integers() const {
        std::set<double> values;
        return std::ranges::any_of(numbers_, [&](const SampledValue& number) {
            return number.inexact_integer != 0 && !values.insert(number.inexact_integer).second;
        });
    }

    /// Returns the unit that the column's numbers must have. A currency is optional in any field.
    [[nodiscard]] std::string get_unit() const {
        const std::string unit = counts_.min_unit.data();
        return is_currency(unit) || 2 * counts_.unit_count >= number_count_ ? unit : "";
    }

    /// Whether the values are like "5 GB" and "1 TB". Different currencies are an error instead.
    [[nodiscard]] bool has_mixed_units() const {
        return counts_.min_unit != counts_.max_unit && 2 * counts_.unit_count >= number_count_ &&
               !is_currency(counts_.min_unit.data()) && !is_currency(counts_.max_unit.data());
    }

    [[nodiscard]] bool has_dates() const {
        return !strings_.empty() && 2 * std::ranges::count_if(strings_, &SampledValue::is_date) >= std::ssize(strings_);
    }

    /// Whether the values are phrases that rarely recur, so that only their words generalize. The fewer distinct values
    /// there are and the more often they recur, the longer they must be.
    [[nodiscard]] bool has_sentences() const {
        constexpr std::size_t kMinRecurringSentenceCount = 100;
        const bool is_mostly_unique =
            2 * std::ranges::count(strings_, 1U, &SampledValue::count) >= std::ssize(strings_);
        if (!is_mostly_unique && strings_.size() < kMinRecurringSentenceCount) return false;
        std::uint32_t min_word_count = 5;
        if (is_mostly_unique) min_word_count = strings_.size() < kMinUniqueValueCount ? 4 : 3;
        const auto is_sentence = [&](const SampledValue& value) { return value.word_count >= min_word_count; };
        return 2 * std::ranges::count_if(strings_, is_sentence) > std::ssize(strings_);
    }

    /// The sample can miss a few very frequent values, which the estimate of the distinct count reveals.
    [[nodiscard]] bool is_unique() const {
        constexpr double kMinDistinctFraction = 0.8;  // Six standard errors below 1.
        const auto is_repeated = [](const SampledValue& value) { return value.count > 1; };
        return std::ranges::none_of(strings_, is_repeated) && std::ranges::none_of(numbers_, is_repeated) &&
               DistinctSample::estimate_distinct_count(strings_) + DistinctSample::estimate_distinct_count(numbers_) >=
                   kMinDistinctFraction * static_cast<double>(value_count_);
    }

    /// "NA" is a value beside codes such as "EU". In a feature it is also one beside empty fields, which costs one
    /// weight if both mean missing; in a label that would add a class.
    [[nodiscard]] bool is_na_value(ColumnRole role) const {
        return counts_.na_count > 0 && (std::ranges::any_of(strings_, &SampledValue::is_region_code) ||
                                        (role == ColumnRole::categorical && counts_.empty_count > 0));
    }

private:
    const FieldCounts& counts_;
    std::size_t value_count_;
    std::size_t number_count_;
    std::vector<SampledValue> strings_;
    std::vector<SampledValue> numbers_;
};

struct RoleDecision {
    ColumnRole role;
    std::string_view reason{};  ///< Completes "column NAME ...". Empty if the role needs no notice.
};

RoleDecision infer_role(const TableColumn& column, const ColumnProfile& profile) {
    // A named empty column is numeric until its mean is computed, so that numbers after the head need no second pass.
    if (profile.get_value_count() == 0) return {column.hints.is_unnamed ? ColumnRole::ignored : ColumnRole::numeric};
    const bool is_identifier =
        (column.hints.has_identifier_name && !profile.has_fraction()) || profile.has_oversized_integers();
    if (!is_identifier && profile.is_mostly_numeric()) {
        if (!profile.has_mixed_units()) return {ColumnRole::numeric};
        return {ColumnRole::categorical, "has numbers with different units, so it is categorical"};
    }
    if (profile.has_dates()) return {ColumnRole::ignored, "has dates, so it is ignored; `categorical` includes it"};
    if (!is_identifier && profile.has_placeholder_strings()) return {ColumnRole::numeric};
    if (!profile.is_mostly_numeric() && profile.has_sentences())
        return {ColumnRole::text, "has sentences, so it is read as text; `categorical` or `ignore` overrides this"};
    if (is_identifier && profile.is_unique()) {
        return {ColumnRole::ignored,
                "is an identifier that never repeats, so it is ignored; `numeric` or `categorical` includes it"};
    }
    if (is_identifier && profile.is_mostly_numeric())
        return {ColumnRole::categorical,
                "is an identifier that repeats, so it is categorical; `numeric` overrides this"};
    if (profile.get_value_count() >= kMinUniqueValueCount && profile.is_unique())
        return {ColumnRole::ignored, "never repeats, so it is ignored; `text` or `categorical` includes it"};
    return {ColumnRole::categorical};
}

/// Conflicting evidence leaves the decimal mark to each file.
NumberStyle infer_number_style(const DecimalMarkEvidence& evidence) {
    if ((evidence.point_count > 0) == (evidence.comma_count > 0)) return {NumberStyle::kUndetermined};
    return evidence.make_style(evidence.point_count > 0 ? '.' : ',');
}

}  // namespace

bool needs_statistics(const TableColumn& column) {
    return !column.hints.is_role_fixed || (column.role != ColumnRole::ignored && column.role != ColumnRole::text);
}

InferredSchema infer_schema(TableSchema table, const TableStatistics& statistics, const ReadOptions& options,
                            bool forces_text_labels) {
    InferredSchema result;
    DecimalMarkEvidence evidence;
    table.numeric_columns.clear();
    for (std::uint32_t index = 0; index < statistics.columns.size(); ++index) {
        TableColumn& column = table.columns[index];
        const ColumnProfile profile(statistics.columns[index], statistics.row_count);
        column.hints.is_empty = profile.get_value_count() == 0;
        if (!column.hints.is_role_fixed) {
            RoleDecision decision = infer_role(column, profile);
            const bool is_crossable = decision.role == ColumnRole::numeric || decision.role == ColumnRole::categorical;
            if (!is_crossable && table.is_cross_factor(index)) decision = {ColumnRole::categorical};
            column.role = decision.role;
            if (!decision.reason.empty())
                result.notices.push_back(format_text("column {} {}", quote(column.name), decision.reason));
        }
        bool has_numbers = is_number_role(column.role);
        if (column.role == ColumnRole::label) {
            has_numbers = !forces_text_labels && profile.is_mostly_numeric() && !profile.has_mixed_units() &&
                          !profile.has_colliding_integers();
            result.has_numeric_labels = has_numbers;
        }
        if (column.role == ColumnRole::numeric) table.numeric_columns.push_back(index);
        if (has_numbers) evidence += statistics.columns[index].counts.evidence;
        if (column.hints.is_inherited) continue;
        column.unit = has_numbers ? profile.get_unit() : "";
        column.is_na_value = table.missing_tokens.empty() && !has_numbers && column.role != ColumnRole::ignored &&
                             column.role != ColumnRole::text && profile.is_na_value(column.role);
    }
    const Vocabulary* inherited = find_inherited_vocabulary(options);
    if (options.decimal) {
        table.number_style = {options.decimal->front(), true};
    } else if (inherited == nullptr || inherited->table->number_style.decimal == NumberStyle::kUndetermined) {
        table.number_style = infer_number_style(evidence);
    }
    result.table = std::move(table);
    return result;
}

void report_schema(const InferredSchema& inferred, std::string_view file_name, const ReadRequest& request) {
    for (const std::string& notice : inferred.notices) request.notify(notice);
    if (std::ranges::any_of(inferred.table.columns, &TableColumn::is_feature)) return;
    std::vector<std::string> names;
    names.reserve(inferred.table.columns.size());
    for (const TableColumn& column : inferred.table.columns) names.push_back(column.name);
    throw DataError(
        format_text("{}: no column is left as a feature; its columns are {}; check `separator`, or set `numeric`, "
                    "`categorical` or `text`",
                    file_name, quote_list(names)));
}

void notify_empty_columns(const TableSchema& table, const ReadRequest& request) {
    for (const std::uint32_t index : table.numeric_columns) {
        if (table.columns[index].role == ColumnRole::ignored)
            request.notify(format_text("column {} is empty, so it is ignored", quote(table.columns[index].name)));
    }
}

bool is_encoding_equal(const TableSchema& provisional, const TableSchema& inferred) {
    const auto get_decisions = [](const TableColumn& column) {
        return std::tie(column.role, column.unit, column.is_na_value);
    };
    // An undetermined style reads an ambiguous field with a decimal point, or rejects it.
    const char decimal = provisional.number_style.decimal;
    return std::ranges::equal(provisional.columns, inferred.columns, {}, get_decisions, get_decisions) &&
           (decimal == inferred.number_style.decimal ||
            (decimal == NumberStyle::kUndetermined && inferred.number_style.decimal == '.'));
}

NumberStyle resolve_number_style(const TableSchema& table, const DecimalMarkEvidence& head_evidence,
                                 std::string_view separator, const ReadOptions& options) {
    if (options.decimal) return {options.decimal->front(), true};
    const NumberStyle style = table.number_style;
    const bool is_undetermined = style.decimal == NumberStyle::kUndetermined;
    const auto [minority_count, majority_count] = std::minmax(head_evidence.point_count, head_evidence.comma_count);
    if (majority_count == 0) {
        // A semicolon suggests a locale in which "1.250" is a thousand. Version 1 models store no separator, and
        // assumed a decimal point.
        return is_undetermined && (separator != ";" || table.separator.empty()) ? NumberStyle{} : style;
    }
    const NumberStyle file_style = head_evidence.make_style(majority_count == head_evidence.point_count ? '.' : ',');
    if (file_style.decimal == style.decimal) return {style.decimal, style.grouped || file_style.grouped};
    // A few malformed fields must not change the value of the ambiguous ones.
    const bool is_conclusive = minority_count == 0 && majority_count >= head_evidence.ambiguous_point_count +
                                                                            head_evidence.ambiguous_comma_count;
    return is_undetermined || is_conclusive ? file_style : style;
}

}  // namespace stampede
