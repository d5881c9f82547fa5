#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/samples.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// Weighted sums of d, |d| and d² over the stored entries of one column, where d = x − center.
struct Moments {
    double sum = 0;
    double absolute_sum = 0;
    double square_sum = 0;
};

struct ColumnMoments {
    double total_weight = 0;  ///< Of the rows that were read.
    std::vector<Moments> columns;
};

/// The moments of the first `centers.size()` columns, from a sample of one row in `stride` on every rank.
ColumnMoments compute_column_moments(const Samples& samples, std::span<const double> row_weights,
                                     std::span<const double> centers, std::size_t stride, const ThreadPool& pool);

/// Estimates of a column's location and spread that outliers do not affect.
struct RobustMoments {
    double median = 0;
    double deviation = 1;  ///< The median of the nonzero |x − median|; max(|median|, 1) if there is none.
};

/// For the first `width` columns, which must be nonzero in every sparse row. From a few rows of positive weight.
std::vector<RobustMoments> estimate_robust_moments(const Samples& samples, std::span<const double> row_weights,
                                                   std::size_t width, const ThreadPool& pool);

/// For each column, an upper estimate of the mean squared rounding error in its values, from a sample of the rows.
std::vector<double> estimate_rounding_variances(const Samples& samples);

}  // namespace stampede
