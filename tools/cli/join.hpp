#pragma once

#include <ranges>
#include <string>
#include <string_view>

namespace stampede::cli {

/// Concatenates a range of strings with `separator` between them.
template <class Range>
std::string join(Range&& items, std::string_view separator) {
    return std::forward<Range>(items) | std::views::join_with(separator) | std::ranges::to<std::string>();
}

}  // namespace stampede::cli
