#include "solvers/sgd/merge_schedule.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/feature_frequency.hpp"

namespace stampede {
namespace {

/// The nonzeros and rows that amortize the cost of starting a worker or merging a tier.
constexpr std::size_t kMinTaskWork = 65536;
constexpr std::size_t kMinRowsPerWorker = 64;
constexpr double kMinRowsPerRound = 128;
constexpr std::size_t kMinRoundsPerWorker = 16;
/// With two workers. More workers increase staleness, and merge proportionally sooner.
constexpr double kUpdatesPerMerge = 64;

}  // namespace

MergeSchedule::MergeSchedule(const Objective& objective, const SgdConfig& config, std::size_t barrier_count)
    : objective_(objective) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const std::size_t work =
        (statistics.entry_count + kHogwildRowOverhead * statistics.term_count) * statistics.layout.output_count;
    worker_count = std::clamp<std::size_t>(std::min(work / kMinTaskWork, statistics.term_count / kMinRowsPerWorker), 1,
                                           objective.get_pool().get_worker_count());
    // With replacement, two workers could update the stored derivative of one row concurrently.
    if (config.estimator == GradientEstimator::saga && config.order == Order::random) worker_count = 1;
    const auto term_count = static_cast<double>(statistics.term_count);
    if (!config.uses_replicas) {
        // Reference Hogwild. Only what the SIMD kernels need is replicated, and it is merged after every row range.
        rows_per_round = config.range_length;
        replicated_feature_count = statistics.layout.is_dense ? statistics.layout.feature_count : 0;
        tiers.push_back({.end = statistics.layout.get_prefix_size(replicated_feature_count)});
        return;
    }
    const double contention_factor = std::max(1.0, static_cast<double>(worker_count) / 2);
    const double updates_per_merge = kUpdatesPerMerge / contention_factor;
    const double target_rows =
        std::max(kMinTaskWork / estimate_row_work(statistics, 1), kMinRowsPerRound) / std::pow(contention_factor, 1.25);
    const std::size_t max_rows = statistics.term_count / (kMinRoundsPerWorker * worker_count);
    rows_per_round = round_up(std::min(static_cast<std::size_t>(target_rows), max_rows) + 1, config.range_length);
    const auto rows = static_cast<double>(rows_per_round);
    const double max_interval = std::max(1.0, term_count / rows / static_cast<double>(worker_count * barrier_count));

    // A cache miss on a shared weight costs many merges, but every replica is merged at each barrier.
    const double min_nonzero_count = std::min(contention_factor, 4.0) * static_cast<double>(barrier_count);
    for (int tier = 1; tier == 1 || std::ldexp(term_count, -tier) >= min_nonzero_count; ++tier) {
        const double frequency = std::ldexp(1.0, -tier);
        replicated_feature_count = count_frequent_features(statistics, frequency * term_count);
        const double interval = std::clamp(updates_per_merge / (frequency * rows), 1.0, max_interval);
        tiers.push_back({.end = statistics.layout.get_prefix_size(replicated_feature_count),
                         .merge_interval = static_cast<std::size_t>(std::exp2(std::ceil(std::log2(interval))))});
        tier_feature_ends_.push_back(replicated_feature_count);
    }
}

void MergeSchedule::estimate_curvatures(const double* weights) {
    if (worker_count == 1 || tier_feature_ends_.empty()) return;
    const ProblemStatistics& statistics = objective_.get_statistics();
    const std::vector<double> traces = objective_.estimate_hessian_diagonal_sums(weights, tier_feature_ends_);
    mean_row_curvature_ = 0;
    if (statistics.layout.is_dense) {
        // All features form one tier, whose largest eigenvalue is a fraction of the trace.
        const double fraction = objective_.estimate_batch_curvature(weights, statistics.term_count) /
                                objective_.estimate_term_curvature(weights);
        tiers[0].feature_curvature = 2 * fraction * traces[0];
        return;
    }
    for (std::size_t t = 0; t < tiers.size(); ++t) {
        const std::size_t first = t == 0 ? 0 : tier_feature_ends_[t - 1];
        const std::size_t count = tier_feature_ends_[t] - first;
        tiers[t].feature_curvature = traces[t] / static_cast<double>(std::max<std::size_t>(count, 1));
        tiers[t].mean_row_curvature =
            traces[t] / (count == 0 ? 1 : compute_inverse_frequency(statistics, first + count / 2));
        mean_row_curvature_ += tiers[t].mean_row_curvature;
    }
}

// Between merges a worker removes a fraction p ≈ rows·step·curvature of the error. The weight 1/(1 + (workers − 1)·p)
// interpolates between adding the workers' changes (p = 0) and averaging them (p = 1). All frequent features jointly
// remove the error along the mean row, so each tier is charged four times its contribution to that direction.
double MergeSchedule::compute_aggregation_weight(const FrequencyTier& tier, double step_size) const {
    const double round_step = static_cast<double>(rows_per_round) * step_size;
    const double feature_progress = round_step * static_cast<double>(tier.merge_interval) * tier.feature_curvature;
    const double joint_progress =
        round_step * tier.mean_row_curvature / std::max(1.0, round_step * mean_row_curvature_);
    return 1 / (1 + static_cast<double>(worker_count - 1) * std::min(1.0, feature_progress + 4 * joint_progress));
}

}  // namespace stampede
