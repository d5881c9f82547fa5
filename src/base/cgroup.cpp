#include "base/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "stampede/option_table.hpp"

namespace stampede {
namespace {

namespace fs = std::filesystem;

/// Appends `mount_point` and each directory from there to `group`. A container may mount an ancestor of its group in
/// place of the hierarchy's root, so leading components of `group` are dropped until the directory exists.
void append_directories(std::vector<fs::path>& directories, const fs::path& mount_point, std::string_view group) {
    for (std::error_code ignored; !group.empty() && !fs::exists(mount_point.string().append(group), ignored);) {
        group.remove_prefix(std::min(group.find('/', 1), group.size()));
    }
    directories.push_back(mount_point);
    for (const auto& component : fs::path(group).relative_path()) directories.push_back(directories.back() / component);
}

/// The directories of this process's groups, and of their ancestors, that may have files of `controller`.
std::vector<fs::path> find_cgroup_directories(const fs::path& root, std::string_view controller) {
    std::vector<fs::path> directories;
    std::ifstream file(root / "proc/self/cgroup");
    // A line is "ID:CONTROLLERS:PATH". The list of controllers is empty for cgroup v2.
    for (std::string id, controllers, group;
         std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
        if (controllers.empty()) {
            append_directories(directories, root / "sys/fs/cgroup", group);
        } else if (std::ranges::contains(split_list(controllers), controller)) {
            append_directories(directories, root / "sys/fs/cgroup" / controller, group);
        }
    }
    return directories;
}

void lower_limit(std::optional<double>& limit, double value) {
    limit = std::min(limit.value_or(value), value);
}

}  // namespace

// "max", −1 and a missing file all mean that there is no limit.

std::optional<double> read_cgroup_cpu_limit(const fs::path& root) {
    std::optional<double> limit;
    for (const auto& directory : find_cgroup_directories(root, "cpu")) {
        double quota = 0;
        double period = 0;
        const bool is_set = std::ifstream(directory / "cpu.max") >> quota >> period ||
                            (std::ifstream(directory / "cpu.cfs_quota_us") >> quota &&
                             std::ifstream(directory / "cpu.cfs_period_us") >> period);
        if (is_set && quota > 0 && period > 0) lower_limit(limit, quota / period);
    }
    return limit;
}

std::optional<double> read_cgroup_memory_limit(const fs::path& root) {
    std::optional<double> limit;
    for (const auto& directory : find_cgroup_directories(root, "memory")) {
        for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
            if (double bytes = 0; std::ifstream(directory / name) >> bytes) lower_limit(limit, bytes);
        }
    }
    return limit;
}

}  // namespace stampede
