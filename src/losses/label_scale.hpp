#pragma once

#include <span>

#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// This rank's regression targets. `weights` and `score_offsets` may be empty.
struct WeightedLabels {
    std::span<const double> values;
    std::span<const double> weights{};
    std::span<const double> score_offsets{};
};

/// The scale that the defaults of the Huber and quantile losses are proportional to: the weighted median of the nonzero
/// distances between a label, less its offset, and the center. The center is their weighted median, or 0 without an
/// intercept. If every distance is 0, the scale is |center|, or else 1.
///
/// Outliers do not inflate it, and it depends on neither the order of the rows nor their division among ranks.
double compute_label_scale(const WeightedLabels& labels, bool has_intercept, const ThreadPool& pool,
                           const Communicator& communicator = {});

}  // namespace stampede
