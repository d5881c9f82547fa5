#pragma once

#include <cstddef>
#include <vector>

#include "objective/objective.hpp"
#include "solvers/sgd/sgd_config.hpp"

namespace stampede {

/// Which features Hogwild's workers replicate, how often they merge them, and with what aggregation weight.
///
/// A worker processes `rows_per_round` rows per synchronization round, and merges a feature after a few dozen updates
/// to it: the most frequent features every round, the next tier every second round, and so on. Rare features are not
/// replicated.
class MergeSchedule {
public:
    /// Replicated elements with one merge interval.
    struct FrequencyTier {
        std::size_t end = 0;
        std::size_t merge_interval = 1;  ///< In rounds.
        double feature_curvature = 0;    ///< Mean Hessian diagonal of its features.
        double mean_row_curvature = 0;   ///< Its contribution to the curvature along the mean row.
    };

    /// All workers merge every feature `barrier_count` times per epoch.
    MergeSchedule(const Objective& objective, const SgdConfig& config, std::size_t barrier_count);

    void estimate_curvatures(const double* weights);

    /// The fraction of a worker's change to merge, for updates like those of vanilla SGD with `step_size`.
    [[nodiscard]] double compute_aggregation_weight(const FrequencyTier& tier, double step_size) const;

    std::size_t worker_count = 1;
    std::size_t rows_per_round = 1;
    std::size_t replicated_feature_count = 0;
    std::vector<FrequencyTier> tiers;

private:
    const Objective& objective_;
    std::vector<std::size_t> tier_feature_ends_;
    double mean_row_curvature_ = 0;
};

}  // namespace stampede
