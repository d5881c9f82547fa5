#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.hpp"

namespace stampede {

/// Subtracts a shift from each column that has occurred in every row of a stream. Without it, a column whose mean is
/// large relative to its range, such as a year, is nearly collinear with the intercept and is not learned in one pass.
///
/// A shift starts at the column's first value and follows its mean during the first `kWarmUpRowCount` rows.
class OnlineCentering {
public:
    struct CenteredColumn {
        std::uint32_t column = 0;
        double shift = 0;
        double deviation_sum = 0;
        double max_deviation = 0;
        std::size_t last_row = 0;
    };

    /// Called before a column's shift increases by `change`.
    using OnShiftChange = FunctionRef<void(std::size_t column, double change)>;

    /// Overwrites the elements of `output` that belong to centered columns. Column 0, the intercept, is not centered.
    void center_row(std::span<const std::uint32_t> columns, const double* values, float* output,
                    OnShiftChange on_shift_change);

    [[nodiscard]] std::span<const CenteredColumn> get_centered_columns() const { return centered_; }

private:
    static constexpr std::size_t kWarmUpRowCount = 1024;

    void move_shifts_to_means(OnShiftChange on_shift_change);
    void remove_columns_if(FunctionRef<bool(const CenteredColumn&)> predicate, OnShiftChange on_shift_change);

    std::size_t row_count_ = 0;
    std::vector<CenteredColumn> centered_;
    std::vector<std::uint32_t> positions_;  ///< For each column, 1 + its index in `centered_`, or 0.
};

}  // namespace stampede
