#include "base/usage_errors.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "stampede/error.hpp"

namespace stampede {

std::string format_option(std::string_view option) {
    std::string text = format_text("`{}`", option);
    std::replace(text.begin(), std::ranges::find(text, '='), '-', '_');
    return text;
}

void require_usage(bool condition, std::string_view message) {
    if (!condition) throw UsageError(std::string(message));
}

void reject_options(std::initializer_list<OptionUse> options, std::string_view reason) {
    for (const auto& [option, is_set] : options) {
        if (is_set) throw UsageError(format_text("{} does not apply: {}", format_option(option), reason));
    }
}

}  // namespace stampede
