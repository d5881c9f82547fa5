#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/raw_rows.hpp"
#include "kernels/value_summary.hpp"
#include "parallel/thread_pool.hpp"

// Feature values are stored as float. A value also keeps its low bits, and is then the exact double, if
//   1. the data set has at most `kMaxExactNonzeroCount` nonzeros,
//   2. its magnitude is at least `kMinExactMagnitude`, or
//   3. its column is off-center: far from zero in every row (see `ColumnRange::is_off_center`).
// Each condition that holds for a data set holds for every subset of its rows. A reader therefore needs one pass: it
// stores low bits while the rows so far require them, and `discard_unneeded_low_bits` decides from all rows.

namespace stampede {

/// The low bits of this many values take 4 MB.
inline constexpr std::size_t kMaxExactNonzeroCount = std::size_t{1} << 20U;
/// Below this magnitude, rounding to float changes a value by at most 1/32.
inline constexpr double kMinExactMagnitude = 0x1p20;

/// The unrounded values of the rows [first_row, end_row) of a `RawRows`.
struct SourceRows {
    std::size_t first_row = 0;
    std::size_t end_row = 0;
    const double* values = nullptr;  ///< Starts with the first entry of `first_row`; null if the rows are the source.
    std::size_t column_stride = 0;   ///< Of a column-major matrix; 0 if `values` is in the order of the entries.
    ValueSummary summary{};
};

/// The range of a column's values, rounded to float, in rows that all have an entry for it.
struct ColumnRange {
    std::uint32_t key = 0;
    float minimum = 0;
    float maximum = 0;
    std::uint32_t is_inexact =
        0;  ///< Whether rounding changed a value. Not a bool, so that no padding is sent to ranks.

    [[nodiscard]] bool is_off_center() const;
};

/// Sorted by key; `nullopt` before the first row.
using OffCenterColumns = std::optional<std::vector<ColumnRange>>;

/// Fills `RawRows::low_bits` as rows are appended.
class LowBitsCollector {
public:
    /// `sources` cover the rows appended since the last call, whose keys and float values are already in `rows`.
    void add_rows(RawRows& rows, std::span<const SourceRows> sources, const ThreadPool& pool);

private:
    std::size_t nonzero_count_ = 0;
    bool has_inexact_large_value_ = false;
    OffCenterColumns off_center_columns_;
};

/// Clears the low bits that no condition requires, and frees the array if none remain. Collective over the ranks.
void discard_unneeded_low_bits(RawRows& rows, std::size_t total_nonzero_count, const ThreadPool& pool);

}  // namespace stampede
