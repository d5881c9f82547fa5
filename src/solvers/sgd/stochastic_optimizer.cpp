#include "solvers/sgd/stochastic_optimizer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace stampede {

// Checks run at epochs 2ᵏ, once an optimistic gap of 0.02/epochs² would be within `tol`.
bool StochasticOptimizer::should_check_convergence(double tol) const {
    constexpr double kOptimisticInitialGap = 0.02;
    if (!had_nonzero_gradient_ && !objective_.get_penalty().bounds_weights()) return true;
    return std::has_single_bit(epoch_count_) &&
           static_cast<double>(epoch_count_ * epoch_count_) * tol >= kOptimisticInitialGap;
}

// A snapshot reads every weight, so their number is limited to a small fraction of an epoch's work.
std::size_t StochasticOptimizer::get_snapshots_per_epoch() const {
    constexpr std::size_t kMaxSnapshotCount = 32;
    const ProblemStatistics& statistics = objective_.get_statistics();
    const std::size_t nonzeros_per_snapshot = 16 * statistics.layout.feature_count + 1024;
    if (!config_.is_averaged) return 1;
    return std::clamp<std::size_t>(statistics.entry_count / nonzeros_per_snapshot, 1, kMaxSnapshotCount);
}

// Polynomial-decay averaging: Shamir and Zhang, "Stochastic gradient descent for non-smooth optimization", 2013.
template <class Real>
void StochasticOptimizer::record_snapshot(const Real* iterate) {
    const double power = config_.recurrence.averaging_power;
    const double weight = config_.is_averaged ? (power + 1) / (static_cast<double>(++snapshot_count_) + power) : 1;
    const double sum = objective_.get_pool().sum(solution_.size(), [&](std::size_t begin, std::size_t end) {
        double* solution = solution_.data();
        for (std::size_t i = begin; i < end; ++i) solution[i] = (1 - weight) * solution[i] + weight * iterate[i];
        return std::reduce(solution + begin, solution + end);
    });
    is_finite_ = std::isfinite(sum);
}

template void StochasticOptimizer::record_snapshot(const float*);
template void StochasticOptimizer::record_snapshot(const double*);

}  // namespace stampede
