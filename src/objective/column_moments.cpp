#include "objective/column_moments.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "objective/epoch_order.hpp"

namespace stampede {
namespace {

void add_row(const Rows& row, double weight, std::span<const double> centers, ColumnMoments& sums) {
    sums.total_weight += weight;
    row.for_each_in_row([&](std::size_t column, double value) {
        if (column >= centers.size()) return;
        const double d = value - centers[column];
        Moments& moments = sums.columns[column];
        moments.sum += weight * d;
        moments.absolute_sum += weight * std::abs(d);
        moments.square_sum += weight * d * d;
    });
}

void allreduce_moment(const Communicator& communicator, double Moments::* moment, ColumnMoments& moments) {
    if (communicator.is_single_rank()) return;
    std::vector<double> sums(moments.columns.size());
    std::ranges::transform(moments.columns, sums.begin(), moment);
    communicator.allreduce_sum(sums);
    for (std::size_t column = 0; column < sums.size(); ++column) moments.columns[column].*moment = sums[column];
}

/// Calls visit(row) for this rank's part of a random sample of about `count` rows of positive weight.
void for_each_sampled_row(const Samples& samples, std::span<const double> row_weights, std::size_t count,
                          FunctionRef<void(const Rows&)> visit) {
    const EpochOrder order(samples.rows.count, 1, Order::shuffle, 0, 0);
    count = (count * samples.rows.count + samples.get_total_row_count() - 1) / samples.get_total_row_count();
    for (std::size_t position = 0; position < order.size() && count > 0; ++position) {
        const std::size_t row = order[position].first;
        if (!row_weights.empty() && row_weights[row] == 0) continue;
        if (samples.pager) samples.pager->acquire_rows(row, 1);
        visit(samples.rows.slice(row, 1));
        --count;
    }
}

/// Reorders `values`.
double find_lower_median(std::span<double> values) {
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

/// Whether `value` is a float that needs the last bits of its significand, as a rounded number usually does.
bool is_rounded_float(double value) {
    const auto rounded = static_cast<float>(value);
    const bool is_exact_integer = std::abs(value) < 0x1p24 && value == std::trunc(value);
    return !is_exact_integer && std::bit_cast<std::uint32_t>(rounded) % 4 != 0;
}

}  // namespace

ColumnMoments compute_column_moments(const Samples& samples, std::span<const double> row_weights,
                                     std::span<const double> centers, std::size_t stride, const ThreadPool& pool) {
    const Rows& rows = samples.rows;
    const std::size_t width = centers.size();
    const EpochOrder order(rows.count, stride > 1 ? 1 : 256, stride > 1 ? Order::shuffle : Order::cyclic, 0, 0);
    const std::size_t range_count = (order.size() + stride - 1) / stride;
    // The partition depends only on the data, so the sums are independent of the thread count.
    std::vector<ColumnMoments> parts(
        std::clamp<std::size_t>(rows.get_entry_count() / stride / (16 * width + 65536), 1, 16));
    pool.for_each(parts.size(), [&](std::size_t index) {
        ColumnMoments part{.columns = std::vector<Moments>(width)};
        for (std::size_t position = index; position < range_count; position += parts.size()) {
            const RowRange range = order[position];
            if (samples.pager) samples.pager->acquire_rows(range.first, range.count);
            for (std::size_t row = range.first; row < range.first + range.count; ++row) {
                add_row(rows.slice(row, 1), row_weights.empty() ? 1 : row_weights[row], centers, part);
            }
        }
        parts[index] = std::move(part);
    });
    ColumnMoments total = std::move(parts[0]);
    for (const ColumnMoments& part : std::span(parts).subspan(1)) {
        total.total_weight += part.total_weight;
        for (std::size_t column = 0; column < width; ++column) {
            total.columns[column].sum += part.columns[column].sum;
            total.columns[column].absolute_sum += part.columns[column].absolute_sum;
            total.columns[column].square_sum += part.columns[column].square_sum;
        }
    }
    samples.communicator.allreduce_each(total.total_weight);
    for (const auto moment : {&Moments::sum, &Moments::absolute_sum, &Moments::square_sum})
        allreduce_moment(samples.communicator, moment, total);
    return total;
}

std::vector<RobustMoments> estimate_robust_moments(const Samples& samples, std::span<const double> row_weights,
                                                   std::size_t width, const ThreadPool& pool) {
    // If a tenth of the values are outliers, the median of this many is one with probability 3e-5.
    constexpr std::size_t kSampleRowCount = 15;
    std::vector<double> sample;
    for_each_sampled_row(samples, row_weights, kSampleRowCount, [&](const Rows& row) {
        sample.resize(sample.size() + width);
        row.for_each_in_row([&](std::size_t column, double value) {
            if (column < width) sample[sample.size() - width + column] = value;
        });
    });
    sample = samples.communicator.gather(std::move(sample));
    std::vector<RobustMoments> moments(width);
    pool.for_each_range(sample.empty() ? 0 : width, [&](std::size_t begin, std::size_t end) {
        std::vector<double> values;
        for (std::size_t column = begin; column < end; ++column) {
            values.clear();
            for (std::size_t index = column; index < sample.size(); index += width) values.push_back(sample[index]);
            const double median = find_lower_median(values);
            std::erase(values, median);
            for (double& value : values) value = std::abs(value - median);
            moments[column] = {median, values.empty() ? std::max(std::abs(median), 1.0) : find_lower_median(values)};
        }
    });
    return moments;
}

std::vector<double> estimate_rounding_variances(const Samples& samples) {
    constexpr std::size_t kSampleRowCount = 1024;
    // A few operations in float; a double that was printed with 15 digits.
    constexpr double kFloatError = 0x1p-23;
    constexpr double kDoubleError = 0x1p-48;
    const std::size_t width = samples.rows.width;
    std::vector<double> squares(width);
    // Three quarters of rounded floats pass `is_rounded_float`, but only the largest values of an exact column do.
    constexpr std::uint32_t kMaxNonzerosPerRoundedFloat = 3;
    std::vector<std::uint32_t> nonzero_counts(width);
    std::vector<std::uint32_t> float_counts(width);
    std::vector<std::uint32_t> double_counts(width);
    double row_count = 0;
    for_each_sampled_row(samples, {}, kSampleRowCount, [&](const Rows& row) {
        ++row_count;
        row.for_each_in_row([&](std::size_t column, double value) {
            squares[column] += value * value;
            nonzero_counts[column] += value != 0 ? 1 : 0;
            float_counts[column] += is_rounded_float(value) ? 1 : 0;
            double_counts[column] += extract_low_bits(value) != 0 ? 1 : 0;
        });
    });
    samples.communicator.allreduce_each(row_count);
    samples.communicator.allreduce_sum(squares);
    for (auto* counts : {&nonzero_counts, &float_counts, &double_counts}) samples.communicator.allreduce_sum(*counts);
    for (std::size_t column = 0; column < width; ++column) {
        const bool is_float =
            double_counts[column] == 0 && float_counts[column] * kMaxNonzerosPerRoundedFloat > nonzero_counts[column];
        const double error = is_float ? kFloatError : kDoubleError;
        squares[column] *= error * error / row_count;
    }
    return squares;
}

}  // namespace stampede
