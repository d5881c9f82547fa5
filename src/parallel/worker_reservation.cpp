#include "parallel/worker_reservation.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>

namespace stampede {
namespace {

/// Starts up to `count` concurrent threads with TBB's stack size, ends them, and returns how many started.
std::size_t count_startable_threads(std::size_t count) {
    struct Probe {
        std::latch* exit_latch = nullptr;
        pthread_t handle{};
        pid_t thread_id = 0;
    };
    const auto run_probe = [](void* argument) -> void* {
        auto& probe = *static_cast<Probe*>(argument);
        probe.thread_id = gettid();
        probe.exit_latch->wait();
        return nullptr;
    };
    std::latch exit_latch(1);
    std::vector<Probe> probes(count, {.exit_latch = &exit_latch});
    pthread_attr_t attributes{};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, tbb::global_control::active_value(tbb::global_control::thread_stack_size));
    std::size_t started_count = 0;
    for (Probe& probe : probes) {
        if (pthread_create(&probe.handle, &attributes, run_probe, &probe) != 0) break;
        ++started_count;
    }
    pthread_attr_destroy(&attributes);
    exit_latch.count_down();
    probes.resize(started_count);
    for (const Probe& probe : probes) {
        pthread_join(probe.handle, nullptr);
        // A joined thread counts against the limits until the kernel has released it.
        while (tgkill(getpid(), probe.thread_id, 0) == 0) std::this_thread::yield();
    }
    return started_count;
}

/// TBB's workers are shared by all arenas, and never exit, so each needs to be verified only once.
struct WorkerCounts {
    std::mutex mutex;
    std::size_t reserved = 0;
    std::size_t verified = 0;
    bool has_reached_limit = false;
} worker_counts;

}  // namespace

WorkerReservation::WorkerReservation(std::size_t requested_count) {
    if (requested_count == 0) return;
    auto& [mutex, reserved, verified, has_reached_limit] = worker_counts;
    const std::scoped_lock lock(mutex);
    const auto max_count = static_cast<std::size_t>(tbb::info::default_concurrency() - 1);
    const std::size_t total_count = std::min(reserved + requested_count, max_count);
    if (total_count > verified && !has_reached_limit) {
        const std::size_t started_count = count_startable_threads(total_count - verified);
        has_reached_limit = verified + started_count < total_count;
        // At a limit, half is left for other threads and processes, and for memory if the limit is on address space.
        verified += has_reached_limit ? started_count / 2 : started_count;
    }
    count_ = total_count <= verified ? requested_count : verified - std::min(verified, reserved);
    reserved += count_;
}

WorkerReservation::~WorkerReservation() {
    if (count_ == 0) return;
    const std::scoped_lock lock(worker_counts.mutex);
    worker_counts.reserved -= count_;
}

}  // namespace stampede
