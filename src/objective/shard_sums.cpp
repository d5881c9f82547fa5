#include "objective/shard_sums.hpp"

#include <algorithm>
#include <bit>

namespace stampede {
namespace {

/// A shard must have enough work to amortize a task, and the clearing and reduction of its sums.
std::size_t select_shard_count(const ProblemStatistics& statistics, const ThreadPool& pool,
                               bool is_thread_count_invariant) {
    const std::size_t max_by_work =
        (statistics.entry_count + 8 * statistics.term_count) * statistics.layout.output_count >> 15U;
    const std::size_t max_by_size =
        statistics.entry_count / ((is_thread_count_invariant ? 8 : 2) * statistics.layout.feature_count + 1);
    const std::size_t max_count = std::max<std::size_t>(1, std::min(max_by_work, max_by_size));
    return is_thread_count_invariant ? std::min<std::size_t>(std::bit_floor(max_count), 64)
                                     : std::min(max_count, pool.get_worker_count());
}

}  // namespace

ShardSums::ShardSums(const ProblemStatistics& statistics, const ThreadPool& pool, bool is_thread_count_invariant)
    : pool_(pool),
      size_(statistics.layout.size()),
      partial_sums_(select_shard_count(statistics, pool, is_thread_count_invariant) - 1) {}

void ShardSums::reduce(double* total, FunctionRef<void(std::size_t, double*)> accumulate) {
    pool_.for_each(get_shard_count(), [&](std::size_t shard) {
        double* sums = total == nullptr || shard == 0 ? total : partial_sums_[shard - 1].scratch(size_);
        if (sums != nullptr) std::fill_n(sums, size_, 0.0);
        accumulate(shard, sums);
    });
    if (total == nullptr) return;
    pool_.for_each_range(size_, [&](std::size_t begin, std::size_t end) {
        for (const auto& sums : partial_sums_) {
            for (std::size_t index = begin; index < end; ++index) total[index] += sums[index];
        }
    });
}

}  // namespace stampede
