#pragma once

// The cost model and the frequency partition that the parallel solvers share. Sparse features are sorted by descending
// nonzero count, so the frequent ones, which need replicas or dense reductions, are a prefix.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "objective/objective.hpp"

namespace stampede {

/// Fixed cost of processing one row, in units of the time of one sparse nonzero.
inline constexpr std::size_t kDualRowOverhead = 24;      ///< Solves a one-dimensional subproblem.
inline constexpr std::size_t kHogwildRowOverhead = 16;   ///< Evaluates the loss and updates the weights.
inline constexpr std::size_t kMiniBatchRowOverhead = 8;  ///< Only evaluates the loss.

/// Mean number of nonzeros per term, plus `overhead`. An overhead of 1 counts the intercept.
inline double estimate_row_work(const ProblemStatistics& statistics, std::size_t overhead) {
    return static_cast<double>(statistics.entry_count) / static_cast<double>(statistics.term_count) +
           static_cast<double>(overhead);
}

/// n/nⱼ, where nⱼ of the n terms depend on feature j. A lazy update penalizes only the features of its terms, and is
/// unbiased if the penalty is multiplied by this factor.
inline double compute_inverse_frequency(const ProblemStatistics& statistics, std::size_t feature) {
    if (statistics.layout.is_dense) return 1;
    return static_cast<double>(statistics.term_count) /
           static_cast<double>(std::max<std::uint64_t>(statistics.column_nonzero_counts[feature], 1));
}

/// Number of features with nⱼ ≥ `min_nonzero_count`; 0 if the features are not sorted by frequency.
inline std::size_t count_frequent_features(const ProblemStatistics& statistics, double min_nonzero_count) {
    if (statistics.layout.is_dense) return statistics.layout.feature_count;
    if (!statistics.is_sorted_by_frequency) return 0;
    const auto is_frequent = [&](std::uint64_t count) { return static_cast<double>(count) >= min_nonzero_count; };
    return static_cast<std::size_t>(std::ranges::partition_point(statistics.column_nonzero_counts, is_frequent) -
                                    statistics.column_nonzero_counts.begin());
}

}  // namespace stampede
