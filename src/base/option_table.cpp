#include "stampede/option_table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <system_error>

#include <fast_float/fast_float.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/usage_errors.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// The Levenshtein distance, with a transposition of adjacent characters counted as one edit.
std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::vector<std::size_t>> distances(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
    std::ranges::iota(distances[0], 0);
    for (std::size_t i = 1; i <= a.size(); ++i) {
        distances[i][0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            distances[i][j] = std::min({distances[i - 1][j] + 1, distances[i][j - 1] + 1,
                                        distances[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                distances[i][j] = std::min(distances[i][j], distances[i - 2][j - 2] + 1);
            }
        }
    }
    return distances[a.size()][b.size()];
}

}  // namespace

std::string format_range(const Range& range) {
    std::vector<std::string> bounds;
    if (std::isfinite(range.low)) {
        bounds.push_back(format_text("{} {}", range.includes_low ? "at least" : "above", format_number(range.low)));
    }
    if (std::isfinite(range.high)) {
        bounds.push_back(format_text("{} {}", range.includes_high ? "at most" : "below", format_number(range.high)));
    }
    return join(bounds, " and ");
}

std::string detail::format_number(double value) {
    return stampede::format_number(value);
}

double parse_number(std::string_view option, std::string_view text) {
    double value = 0;
    const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size()) {
        throw UsageError(format_text("{} takes a number, not {}", format_option(option), quote(text)));
    }
    return value;
}

std::uint64_t parse_count(std::string_view option, std::string_view text, std::uint64_t largest) {
    std::uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error == std::errc::result_out_of_range || count > largest) {
        throw UsageError(format_text("{} is {}, but must be at most {}", format_option(option), text, largest));
    }
    if (error != std::errc{} || end != text.data() + text.size()) {
        throw UsageError(format_text("{} takes an unsigned integer, not {}", format_option(option), quote(text)));
    }
    return count;
}

std::size_t parse_choice(std::string_view option, std::string_view text, std::span<const std::string_view> choices) {
    const auto found = std::ranges::find(choices, text);
    if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
    const auto closest = closest_word(text, choices);
    throw UsageError(format_text("{} takes one of {}, not {}{}", format_option(option), join(choices, ", "),
                                 quote(text), closest ? format_text("; did you mean {}?", *closest) : ""));
}

void check_range(std::string_view option, double value, const Range& range) {
    if (!std::isfinite(value))
        throw UsageError(format_text("{} is {}, but must be finite", format_option(option), value));
    const bool is_in_range = (range.includes_low ? value >= range.low : value > range.low) &&
                             (range.includes_high ? value <= range.high : value < range.high);
    if (!is_in_range)
        throw UsageError(format_text("{} is {}, but must be {}", format_option(option), value, format_range(range)));
}

std::vector<std::string_view> split_list(std::string_view text) {
    std::vector<std::string_view> items;
    for (auto comma = text.find(','); comma != std::string_view::npos; comma = text.find(',')) {
        items.push_back(text.substr(0, comma));
        text.remove_prefix(comma + 1);
    }
    items.push_back(text);
    return items;
}

std::optional<std::string_view> closest_word(std::string_view typed, std::span<const std::string_view> words) {
    constexpr std::size_t kCharactersPerEdit = 3;
    std::optional<std::string_view> closest;
    std::size_t min_distance = std::max<std::size_t>(1, typed.size() / kCharactersPerEdit) + 1;
    for (const auto word : words) {
        // A substring, such as "epochs" of "max-epochs", counts as one edit.
        const bool is_substring = typed.size() >= kCharactersPerEdit && word.contains(typed);
        const std::size_t distance = is_substring ? 1 : compute_edit_distance(typed, word);
        if (distance < min_distance) {
            closest = word;
            min_distance = distance;
        }
    }
    return closest;
}

}  // namespace stampede
