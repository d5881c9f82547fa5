#include "base/format.hpp"

#include <array>

#define FMT_HEADER_ONLY  // One less shared library to load at startup.
#include <fmt/compile.h>

namespace stampede {

std::string format_arguments(std::string_view format, std::format_args arguments) {
    return std::vformat(format, arguments);
}

void append_number(std::string& text, double value) {
    // With std::to_chars, writing probabilities takes a quarter longer. Version 1 checkpoints digest this spelling.
    std::array<char, 32> digits{};
    text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
}

std::string format_number(double value) {
    std::string text;
    append_number(text, value);
    return text;
}

}  // namespace stampede
