#include "parallel/thread_pool.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include <doctest/doctest.h>

namespace stampede {
namespace {

TEST_CASE("ThreadPool: each task and element is visited once") {
    for (const int worker_count : {1, 2, 7}) {
        const ThreadPool pool(worker_count);
        std::vector<int> counts(100001);
        pool.for_each(counts.size(), [&](std::size_t task) { ++counts[task]; });
        pool.for_each_queued(counts.size(), [&](std::size_t task, std::size_t thread) {
            counts[task] += thread < pool.get_thread_count() ? 1 : 0;
        });
        pool.for_each_range(counts.size(), [&](std::size_t begin, std::size_t end) {
            for (std::size_t index = begin; index < end; ++index) ++counts[index];
        });
        CHECK(std::ranges::count(counts, 3) == std::ssize(counts));
    }
}

TEST_CASE("ThreadPool: a sum is bitwise independent of the worker count") {
    const auto sum_harmonic_series = [](int worker_count) {
        return ThreadPool(worker_count).sum(1000000, [](std::size_t begin, std::size_t end) {
            double sum = 0;
            for (std::size_t index = begin; index < end; ++index) sum += 1 / static_cast<double>(index + 1);
            return sum;
        });
    };
    CHECK(sum_harmonic_series(1) == doctest::Approx(14.392726722865));
    CHECK(sum_harmonic_series(2) == sum_harmonic_series(1));
    CHECK(sum_harmonic_series(7) == sum_harmonic_series(1));
}

TEST_CASE("ThreadPool: a forked process runs all workers on one thread") {
    ThreadPool(2).for_each(2, [](std::size_t /*task*/) {});
    const pid_t child = fork();
    if (child == 0) _exit(ThreadPool(2).get_worker_count() == 2 && ThreadPool(2).get_thread_count() == 1 ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
}

TEST_CASE("ThreadPool: a task's exception is rethrown to the caller") {
    const auto fail = [](std::size_t task) {
        if (task == 5) throw std::out_of_range("five");
    };
    CHECK_THROWS_AS(ThreadPool(2).for_each(8, fail), std::out_of_range);
}

}  // namespace
}  // namespace stampede
