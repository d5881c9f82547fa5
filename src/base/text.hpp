#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"

namespace stampede {

[[nodiscard]] bool is_ascii(std::string_view text);
[[nodiscard]] bool is_utf8(std::string_view text);

/// Removes leading and trailing spaces and tabs.
[[nodiscard]] inline std::string_view trim(std::string_view text) {
    while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
    while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
    return text;
}

/// Converts to Unicode NFC, replaces every space character with U+0020, and trims.
[[nodiscard]] std::string normalize(std::string_view text);

/// Like `normalize`, with case folding and compatibility mappings (NFKC).
[[nodiscard]] std::string fold_case(std::string_view text);

/// Visits each run of letters and digits in UTF-8 text.
void for_each_word(std::string_view text, FunctionRef<void(std::string_view)> visit);

/// Parses all of `text` as a finite number, independently of the locale.
[[nodiscard]] std::optional<double> to_number(std::string_view text, char decimal = '.');

/// The shortest text that reads back as `number`.
[[nodiscard]] std::string to_text(double number);

/// Whether a trimmed cell is empty, NA, n/a, NaN, null or ?, in any letter case.
[[nodiscard]] bool is_missing(std::string_view text);

/// Messages write options in backticks, so a backtick in the user's text gets a backslash.
[[nodiscard]] std::string escape_backticks(std::string_view text);

/// The user's text for a message: quoted and truncated, with control characters, invalid bytes and backticks escaped.
[[nodiscard]] std::string quote(std::string_view text);

/// A comma-separated list of the quoted `names`, truncated if it is long.
[[nodiscard]] std::string quote_list(std::span<const std::string> names);

}  // namespace stampede
