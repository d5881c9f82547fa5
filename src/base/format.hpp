#pragma once

#include <format>
#include <string>
#include <string_view>
#include <type_traits>

namespace stampede {

/// `std::vformat`, compiled once. Instantiating it costs about 6 s in each translation unit that calls `std::format`.
std::string format_arguments(std::string_view format, std::format_args arguments);

/// `std::format`, with the same compile-time check of `format`.
template <class... Values>
std::string format_text(std::format_string<const Values&...> format, const Values&... values) {
    return format_arguments(format.get(), std::make_format_args(values...));
}

/// Appends the shortest digits that parse back to `value`, with an exponent only outside [1e-4, 1e16). `std::format`
/// would write the label 100000 as 1e+05.
void append_number(std::string& text, double value);
std::string format_number(double value);

/// Concatenates strings or numbers with `separator` between them. Range formatting would quote the strings.
template <class Range>
std::string join(const Range& items, std::string_view separator) {
    std::string text;
    std::string_view prefix;
    for (const auto& item : items) {
        using Item = std::remove_cvref_t<decltype(item)>;
        text += prefix;
        prefix = separator;
        if constexpr (std::is_floating_point_v<Item>) {
            append_number(text, item);
        } else if constexpr (std::is_integral_v<Item>) {
            text += std::to_string(item);
        } else {
            text += item;
        }
    }
    return text;
}

}  // namespace stampede
