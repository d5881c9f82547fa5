#pragma once

#include <cstddef>

namespace stampede {

/// A claim on worker threads that the system is known to allow. TBB starts its workers lazily, from other workers, and
/// terminates the process if `pthread_create` fails, as it does under `ulimit -u`, `ulimit -v` or `pids.max`.
class WorkerReservation {
public:
    /// Reserves up to `requested_count` workers, not counting the calling thread.
    explicit WorkerReservation(std::size_t requested_count);
    WorkerReservation(const WorkerReservation&) = delete;
    WorkerReservation& operator=(const WorkerReservation&) = delete;
    ~WorkerReservation();

    [[nodiscard]] std::size_t get_count() const { return count_; }

private:
    std::size_t count_ = 0;
};

}  // namespace stampede
