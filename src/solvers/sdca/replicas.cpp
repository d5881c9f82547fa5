#include "solvers/sdca/replicas.hpp"

#include <bit>
#include <cmath>
#include <span>

#include "solvers/feature_frequency.hpp"

namespace stampede {
namespace {

/// Nonzeros per worker and round, enough to amortize the fork and join.
constexpr double kRoundWork = 32768;
/// Network latency calls for longer rounds. Sorted labels call for shorter ones, because the ranks' replicas diverge.
constexpr double kNetworkRoundFactor = 8;
constexpr double kSortedRoundDivisor = 4;
constexpr double kMinRoundCount = 4;
constexpr double kMinDistributedRoundCount = 32;
constexpr double kMaxRoundCount = 16384;
/// Updates of a feature by one worker between merges, which amortize the merge. Doubled for several outputs.
constexpr double kUpdatesPerMerge = 8;
constexpr double kMaxContentionFactor = 4;
/// A feature is frequent if other workers update it this many times per round and per nonzero of a row.
constexpr double kFrequentFeatureThreshold = 3;
/// Bounds on θ in the rare features' σ′ = 1 + θ·(workers − 1).
constexpr double kMinTwoWorkerCoupling = 0.02;
constexpr double kMinCoupling = 0.05;
constexpr double kMaxCoupling = 0.15;
constexpr double kSigmaPrimeGrowthFactor = 1.5;
/// The moving average spans one part in this many of a pass.
constexpr double kAveragingWindowsPerPass = 4;

double get_round_work(const ProblemStatistics& statistics) {
    if (statistics.communicator.is_single_rank()) return kRoundWork;
    return kRoundWork * (statistics.communicator.is_single_host() ? 1 : kNetworkRoundFactor) /
           (statistics.is_sorted_by_target ? kSortedRoundDivisor : 1);
}

}  // namespace

Replicas::Replicas(const LinearObjective& objective, bool uses_safe_sigma)
    : objective_(objective), sums_(objective.get_layout().size()), average_(sums_.size()) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const WeightLayout& layout = statistics.layout;
    const bool is_single_rank = statistics.communicator.is_single_rank();
    const auto term_count = static_cast<double>(statistics.term_count);
    const double row_nonzeros = estimate_row_work(statistics, 1);
    const double vector_count = static_cast<double>(layout.output_count) / static_cast<double>(kOutputLanes);
    const double work = term_count * (layout.is_dense ? kDualRowOverhead + row_nonzeros * vector_count / 2
                                                      : (kDualRowOverhead + row_nonzeros) * std::ceil(vector_count));
    const double local_work = work * (static_cast<double>(statistics.get_local_term_count()) / term_count);
    const auto local_worker_count = std::clamp<std::size_t>(static_cast<std::size_t>(local_work / (2 * kRoundWork)), 1,
                                                            objective.get_pool().get_worker_count());
    global_worker_count_ = statistics.communicator.sum(local_worker_count);
    for (std::size_t worker = 0; global_worker_count_ > 1 && worker < local_worker_count; ++worker)
        replicas_.emplace_back(sums_.size());
    const auto workers = static_cast<double>(global_worker_count_);
    round_count_ = std::bit_floor(static_cast<std::size_t>(
        std::clamp(work / workers / get_round_work(statistics),
                   is_single_rank ? kMinRoundCount : kMinDistributedRoundCount, kMaxRoundCount)));

