#include "parallel/cpus.hpp"

#include <algorithm>
#include <vector>

#include <doctest/doctest.h>

#include "stampede/parallel.hpp"

namespace stampede {
namespace {

TEST_CASE("Cpus: processes overlap only if they share a host and a CPU") {
    const std::vector<CpuAffinity> processes{{1, 0b0011}, {1, 0b0011}, {1, 0b1100}, {2, 0b0011}};
    CHECK(count_overlapping_processes(processes[0], processes) == 2);
    CHECK(count_overlapping_processes(processes[2], processes) == 1);
    CHECK(count_overlapping_processes(processes[3], processes) == 1);
}

TEST_CASE("Cpus: overlapping processes divide the affinity mask") {
    const auto cpu_count = static_cast<int>(get_cpu_affinity().mask.count());
    CHECK(compute_default_thread_count(2, 1) == std::clamp(cpu_count / 2, 1, available_threads()));
    CHECK(compute_default_thread_count(CpuAffinity::kMaxCpuCount + 1, 1) == 1);
}

}  // namespace
}  // namespace stampede
