#pragma once

#include <cstddef>
#include <vector>

#include "objective/objective.hpp"

namespace stampede {

/// Dense partial sums that workers accumulate in parallel, reduced in a fixed order.
class ShardSums {
public:
    /// With `is_thread_count_invariant` the number of shards, and so every bit of the result, is the same for any
    /// number of workers.
    ShardSums(const ProblemStatistics& statistics, const ThreadPool& pool, bool is_thread_count_invariant);

    [[nodiscard]] std::size_t get_shard_count() const { return partial_sums_.size() + 1; }

    /// Runs fill(shard, its zeroed sums) for each shard, and writes their sum to `total`, which may be null.
    void reduce(double* total, FunctionRef<void(std::size_t shard, double* sums)> accumulate);

private:
    const ThreadPool& pool_;
    std::size_t size_;
    std::vector<Buffer<double>> partial_sums_;
};

}  // namespace stampede
