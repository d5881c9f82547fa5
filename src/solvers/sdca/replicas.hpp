#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/buffer.hpp"
#include "base/state_archive.hpp"
#include "objective/linear_objective.hpp"

namespace stampede {

/// One replica of SDCA's sums u per worker, merged synchronously, so that results are reproducible and no update is
/// lost.
///
/// A pass is divided into synchronization rounds. The most frequent features merge every round, the next tier every
/// second round, and so on. Workers that correct the same error would overshoot, so each sees its own changes
/// multiplied by σ′, and 1/σ′ of them is merged (CoCoA+: Ma, Smith, Jaggi, Jordan, Richtárik and Takáč, 2015). The safe
/// value, σ′ = worker count, would cancel the speedup, so it applies only to frequent features, which one round can
/// fit.
class Replicas {
public:
    /// `uses_safe_sigma` gives every feature the safe σ′.
    Replicas(const LinearObjective& objective, bool uses_safe_sigma);

    [[nodiscard]] std::size_t get_worker_count() const { return replicas_.empty() ? 1 : replicas_.size(); }
    /// Over all ranks.
    [[nodiscard]] std::size_t get_global_worker_count() const { return global_worker_count_; }
    [[nodiscard]] std::size_t get_round_count() const { return round_count_; }
    [[nodiscard]] std::size_t get_frequent_feature_count() const { return frequent_feature_count_; }
    [[nodiscard]] double get_safe_sigma_prime() const { return static_cast<double>(global_worker_count_); }
    [[nodiscard]] double get_sigma_prime(std::size_t feature) const {
        return feature < frequent_feature_count_ ? get_safe_sigma_prime() : rare_sigma_prime_;
    }

    /// Increases σ′ of the rare features, between passes. Returns false if it already has the safe value.
    bool increase_sigma_prime();

    [[nodiscard]] float* get_replica(std::size_t worker) {
        return replicas_.empty() ? sums_.data() : replicas_[worker].data();
    }

    /// Merges the tiers that are due after the zero-based `round`, and all tiers at least `full_merge_count` times a
    /// pass.
    void merge_round(std::size_t round, std::size_t full_merge_count);

    [[nodiscard]] float get_sum(std::size_t index) const { return sums_[index]; }
    /// An exponential moving average over the last part of a pass, which has far less variance than the sum.
    [[nodiscard]] float get_average(std::size_t index) const { return average_[index]; }
    void reset_average(std::size_t index) { average_[index] = sums_[index]; }

    /// The element must have no unmerged changes.
    void set_sum(std::size_t index, float value) {
        sums_[index] = value;
        for (Buffer<float>& replica : replicas_) replica[index] = value;
    }

    /// Valid between passes, when every replica equals the sums.
    void serialize(StateArchive& archive) {
        archive(rare_sigma_prime_, sums_, average_);
        for (Buffer<float>& replica : replicas_) std::ranges::copy(sums_, replica.begin());
    }

private:
    /// Writes the sum of all replicas' changes to the first replica.
    void reduce_changes(std::size_t begin, std::size_t end);
    void merge_range(std::size_t begin, std::size_t end, double sigma_prime, float averaging_weight);

    const Objective& objective_;
    std::size_t global_worker_count_ = 1;
    std::size_t round_count_ = 1;
    std::vector<std::size_t> tier_ends_;  ///< Of the elements that merge every 1, 2, 4, … rounds.
    std::size_t frequent_feature_count_ = 0;
    double rare_sigma_prime_ = 1;
    Buffer<float> sums_;
    Buffer<float> average_;
    std::vector<Buffer<float>> replicas_;
};

}  // namespace stampede
