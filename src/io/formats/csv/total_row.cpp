#include "io/formats/csv/total_row.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "data/field_parsing.hpp"

namespace stampede {

bool has_total_keyword(std::string_view text) {
    constexpr std::size_t kMaxInspectedBytes = 64;
    static constexpr auto kKeywords = std::to_array<std::string_view>(
        {"total", "totals", "sum", "summe", "gesamt", "gesamtergebnis", "somme", "suma", "soma", "totale", "totaal",
         "summa", "razem", "итого", "合計", "合计", "总计", "합계"});
    bool is_found = false;
    for_each_word(text.substr(0, kMaxInspectedBytes),
                  [&](std::string_view word) { is_found |= std::ranges::contains(kKeywords, fold_case(word)); });
    return is_found;
}

void TotalRowDetector::add_record(std::span<const std::string_view> fields) {
    has_keyword_ = false;
    starts_empty_ = fields.front().empty();
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        ColumnSum& column = columns_[index];
        column.sum += column.last_value.value_or(0);
        column.nonzero_count += column.last_value.value_or(0) != 0 ? 1 : 0;
        const auto number = parse_with_decimal_mark(fields[index], decimal_);
        column.last_value = number ? std::optional(number->value) : std::nullopt;
        has_keyword_ = has_keyword_ || (!number && has_total_keyword(fields[index]));
    }
}

bool TotalRowDetector::is_last_record_total() const {
    // A spreadsheet sums the exact values but exports rounded ones.
    constexpr double kRelativeTolerance = 1e-3;
    std::size_t number_count = 0;
    std::size_t match_count = 0;
    std::size_t max_term_count = 0;
    for (const ColumnSum& column : columns_) {
        if (!column.last_value) continue;
        ++number_count;
        if (std::abs(*column.last_value - column.sum) > kRelativeTolerance * std::abs(column.sum)) continue;
        ++match_count;
        if (column.sum != 0) max_term_count = std::max(max_term_count, column.nonzero_count);
    }
    // With a keyword, some columns may hold averages instead. Without one, a coincidence must be less likely.
    if (has_keyword_) return max_term_count >= 2 && 2 * match_count >= number_count;
    return starts_empty_ && max_term_count >= 4 && match_count == number_count;
}

}  // namespace stampede
