#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace stampede {

/// The prefetch distance of scattered weights, in terms.
inline constexpr std::size_t kTermPrefetchDistance = 4;

/// Prefetches the elements at `indices`, skipping an index that is in the same cache line as the previous one.
/// It is forced inline because GCC deletes a call that does nothing but prefetch.
template <class T>
[[gnu::always_inline]] inline void prefetch_elements(const T* elements, std::span<const std::uint32_t> indices) {
    constexpr std::uint32_t kPerLine = 64 / sizeof(T);
    std::uint32_t line = ~0U;
    for (const std::uint32_t j : indices) {
        if (std::exchange(line, j / kPerLine) != j / kPerLine) __builtin_prefetch(elements + j);
    }
}

}  // namespace stampede
