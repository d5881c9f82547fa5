#include "data/field_parsing.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "base/text.hpp"

namespace stampede {
namespace {

constexpr std::size_t kMaxFormattedNumberBytes = 64;
constexpr std::size_t kMaxUnitBytes = 3;
constexpr std::size_t kGroupDigitCount = 3;

bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

char to_lower(char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

bool is_letter(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

std::string to_lowercase(std::string_view text) {
    std::string lowercase(text);
    std::ranges::transform(lowercase, lowercase.begin(), to_lower);
    return lowercase;
}

template <class Predicate>
std::string_view consume_while(std::string_view& text, Predicate predicate) {
    const std::string_view prefix(text.begin(), std::ranges::find_if_not(text, predicate));
    text.remove_prefix(prefix.size());
    return prefix;
}

/// Removes the first of `prefixes` that `text` starts with.
bool consume_prefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
    for (const std::string_view prefix : prefixes) {
        if (!text.starts_with(prefix)) continue;
        text.remove_prefix(prefix.size());
        return true;
    }
    return false;
}

/// Parses an unsigned number whose integer part may be grouped in thousands.
std::optional<NumericField> parse_magnitude(std::string_view text, char decimal) {
    if (const auto value = to_number(text, decimal)) return NumericField{*value};
    std::string digits(consume_while(text, is_digit));
    if (digits.empty() || digits.size() > kGroupDigitCount || digits.front() == '0') return std::nullopt;
    const std::string_view group_mark = decimal == '.' ? "," : ".";
    const bool is_grouped = text.starts_with(group_mark);
    while (consume_prefix(text, {group_mark, " ", "'", "\u2019"})) {
        const std::string_view group = consume_while(text, is_digit);
        if (group.size() != kGroupDigitCount) return std::nullopt;
        digits += group;
    }
    return to_number(digits += text, decimal).transform([&](double value) {
        return NumericField{.value = value, .is_grouped = is_grouped};
    });
}

/// The text on one side of the digits.
struct Affix {
    Affix(std::string_view text, char parenthesis) {
        while (!text.empty()) {
            if (consume_prefix(text, {"-", "\u2212"})) {
                ++minus_count;
            } else if (consume_prefix(text, {{&parenthesis, 1}})) {
                ++parenthesis_count;
            } else if (!consume_prefix(text, {" "})) {
                unit += to_lower(text.front());
                text.remove_prefix(1);
            }
        }
    }

    std::string unit;
    int minus_count = 0;
    int parenthesis_count = 0;
};

/// Whether `suffix` is a space and a unit of measurement. The space distinguishes "3 kg" from "3rd" and "4G".
bool is_measurement_unit(std::string_view suffix) {
    return consume_prefix(suffix, {" "}) && suffix.size() <= kMaxUnitBytes &&
           (std::ranges::all_of(suffix, is_letter) || suffix.starts_with("\u00B0"));
}

std::optional<NumericField> parse_formatted_number(std::string_view text, char decimal) {
    auto begin = std::ranges::find_if(text, is_digit);
    if (begin == text.end()) return std::nullopt;
    if (begin != text.begin() && begin[-1] == decimal) --begin;
    const std::string_view digits(begin, text.begin() + text.find_last_of("0123456789") + 1);
    const std::string_view suffix_text(digits.end(), text.end());
    const Affix prefix({text.begin() + (text.starts_with('+') ? 1 : 0), begin}, '(');
    const Affix suffix(suffix_text, ')');
    const int negation_count = prefix.minus_count + suffix.minus_count + prefix.parenthesis_count;
    // "18-" is more often a range than a negative amount.
    if (negation_count > 1 || prefix.parenthesis_count != suffix.parenthesis_count ||
        (suffix.minus_count > 0 && !digits.contains(decimal)))
        return std::nullopt;
    const bool has_valid_unit = prefix.unit.empty() ? suffix.unit.empty() || suffix.unit == "%" ||
                                                          is_measurement_unit(suffix_text) || is_currency(suffix.unit)
                                                    : suffix.unit.empty() && is_currency(prefix.unit);
    auto number = has_valid_unit ? parse_magnitude(digits, decimal) : std::nullopt;
    if (!number) return std::nullopt;
    // Dollars and pounds have no third decimal after a comma, so "$1,250" is unambiguous.
    const bool has_three_decimals = digits.size() > kGroupDigitCount && digits.end()[-4] == ',';
    if (decimal == ',' && has_three_decimals && (prefix.unit == "$" || prefix.unit == "us$" || prefix.unit == "£"))
        return std::nullopt;
    number->unit = prefix.unit + suffix.unit;
    if (number->unit == "%") number->value /= 100;
    if (negation_count > 0) number->value = -number->value;
    return number;
}

}  // namespace

std::optional<NumericField> parse_with_decimal_mark(std::string_view field, char decimal) {
    if (const auto value = to_number(field, decimal)) return NumericField{*value};
    if (field.size() > kMaxFormattedNumberBytes || !may_be_number(field)) return std::nullopt;
    return is_ascii(field) ? parse_formatted_number(field, decimal) : parse_formatted_number(normalize(field), decimal);
}

std::optional<NumericField> parse_numeric_field(std::string_view field, NumberStyle style) {
    const char decimal = style.decimal == ',' ? ',' : '.';
    const char other_mark = decimal == '.' ? ',' : '.';
    auto number = parse_with_decimal_mark(field, decimal);
    if (style.decimal == NumberStyle::kUndetermined) {
        auto alternative = parse_with_decimal_mark(field, other_mark);
        if (!number) return alternative;
        if (alternative && alternative->value != number->value) return std::nullopt;
    } else if (number && number->is_grouped && !style.grouped && parse_with_decimal_mark(field, other_mark)) {
        return std::nullopt;
    }
    return number;
}

bool may_be_number(std::string_view field) {
    if (field.empty() || (is_letter(field.front()) && is_letter(field.back()))) return false;
    // A letter other than an exponent belongs to a unit, which needs a space or a symbol.
    bool has_unit_letter = false;
    bool is_alphanumeric = true;
    for (const char byte : field) {
        has_unit_letter |= is_letter(byte) && byte != 'e' && byte != 'E';
        is_alphanumeric &= is_letter(byte) || is_digit(byte) || byte == '_';
    }
    return !has_unit_letter || !is_alphanumeric;
}

bool is_number(std::string_view field) {
    return parse_with_decimal_mark(field, '.') || parse_with_decimal_mark(field, ',');
}

bool is_currency(std::string_view unit) {
    static constexpr auto kCodes = std::to_array<std::string_view>(
        {"usd", "eur", "gbp", "chf", "jpy", "cny", "inr", "cad", "aud", "brl", "sek", "kr", "zł", "kč"});
    if (std::ranges::contains(kCodes, unit)) return true;
    // A country code may precede the symbol, as in "US$".
    return consume_while(unit, is_letter).size() <= kMaxUnitBytes &&
           consume_prefix(unit, {"$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪", "₫", "₱", "₴", "฿", "¢"}) && unit.empty();
}

bool is_date(std::string_view field) {
    static constexpr auto kMonths = std::to_array<std::string_view>(
        {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"});
    // Y: four digits. d: one or two. D: eight, as in ISO 8601's basic format. M: a month name. -: any other delimiter.
    static constexpr auto kPatterns =
        std::to_array<std::string_view>({"Y-d-d", "Y/d/d", "d-d-Y", "d/d/Y", "d/d/d", "d-M-Y", "d-M-d", "M-d-Y", "DT"});
    constexpr std::string_view kSymbolByDigitCount = "?dd?Y???D?";
    const auto is_delimiter = [](char byte) { return std::string_view("-/., ").contains(byte); };
    std::string pattern;
    while (!field.empty() && pattern.size() < kPatterns[0].size() && pattern != kPatterns.back()) {
        if (const auto digits = consume_while(field, is_digit); !digits.empty()) {
            pattern += kSymbolByDigitCount[std::min(digits.size(), kSymbolByDigitCount.size() - 1)];
        } else if (const auto word = consume_while(field, is_letter); !word.empty()) {
            const std::string abbreviation = to_lowercase(word.substr(0, kMonths[0].size()));
            if (abbreviation != "t" && !std::ranges::contains(kMonths, abbreviation)) return false;
            pattern += abbreviation == "t" ? 'T' : 'M';
        } else if (const auto delimiter = consume_while(field, is_delimiter); !delimiter.empty()) {
            pattern += delimiter == "/" ? '/' : '-';
        } else {
            return false;
        }
    }
    return std::ranges::contains(kPatterns, pattern);
}

bool is_missing_token(std::string_view field, std::span<const std::string> tokens) {
    return field.empty() || (tokens.empty() ? is_missing(field) : std::ranges::contains(tokens, field));
}

bool is_missing_number(std::string_view field, std::span<const std::string> tokens) {
    return is_missing_token(field, tokens) || (tokens.empty() && (field == "#N/A" || field == "#n/a"));
}

}  // namespace stampede
