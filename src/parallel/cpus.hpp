#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>

namespace stampede {

/// The CPUs on which a process may run. It is trivially copyable, so ranks can exchange it.
struct CpuAffinity {
    static constexpr std::size_t kMaxCpuCount = 1024;

    std::uint64_t host_name_hash = 0;
    std::bitset<kMaxCpuCount> mask;
};

[[nodiscard]] CpuAffinity get_cpu_affinity();

/// The number of `processes` that can run on some CPU of `affinity`.
[[nodiscard]] std::size_t count_overlapping_processes(const CpuAffinity& affinity,
                                                      std::span<const CpuAffinity> processes);

/// This process's thread count if `mask_process_count` processes divide the CPUs of its affinity mask, and
/// `cgroup_process_count` processes divide its cgroup's quota.
[[nodiscard]] int compute_default_thread_count(std::size_t mask_process_count, std::size_t cgroup_process_count);

}  // namespace stampede
