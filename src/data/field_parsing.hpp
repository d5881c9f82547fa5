#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// Parsers for the trimmed text of one table field.

namespace stampede {

/// How a table writes numbers. It only matters for fields such as "1,250", which parse with either decimal mark.
struct NumberStyle {
    static constexpr char kUndetermined = 0;

    char decimal = '.';    ///< '.', ',' or `kUndetermined`, under which only unambiguous fields parse.
    bool grouped = false;  ///< Whether the other mark is known to separate thousands.

    bool operator==(const NumberStyle&) const = default;
};

struct NumericField {
    double value = 0;         ///< A percentage is divided by 100.
    std::string unit{};       ///< Lowercase: a currency, "%", or a suffix such as "kg". Empty if there is none.
    bool is_grouped = false;  ///< Whether points or commas separate thousands.
};

/// Parses a finite number with optional digit grouping, unit and accounting sign, such as "(US$1,700.78)".
std::optional<NumericField> parse_with_decimal_mark(std::string_view field, char decimal);

/// Like `parse_with_decimal_mark`, but rejects a field that `style` leaves ambiguous.
std::optional<NumericField> parse_numeric_field(std::string_view field, NumberStyle style);

/// A fast necessary condition for `is_number`, which rejects most words and codes.
bool may_be_number(std::string_view field);

/// Whether `field` is a number with either decimal mark.
bool is_number(std::string_view field);

/// `unit` must be lowercase.
bool is_currency(std::string_view unit);

/// Whether `field` starts with a calendar date.
bool is_date(std::string_view field);

/// Whether `field` is empty or one of `tokens`. An empty list selects the default tokens of `is_missing`.
bool is_missing_token(std::string_view field, std::span<const std::string> tokens);

/// Like `is_missing_token`, but the default tokens include the spreadsheet error "#N/A".
bool is_missing_number(std::string_view field, std::span<const std::string> tokens);

/// Whether `field` is "NA" in any letter case: the one default token that is also a common code.
inline bool is_na(std::string_view field) {
    return field.size() == 2 && (field[0] == 'N' || field[0] == 'n') && (field[1] == 'A' || field[1] == 'a');
}

}  // namespace stampede
