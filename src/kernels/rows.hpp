#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/padding.hpp"

namespace stampede {

/// Prefetches the first 4 KB of an array; the hardware prefetcher continues from there.
template <class T>
void prefetch(const T* first, std::size_t count) {
    constexpr std::size_t kLine = 64 / sizeof(T);
    for (std::size_t index = 0; index < count && index < 64 * kLine; index += kLine)
        __builtin_prefetch(first + index, 0, 2);
}

/// The difference between the bit patterns of `value` and of its nearest float, at most 2²⁸ in magnitude; 0 below
/// float's normal range.
inline std::int32_t extract_low_bits(double value) {
    const auto difference = static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(value) -
                                                      std::bit_cast<std::uint64_t>(double{static_cast<float>(value)}));
    const bool is_normal = value >= 0x1p-126 || value <= -0x1p-126;
    return is_normal ? static_cast<std::int32_t>(difference) : 0;
}

/// The inverse of rounding to float and `extract_low_bits`.
inline double restore_double(float rounded, std::int32_t low_bits) {
    return std::bit_cast<double>(std::bit_cast<std::int64_t>(double{rounded}) + low_bits);
}

/// A view of adjacent rows: dense, sparse, or sparse with every value 1.
struct Rows {
    std::size_t count = 0;
    std::size_t width = 0;                   ///< The number of columns.
    const std::uint64_t* starts = nullptr;   ///< count + 1 indices into `columns` and `values`; null when dense.
    const std::uint32_t* columns = nullptr;  ///< Distinct within a row, in any order; null when dense.
    const float* values = nullptr;           ///< Row-major; null when every value is 1 or `double_values` is set.
    /// Parallel to `values`, or null: see `restore_double`. Only `get_value` and `condition_rows` read it.
    const std::int32_t* low_bits = nullptr;
    /// Replaces `values` in the temporary rows of a double-precision pass. Float kernels do not accept it.
    const double* double_values = nullptr;

    [[nodiscard]] bool is_dense() const { return starts == nullptr; }

    /// The number of stored entries.
    [[nodiscard]] std::size_t get_entry_count() const { return is_dense() ? count * width : starts[count] - starts[0]; }

    /// The index of the first row's first entry in `columns` and `values`.
    [[nodiscard]] std::size_t get_first_entry() const { return is_dense() ? 0 : starts[0]; }

    /// The value of an entry, with all of its stored precision.
    [[nodiscard]] double get_value(std::size_t entry) const {
        if (values == nullptr) return double_values != nullptr ? double_values[entry] : 1;
        return low_bits != nullptr ? restore_double(values[entry], low_bits[entry]) : values[entry];
    }

    /// Calls visit(column, value) for each stored entry of the first row.
    template <class Visit>
    void for_each_in_row(Visit visit) const {
        for (std::size_t entry = get_first_entry(), end = is_dense() ? width : starts[1]; entry < end; ++entry)
            visit(is_dense() ? entry : std::size_t{columns[entry]}, get_value(entry));
    }

    [[nodiscard]] Rows slice(std::size_t first, std::size_t length) const {
        if (!is_dense()) return {length, width, starts + first, columns, values, low_bits, double_values};
        const auto advance = [&](const auto* array) { return array != nullptr ? array + first * width : nullptr; };
        return {length, width, nullptr, nullptr, advance(values), advance(low_bits), advance(double_values)};
    }
};

}  // namespace stampede
