#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace stampede {

/// The names of an enumeration whose last value is `last`. A missing name is a compile error.
template <auto last, class... Names>
constexpr auto make_enum_names(Names... names) {
    static_assert(sizeof...(names) == static_cast<std::size_t>(last) + 1);
    return std::array{std::string_view(names)...};
}

}  // namespace stampede
