#include "solvers/sgd/online_centering.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace stampede {

void OnlineCentering::center_row(std::span<const std::uint32_t> columns, const double* values, float* output,
                                 OnShiftChange on_shift_change) {
    if (row_count_ == 0) {
        for (std::size_t t = 0; t < columns.size(); ++t) {
            if (columns[t] >= positions_.size()) positions_.resize(columns[t] + std::size_t{1});
            if (columns[t] == 0 || positions_[columns[t]] != 0) continue;
            on_shift_change(columns[t], values[t]);
            centered_.push_back({columns[t], values[t]});
            positions_[columns[t]] = static_cast<std::uint32_t>(centered_.size());
        }
    } else if (row_count_ <= kWarmUpRowCount && std::has_single_bit(row_count_)) {
        move_shifts_to_means(on_shift_change);
    }
    ++row_count_;
    std::size_t missing_count = centered_.size();
    for (std::size_t t = 0; missing_count > 0 && t < columns.size(); ++t) {
        if (columns[t] >= positions_.size() || positions_[columns[t]] == 0) continue;
        CenteredColumn& centered = centered_[positions_[columns[t]] - 1];
        if (centered.last_row == row_count_) continue;
        const double deviation = values[t] - centered.shift;
        output[t] = static_cast<float>(deviation);
        centered.deviation_sum += deviation;
        centered.max_deviation = std::max(centered.max_deviation, std::abs(deviation));
        centered.last_row = row_count_;
        --missing_count;
    }
    if (missing_count > 0)
        remove_columns_if([&](const CenteredColumn& centered) { return centered.last_row != row_count_; },
                          on_shift_change);
}

void OnlineCentering::move_shifts_to_means(OnShiftChange on_shift_change) {
    for (CenteredColumn& centered : centered_) {
        const double change = centered.deviation_sum / static_cast<double>(row_count_);
        on_shift_change(centered.column, change);
        centered.shift += change;
        centered.deviation_sum = 0;
    }
    if (row_count_ < kWarmUpRowCount) return;
    // A mean within about one standard deviation of zero does not justify the cost of centering.
    remove_columns_if(
        [](const CenteredColumn& centered) { return std::abs(centered.shift) < centered.max_deviation / 4; },
        on_shift_change);
}

void OnlineCentering::remove_columns_if(FunctionRef<bool(const CenteredColumn&)> predicate,
                                        OnShiftChange on_shift_change) {
    std::size_t count = 0;
    for (const CenteredColumn& centered : centered_) {
        if (predicate(centered)) {
            on_shift_change(centered.column, -centered.shift);
            positions_[centered.column] = 0;
        } else {
            centered_[count++] = centered;
            positions_[centered.column] = static_cast<std::uint32_t>(count);
        }
    }
    centered_.resize(count);
}

}  // namespace stampede
