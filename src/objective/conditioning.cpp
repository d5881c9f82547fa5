#include "objective/conditioning.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/linear.hpp"
#include "objective/column_moments.hpp"

namespace stampede {
namespace {

/// The sample has at least 128 rows, and at most 2,048 rows or 65,536 entries beyond that.
std::size_t get_sample_stride(const Samples& samples) {
    const std::size_t rows = samples.get_total_row_count();
    return std::max<std::size_t>(1,
                                 std::min(rows / 128, std::max(rows / 2048, samples.get_total_entry_count() >> 16U)));
}

/// Σd²/Σ|d|: the size of a sparse column's nonzeros, or the spread of a centered column.
double get_magnitude(const Moments& moments) {
    return moments.absolute_sum > 0 ? moments.square_sum / moments.absolute_sum : 0;
}

/// The geometric mean of the magnitudes, clamped to [1/16, 16]. It is 1 if half of the entries are, so that indicator
/// columns are not scaled.
double compute_target_magnitude(const ColumnMoments& moments) {
    double log_sum = 0;
    double entry_count = 0;
    double indicator_count = 0;
    for (const Moments& column : moments.columns) {
        if (column.absolute_sum == 0) continue;
        const double effective_count = column.absolute_sum / get_magnitude(column);
        log_sum += effective_count * std::log2(get_magnitude(column));
        entry_count += effective_count;
        if (get_magnitude(column) == 1) indicator_count += effective_count;
    }
    return entry_count > 2 * indicator_count ? std::exp2(std::clamp(log_sum / entry_count, -4.0, 4.0)) : 1;
}

/// A power of two that brings a column within a factor of 3 of `target_magnitude`. A small column is scaled up only
/// until its penalty has the curvature of the loss.
double compute_scale(const Moments& column, double target_magnitude, double l2) {
    if (column.absolute_sum == 0) return 1;
    double ratio = target_magnitude / get_magnitude(column);
    if (ratio > 1 && l2 > 0) ratio = std::clamp(target_magnitude / std::sqrt(l2), 1.0, ratio);
    if (ratio > 1.0 / 3 && ratio < 3) return 1;
    return std::exp2(std::clamp(std::round(std::log2(ratio)), -126.0, 126.0));
}

/// Scaling costs time in every pass. It is used if it halves the row norm, or enlarges 1% of the entries over 8 times.
bool should_scale(const ColumnMoments& moments, double l2) {
    const double target_magnitude = compute_target_magnitude(moments);
    double square_sum = 0;
    double scaled_square_sum = 0;
    double enlarged_count = 0;
    double entry_count = 0;
    for (const Moments& column : moments.columns) {
        if (column.absolute_sum == 0) continue;
        const double scale = compute_scale(column, target_magnitude, l2);
        square_sum += column.square_sum;
        scaled_square_sum += column.square_sum * std::pow(std::min(scale, 1.0), 2);
        entry_count += column.absolute_sum / get_magnitude(column);
        if (scale > 8) enlarged_count += column.absolute_sum / get_magnitude(column);
    }
    return square_sum > 4 * scaled_square_sum || enlarged_count > 0.01 * entry_count;
}

/// Only the columns that are stored in every row can be centered. They come first.
std::size_t count_full_columns(const Samples& samples) {
    if (samples.rows.is_dense()) return samples.rows.width;
    const auto is_full = [&](std::uint64_t nonzero_count) { return nonzero_count == samples.get_total_row_count(); };
    return static_cast<std::size_t>(std::ranges::partition_point(samples.column_nonzero_counts, is_full) -
                                    samples.column_nonzero_counts.begin());
}

/// Sets `centers` and returns true if Σ (mean / standard deviation)² exceeds 1. A center is rounded to 1/32 of the
/// standard deviation, which makes most float subtractions exact.
bool select_centers(const Samples& samples, std::span<const double> row_weights, const ThreadPool& pool,
                    std::span<double> centers) {
    // Outliers that move the mean by more deviations than this would make the other rows collinear with the intercept.
    constexpr double kMaxMeanShift = 1024;
    if (centers.empty()) return false;
    const std::vector<RobustMoments> robust = estimate_robust_moments(samples, row_weights, centers.size(), pool);
    std::ranges::transform(robust, centers.begin(), &RobustMoments::median);
    const ColumnMoments moments =
        compute_column_moments(samples, row_weights, centers, get_sample_stride(samples), pool);
    const bool has_low_bits = samples.communicator.any(samples.rows.low_bits != nullptr);
    double squared_distance = 0;
    for (std::size_t j = 0; j < centers.size() && moments.total_weight > 0; ++j) {
        const double shift = moments.columns[j].sum / moments.total_weight;
        const bool has_outliers = std::abs(shift) > kMaxMeanShift * robust[j].deviation;
        const double mean = robust[j].median + (has_outliers ? 0 : shift);
        const double variance = moments.columns[j].square_sum / moments.total_weight - shift * shift;
        const double spread = has_outliers ? robust[j].deviation : std::sqrt(std::max(variance, 0.0));
        const double unit = std::exp2(std::floor(std::log2(spread)) - 5);
        centers[j] = spread > 0 ? std::round(mean / unit) * unit : mean;
        // The float kernel subtracts in float.
        if (!has_low_bits) centers[j] = static_cast<float>(centers[j]);
        if (mean != 0) squared_distance += std::pow(mean / std::max(spread, std::abs(mean) / 2), 2);
    }
    if (squared_distance > 1) return true;
    std::ranges::fill(centers, 0.0);
    return false;
}

std::vector<double> compute_standard_deviations(const ColumnMoments& moments) {
    std::vector<double> deviations;
    for (const Moments& column : moments.columns) {
        const double mean = column.sum / moments.total_weight;
        const double variance = column.square_sum / moments.total_weight - mean * mean;
        // A constant column is not standardized.
        deviations.push_back(variance > 1e-13 * mean * mean ? std::sqrt(variance) : 1);
    }
    return deviations;
}

}  // namespace

Conditioning::Conditioning(const Samples& samples, std::span<const double> row_weights,
                           const ConditioningOptions& options, const ThreadPool& pool)
    : samples_(samples), has_intercept_(options.intercept), centers_(samples.rows.width) {
    const Rows& rows = samples.rows;
    if (options.intercept && options.allows_centering && rows.values != nullptr)
        is_centered_ = select_centers(samples, row_weights, pool, {centers_.data(), count_full_columns(samples)});
    const auto compute_moments = [&](std::size_t width, std::size_t stride) {
        return compute_column_moments(samples, row_weights, {centers_.data(), width}, stride, pool);
    };
    if (options.standardize) deviations_ = compute_standard_deviations(compute_moments(rows.width, 1));
    if (!options.intercept && !samples.column_shifts.empty()) {
        std::ranges::transform(samples.column_shifts, centers_.begin(), std::negate());
        is_centered_ = true;
    }

    const double l2 = options.standardize ? 0 : options.l2;
    ColumnMoments moments;
    if (options.scale && rows.values != nullptr) {
        // A sample is representative only for the most frequent sparse columns.
        constexpr std::size_t kMaxSampledWidth = 4096;
        const std::size_t stride = get_sample_stride(samples);
        moments = compute_moments(rows.is_dense() || stride == 1 ? rows.width : std::min(rows.width, kMaxSampledWidth),
                                  stride);
        is_scaled_ = should_scale(moments, l2);
        const bool has_unsampled_column = std::ranges::contains(moments.columns, 0.0, &Moments::absolute_sum);
        if (is_scaled_ && stride > 1 && (has_unsampled_column || !rows.is_dense()))
            moments = compute_moments(rows.width, 1);
    }
    if (is_identity() && !rows.is_dense()) return;
    scales_ = Buffer<double>(rows.width, 1);
    const double target_magnitude = compute_target_magnitude(moments);
    for (std::size_t j = 0; j < rows.width; ++j) {
        if (is_scaled_) scales_[j] = compute_scale(moments.columns[j], target_magnitude, l2);
        if (centers_[j] != 0 || scales_[j] != 1) transformed_count_ = j + 1;
    }
    if (!rows.is_dense()) return;
    float_centers_ = Buffer<float>::copy_from(centers_);
    float_scales_ = Buffer<float>::copy_from(scales_);
}

Rows Conditioning::Scratch::copy_pattern(const Rows& rows) {
    if (rows.is_dense()) return {rows.count, rows.width};
    std::uint64_t* rebased = starts.scratch(rows.count + 1);
    for (std::size_t i = 0; i <= rows.count; ++i) rebased[i] = rows.starts[i] - rows.starts[0];
    return {rows.count, rows.width, rebased, rows.columns + rows.starts[0]};
}

Rows Conditioning::read_stored_rows(RowRange range) const {
    if (samples_.pager) samples_.pager->acquire_rows(range.first, range.count);
    return samples_.rows.slice(range.first, range.count);
}

Rows Conditioning::read_float_rows(RowRange range, Scratch& scratch) const {
    Rows stored = read_stored_rows(range);
    if (transformed_count_ == 0) {
        stored.low_bits = nullptr;
        return stored;
    }
    float* values = scratch.float_values.scratch(stored.get_entry_count());
    condition_rows(stored,
                   {centers_.data(), scales_.data(), transformed_count_, float_centers_.data(), float_scales_.data()},
                   values);
    Rows rows = scratch.copy_pattern(stored);
    rows.values = values;
    return rows;
}

Rows Conditioning::read_exact_rows(RowRange range, Scratch& scratch) const {
    const Rows stored = read_stored_rows(range);
    if (transformed_count_ == 0 && stored.low_bits == nullptr) return stored;
    double* values = scratch.double_values.scratch(stored.get_entry_count());
    condition_rows(stored, {centers_.data(), scales_.data(), transformed_count_}, values);
    Rows rows = scratch.copy_pattern(stored);
    rows.double_values = values;
    return rows;
}

Buffer<double> Conditioning::compute_feature_scales() const {
    if (!is_scaled_) return deviations_.empty() ? Buffer<double>() : Buffer<double>::copy_from(deviations_);
    auto feature_scales = Buffer<double>::copy_from(scales_);
    for (std::size_t j = 0; j < deviations_.size(); ++j) feature_scales[j] *= deviations_[j];
    return feature_scales;
}

std::vector<double> Conditioning::estimate_rounding_variances() const {
    std::vector<double> variances = stampede::estimate_rounding_variances(samples_);
    for (std::size_t j = 0; j < transformed_count_; ++j) variances[j] *= scales_[j] * scales_[j];
    return variances;
}

double Conditioning::get_origin(std::size_t column) const {
    if (!has_intercept_) return 0;
    return centers_[column] + (samples_.column_shifts.empty() ? 0 : samples_.column_shifts[column]);
}

void Conditioning::convert_to_user_weights(const WeightLayout& layout, double* weights) const {
    if (is_identity()) return;
    layout.for_each_weight(0, layout.feature_count, [&](std::size_t j, std::size_t output, std::size_t index) {
        weights[index] *= scales_[j];
        weights[output] -= weights[index] * get_origin(j);
    });
}

void Conditioning::convert_from_user_weights(const WeightLayout& layout, double* weights) const {
    if (is_identity()) return;
    layout.for_each_weight(0, layout.feature_count, [&](std::size_t j, std::size_t output, std::size_t index) {
        weights[output] += weights[index] * get_origin(j);
        weights[index] /= scales_[j];
    });
}

void Conditioning::convert_to_user_gradient(const WeightLayout& layout, double* gradient) const {
    if (is_identity()) return;
    layout.for_each_weight(0, layout.feature_count, [&](std::size_t j, std::size_t output, std::size_t index) {
        gradient[index] = gradient[index] / scales_[j] + gradient[output] * get_origin(j);
    });
}

}  // namespace stampede
