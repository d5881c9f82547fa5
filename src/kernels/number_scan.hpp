#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/mark_scan.hpp"

namespace stampede {

// These functions convert decimal text to the nearest double. (A number with over 15 digits that is within 1e-6 ulp of
// a tie may round either way.) Text that is not a number within float's range is left to the caller to diagnose.

struct PairRun {
    std::size_t count = 0;
    bool is_ascending = true;
};

/// Reads "index:value" tokens from text[begin] on, the i-th ending at ends[i]. Stops before a token that is invalid or
/// whose index is not below `index_limit`, and after one that no space follows.
PairRun read_pairs(const char* text, std::size_t begin, const std::uint32_t* ends, std::uint32_t index_limit,
                   std::uint32_t* indices, double* values);

struct TextRange {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
};

struct NumberCells {
    std::size_t count = 0;
    const std::uint32_t* indices = nullptr;  ///< Into the array of all cells.
    char decimal = '.';
};

/// Reads the selected cells into `values`, with NaN for an invalid cell. Returns whether all were valid.
bool read_numbers(const char* text, const TextRange* cells, const NumberCells& selected, double* values);

}  // namespace stampede
