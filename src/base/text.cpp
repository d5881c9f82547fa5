#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include <fast_float/fast_float.h>
#include <utf8proc.h>

#include "base/format.hpp"

namespace stampede {
namespace {

/// A decoded character and its size in bytes. An invalid UTF-8 byte has the code −1.
struct CodePoint {
    std::int32_t code = -1;
    std::size_t size = 1;
};

const utf8proc_uint8_t* as_unsigned_bytes(std::string_view text) {
    return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

CodePoint decode_first_character(std::string_view text) {
    if (*as_unsigned_bytes(text) < 0x80) return {*as_unsigned_bytes(text), 1};
    std::int32_t code = -1;
    const auto size = utf8proc_iterate(as_unsigned_bytes(text), static_cast<utf8proc_ssize_t>(text.size()), &code);
    return size > 0 ? CodePoint{code, static_cast<std::size_t>(size)} : CodePoint{};
}

char to_lower_ascii(char character) {
    return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
}

bool is_space(std::int32_t code) {
    constexpr std::int32_t kZeroWidthSpace = 0x200B;
    constexpr std::int32_t kByteOrderMark = 0xFEFF;
    return code == kZeroWidthSpace || code == kByteOrderMark || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

bool is_alphanumeric(std::int32_t code) {
    const auto category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

std::string replace_unicode_spaces(std::string_view text) {
    std::string replaced;
    while (!text.empty()) {
        const CodePoint character = decode_first_character(text);
        replaced += character.size > 1 && is_space(character.code) ? " " : text.substr(0, character.size);
        text.remove_prefix(character.size);
    }
    return replaced;
}

std::string normalize_unicode(std::string_view input, unsigned extra_options) {
    const std::string replaced = replace_unicode_spaces(input);
    const std::string_view text = trim(replaced);
    utf8proc_uint8_t* result = nullptr;
    const auto size = utf8proc_map(as_unsigned_bytes(text), static_cast<utf8proc_ssize_t>(text.size()), &result,
                                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | extra_options));
    const std::unique_ptr<void, decltype(&std::free)> owner(result, &std::free);
    return size < 0 ? std::string(text) : std::string(result, result + size);
}

}  // namespace

bool is_ascii(std::string_view text) {
    unsigned all_bits = 0;
    for (const char byte : text) all_bits |= static_cast<unsigned char>(byte);
    return all_bits < 0x80;
}

bool is_utf8(std::string_view text) {
    while (!text.empty()) {
        const CodePoint character = decode_first_character(text);
        if (character.code <= 0) return false;
        text.remove_prefix(character.size);
    }
    return true;
}

std::string normalize(std::string_view text) {
    return is_ascii(text) ? std::string(trim(text)) : normalize_unicode(text, 0);
}

std::string fold_case(std::string_view text) {
    if (!is_ascii(text)) return normalize_unicode(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
    std::string folded(trim(text));
    std::ranges::transform(folded, folded.begin(), to_lower_ascii);
    return folded;
}

void for_each_word(std::string_view text, FunctionRef<void(std::string_view)> visit) {
    std::size_t begin = 0;
    for (std::size_t offset = 0; offset < text.size();) {
        const CodePoint character = decode_first_character(text.substr(offset));
        if (!is_alphanumeric(character.code)) {
            if (offset > begin) visit(text.substr(begin, offset - begin));
            begin = offset + character.size;
        }
        offset += character.size;
    }
    if (begin < text.size()) visit(text.substr(begin));
}

std::optional<double> to_number(std::string_view text, char decimal) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    double number = 0;
    const char* begin = text.data();
    const char* end = begin + text.size();
    const auto result = fast_float::from_chars_advanced(
        begin, end, number, fast_float::parse_options(fast_float::chars_format::general, decimal));
    // Overflow and underflow are both reported as out of range, but underflow gives a valid zero.
    if (result.ec == std::errc::invalid_argument || result.ptr != end || !std::isfinite(number)) return std::nullopt;
    return number;
}

std::string to_text(double number) {
    return format_text("{}", number + 0.0);
}

bool is_missing(std::string_view text) {
    constexpr std::array<std::string_view, 6> kSpellings{"", "?", "na", "n/a", "nan", "null"};
    if (text.size() > 4 || (text.size() > 1 && to_lower_ascii(text.front()) != 'n')) return false;
    return std::ranges::any_of(kSpellings, [&](std::string_view spelling) {
        return std::ranges::equal(text, spelling,
                                  [](char input, char expected) { return to_lower_ascii(input) == expected; });
    });
}

std::string escape_backticks(std::string_view text) {
    std::string escaped;
    for (const char byte : text) {
        if (byte == '`') escaped += '\\';
        escaped += byte;
    }
    return escaped;
}

std::string quote(std::string_view text) {
    constexpr std::size_t kMaxQuotedBytes = 60;
    std::string quoted = "'";
    while (!text.empty() && quoted.size() < kMaxQuotedBytes) {
        const CodePoint character = decode_first_character(text);
        if (character.code < 0 || utf8proc_category(character.code) == UTF8PROC_CATEGORY_CC) {
            for (std::size_t offset = 0; offset < character.size; ++offset)
                quoted += format_text("\\x{:02x}", as_unsigned_bytes(text)[offset]);
        } else {
            quoted += text.substr(0, character.size);
        }
        text.remove_prefix(character.size);
    }
    return escape_backticks(quoted) + (text.empty() ? "'" : "...'");
}

std::string quote_list(std::span<const std::string> names) {
    constexpr std::size_t kMaxNameCount = 20;
    std::string list;
    for (const auto& name : names.first(std::min(names.size(), kMaxNameCount)))
        list += (list.empty() ? "" : ", ") + quote(name);
    return names.size() > kMaxNameCount ? format_text("{} and {} more", list, names.size() - kMaxNameCount) : list;
}

}  // namespace stampede
