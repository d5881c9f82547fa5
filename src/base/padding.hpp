#pragma once

#include <cstddef>

namespace stampede {

/// Kernels read whole vectors, so every array that is passed to one is followed by this many readable, finite elements.
inline constexpr std::size_t kPadding = 16;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
    return (size + unit - 1) / unit * unit;
}

}  // namespace stampede
