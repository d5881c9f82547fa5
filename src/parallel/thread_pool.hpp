#pragma once

#include <cstddef>
#include <memory>

#include "base/function_ref.hpp"
#include "parallel/worker_reservation.hpp"

namespace stampede {

/// The threads of one job, in a dedicated TBB arena. Tasks may run in any order or serially, so no task may wait for
/// another. The first exception that a task throws is rethrown to the caller.
class ThreadPool {
public:
    explicit ThreadPool(int worker_count);
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    ~ThreadPool();

    /// The requested number of logical workers. Results may depend on it.
    [[nodiscard]] std::size_t get_worker_count() const { return worker_count_; }

    /// The number of threads that run concurrently. Results must not depend on it.
    [[nodiscard]] std::size_t get_thread_count() const { return thread_count_; }

    /// Runs task(0) to task(count − 1), statically partitioned among the threads for cache affinity.
    void for_each(std::size_t count, FunctionRef<void(std::size_t task)> task) const;

    /// Runs tasks of uneven cost, starting them in order. Concurrent tasks get distinct values of `thread`, all below
    /// `get_thread_count()`.
    void for_each_queued(std::size_t count, FunctionRef<void(std::size_t task, std::size_t thread)> task) const;

    /// Splits [0, size) at cache-line boundaries into one range per thread. A small `size` runs on the calling thread.
    void for_each_range(std::size_t size, FunctionRef<void(std::size_t begin, std::size_t end)> task) const;

    /// Sums task(begin, end), in order, over ranges that depend only on `size`, so the thread count does not affect it.
    [[nodiscard]] double sum(std::size_t size, FunctionRef<double(std::size_t begin, std::size_t end)> task) const;

private:
    class Arena;
    std::size_t worker_count_;
    WorkerReservation reservation_;
    std::size_t thread_count_;
    std::unique_ptr<Arena> arena_;
};

}  // namespace stampede
