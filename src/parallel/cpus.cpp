#include "parallel/cpus.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <string_view>

#include <oneapi/tbb/info.h>
#include <xxhash.h>

#include "base/cgroup.hpp"
#include "stampede/parallel.hpp"

namespace stampede {

CpuAffinity get_cpu_affinity() {
    std::array<char, HOST_NAME_MAX + 1> host_name{};
    gethostname(host_name.data(), HOST_NAME_MAX);
    CpuAffinity affinity{.host_name_hash = XXH3_64bits(host_name.data(), std::string_view(host_name.data()).size()),
                         .mask = {}};
    // The call fails on a host with more than kMaxCpuCount CPUs, where every mask then counts as overlapping.
    cpu_set_t cpus{};
    const bool is_known = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    for (std::size_t cpu = 0; cpu < affinity.mask.size(); ++cpu)
        affinity.mask[cpu] = !is_known || CPU_ISSET(cpu, &cpus);
    return affinity;
}

std::size_t count_overlapping_processes(const CpuAffinity& affinity, std::span<const CpuAffinity> processes) {
    return static_cast<std::size_t>(std::ranges::count_if(processes, [&](const CpuAffinity& other) {
        return other.host_name_hash == affinity.host_name_hash && (other.mask & affinity.mask).any();
    }));
}

int compute_default_thread_count(std::size_t mask_process_count, std::size_t cgroup_process_count) {
    // TBB counts the CPUs of the affinity mask, which a cpuset restricts.
    double cpu_count = tbb::info::default_concurrency() / static_cast<double>(mask_process_count);
    if (const auto quota = read_cgroup_cpu_limit()) {
        cpu_count = std::min(cpu_count, std::ceil(*quota) / static_cast<double>(cgroup_process_count));
    }
    return std::max(1, static_cast<int>(cpu_count));
}

int available_threads() {
    return compute_default_thread_count(1, 1);
}

}  // namespace stampede