    const double updates_per_merge = kUpdatesPerMerge * (layout.output_count == 1 ? 1 : 2);
    // Two workers overshoot by at most the error that they correct. More must merge sooner, unless that needs messages.
    const double contention_factor = is_single_rank ? std::clamp(workers - 1, 1.0, kMaxContentionFactor) : 1;
    for (std::size_t merge_count = round_count_; merge_count > 1; merge_count /= 2) {
        const double min_nonzero_count =
            updates_per_merge / contention_factor * workers * static_cast<double>(merge_count);
        tier_ends_.push_back(layout.get_prefix_size(count_frequent_features(statistics, min_nonzero_count)));
    }
    tier_ends_.push_back(layout.get_prefix_size(layout.feature_count));
    // An update is distributed over the row's nonzeros, except weakly regularized ones, which have a large proximal
    // term.
    double effective_nonzeros = row_nonzeros;
    for (const std::size_t j : objective.get_weakly_regularized_features())
        effective_nonzeros -= 1 / compute_inverse_frequency(statistics, j);
    frequent_feature_count_ = count_frequent_features(statistics, kFrequentFeatureThreshold * effective_nonzeros *
                                                                      static_cast<double>(round_count_) * workers /
                                                                      std::max(workers - 1, 1.0));
    const double coupling = std::clamp(updates_per_merge / effective_nonzeros / 6,
                                       workers > 2 ? kMinCoupling : kMinTwoWorkerCoupling, kMaxCoupling);
    rare_sigma_prime_ = 1 + (workers - 1) * (uses_safe_sigma ? 1 : coupling);
}

bool Replicas::increase_sigma_prime() {
    const double previous = rare_sigma_prime_;
    rare_sigma_prime_ = std::min(get_safe_sigma_prime(), kSigmaPrimeGrowthFactor * previous);
    return rare_sigma_prime_ > previous;
}

void Replicas::merge_round(std::size_t round, std::size_t full_merge_count) {
    auto last_tier = static_cast<std::size_t>(std::countr_zero(round + 1));
    if ((round_count_ >> last_tier) <= full_merge_count) last_tier = tier_ends_.size() - 1;
    const std::size_t size = tier_ends_[last_tier];
    const std::size_t frequent_end = objective_.get_layout().get_prefix_size(frequent_feature_count_);
    const double window = static_cast<double>(round_count_) / kAveragingWindowsPerPass;
    if (!objective_.get_communicator().is_single_rank()) {
        objective_.get_pool().for_each_range(size,
                                             [&](std::size_t begin, std::size_t end) { reduce_changes(begin, end); });
        objective_.get_communicator().allreduce_sum({replicas_[0].data(), size});
    }
    objective_.get_pool().for_each_range(size, [&](std::size_t begin, std::size_t end) {
        for (std::size_t tier = 0; tier <= last_tier; ++tier) {
            const std::size_t first = std::max(begin, tier == 0 ? 0 : tier_ends_[tier - 1]);
            const std::size_t last = std::min(end, tier_ends_[tier]);
            const auto averaging_weight = static_cast<float>(std::min(1.0, std::exp2(tier) / window));
            merge_range(first, std::min(last, frequent_end), get_safe_sigma_prime(), averaging_weight);
            merge_range(std::max(first, frequent_end), last, rare_sigma_prime_, averaging_weight);
        }
    });
}

void Replicas::reduce_changes(std::size_t begin, std::size_t end) {
    const float* sums = sums_.data();
    float* change = replicas_[0].data();
    for (std::size_t i = begin; i < end; ++i) change[i] -= sums[i];
    for (const Buffer<float>& replica : std::span(replicas_).subspan(1)) {
        for (std::size_t i = begin; i < end; ++i) change[i] += replica[i] - sums[i];
    }
}

void Replicas::merge_range(std::size_t begin, std::size_t end, double sigma_prime, float averaging_weight) {
    constexpr std::size_t kCacheBlockSize = 1024;
    const auto aggregation_weight = static_cast<float>(1 / sigma_prime);
    float* sums = sums_.data();
    float* average = average_.data();
    for (std::size_t first = begin; first < end; first += kCacheBlockSize) {
        const std::size_t last = std::min(end, first + kCacheBlockSize);
        if (!replicas_.empty()) {
            if (objective_.get_communicator().is_single_rank()) reduce_changes(first, last);
            const float* change = replicas_[0].data();
            for (std::size_t i = first; i < last; ++i) sums[i] += aggregation_weight * change[i];
            for (Buffer<float>& replica : replicas_) std::copy(sums + first, sums + last, &replica[first]);
        }
        for (std::size_t i = first; i < last; ++i) average[i] += averaging_weight * (sums[i] - average[i]);
    }
}

}  // namespace stampede
