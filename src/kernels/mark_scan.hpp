#pragma once

#include <cstddef>
#include <cstdint>

namespace stampede {

/// The scanners may read this many bytes past the end of their input, and write this many elements past their output.
inline constexpr std::size_t kScanPadding = 64;

/// The bytes to find: every byte less than or equal to `up_to`, `first` and `second`.
struct MarkSet {
    char up_to = 0;
    char first = 0;
    char second = 0;
};

struct MarkCount {
    std::size_t all = 0;
    std::size_t firsts = 0;  ///< The marks equal to `MarkSet::first`.
};

/// Writes the index of every byte of `text` that is in `marks`.
MarkCount find_marks(const char* text, std::size_t size, MarkSet marks, std::uint32_t* positions);

}  // namespace stampede
