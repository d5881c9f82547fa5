#include "parallel/thread_pool.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#ifdef STAMPEDE_PLAIN_THREADS
#include <future>
#endif

namespace stampede {
namespace {

/// The number of elements for which a simple loop takes longer than waking a thread.
constexpr std::size_t kGrainSize = std::size_t{1} << 14U;

/// A forked child inherits TBB's locks in their current state, but not the threads that would release them.
bool is_forked_child() {
    static const pid_t kParentId = getpid();
    return getpid() != kParentId;
}

/// TBB prints a warning if an arena's concurrency exceeds the CPU count or the application's limit.
std::size_t compute_thread_count(int worker_count) {
    if (worker_count == 1 || is_forked_child()) return 1;
    const auto max_thread_count = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    return std::min(max_thread_count,
                    static_cast<std::size_t>(std::min(worker_count, tbb::info::default_concurrency())));
}

}  // namespace

#ifdef STAMPEDE_PLAIN_THREADS

/// ThreadSanitizer cannot see the synchronization inside a prebuilt libtbb, so its builds start plain threads.
class ThreadPool::Arena {
public:
    explicit Arena(std::size_t thread_count) : thread_count_(thread_count) {}

    void run(std::size_t count, FunctionRef<void(std::size_t)> task) const {
        std::vector<std::future<void>> futures;
        for (std::size_t thread = 0; thread < thread_count_; ++thread) {
            futures.push_back(std::async(std::launch::async, [=, this] {
                for (std::size_t index = thread; index < count; index += thread_count_) task(index);
            }));
        }
        for (auto& future : futures) future.get();
    }

private:
    std::size_t thread_count_;
};

#else

class ThreadPool::Arena {
public:
    explicit Arena(std::size_t thread_count) : arena_(static_cast<int>(thread_count)) {}

    void run(std::size_t count, FunctionRef<void(std::size_t)> task) {
        // A context bound to a cancelled context of the application would skip tasks and report no error.
        tbb::task_group_context context(tbb::task_group_context::isolated);
        arena_.execute([&] { tbb::parallel_for(std::size_t{0}, count, task, tbb::static_partitioner(), context); });
    }

private:
    tbb::task_arena arena_;
};

#endif

ThreadPool::ThreadPool(int worker_count)
    : worker_count_(static_cast<std::size_t>(worker_count)),
      reservation_(compute_thread_count(worker_count) - 1),
      thread_count_(reservation_.get_count() + 1),
      arena_(std::make_unique<Arena>(thread_count_)) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::for_each(std::size_t count, FunctionRef<void(std::size_t)> task) const {
    if (thread_count_ > 1 && count > 1 && !is_forked_child()) return arena_->run(count, task);
    for (std::size_t index = 0; index < count; ++index) task(index);
}

void ThreadPool::for_each_queued(std::size_t count, FunctionRef<void(std::size_t, std::size_t)> task) const {
    std::atomic<std::size_t> next_index = 0;
    for_each(std::min(count, thread_count_), [&](std::size_t thread) {
        try {
            for (std::size_t index = next_index++; index < count; index = next_index++) task(index, thread);
        } catch (...) {
            next_index = count;
            throw;
        }
    });
}

void ThreadPool::for_each_range(std::size_t size, FunctionRef<void(std::size_t, std::size_t)> task) const {
    constexpr std::size_t kBlockSize = 64;  // Elements; at least a cache line for any type.
    const std::size_t range_count = std::clamp<std::size_t>(size / kGrainSize, 1, thread_count_);
    const std::size_t block_count = (size + kBlockSize - 1) / kBlockSize;
    for_each(range_count, [&](std::size_t index) {
        task(block_count * index / range_count * kBlockSize,
             std::min(size, block_count * (index + 1) / range_count * kBlockSize));
    });
}

double ThreadPool::sum(std::size_t size, FunctionRef<double(std::size_t, std::size_t)> task) const {
    if (size <= kGrainSize) return task(0, size);
    std::vector<double> partial_sums((size + kGrainSize - 1) / kGrainSize);
    for_each(partial_sums.size(), [&](std::size_t index) {
        partial_sums[index] = task(index * kGrainSize, std::min(size, (index + 1) * kGrainSize));
    });
    return std::accumulate(partial_sums.begin(), partial_sums.end(), 0.0);
}

}  // namespace stampede
