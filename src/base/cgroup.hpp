#pragma once

#include <filesystem>
#include <optional>

namespace stampede {

// Each function returns the lowest limit on this process's control group and its ancestors, in cgroup v1 or v2, or
// nothing if there is none. `root` is the directory that contains proc and sys.

/// The CPU bandwidth quota divided by its period: 1.5 for one and a half CPUs.
[[nodiscard]] std::optional<double> read_cgroup_cpu_limit(const std::filesystem::path& root = "/");

/// In bytes. It includes `memory.high`, above which the kernel throttles the process.
[[nodiscard]] std::optional<double> read_cgroup_memory_limit(const std::filesystem::path& root = "/");

}  // namespace stampede
