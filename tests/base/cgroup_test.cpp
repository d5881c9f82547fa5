#include "base/cgroup.hpp"

#include <filesystem>
#include <string>
#include <string_view>

#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

/// A fake /proc and /sys in a temporary directory.
class CgroupFixture : public TempDirectoryFixture {
public:
    void set_membership(std::string_view lines) const {
        std::filesystem::create_directories(temp_directory / "proc/self");
        write(lines, "proc/self/cgroup");
    }

    void set_control_file(const std::string& path, std::string_view value) const {
        std::filesystem::create_directories((temp_directory / "sys/fs/cgroup" / path).parent_path());
        write(value, "sys/fs/cgroup/" + path);
    }
};

TEST_CASE_FIXTURE(CgroupFixture, "Cgroup: absent and unlimited files give no limit") {
    CHECK_FALSE(read_cgroup_memory_limit(temp_directory));
    set_membership("1:cpu:/\n0::/job\n");
    set_control_file("job/memory.max", "max\n");
    set_control_file("job/cpu.max", "max 100000\n");
    set_control_file("cpu/cpu.cfs_quota_us", "-1\n");
    set_control_file("cpu/cpu.cfs_period_us", "100000\n");
    CHECK_FALSE(read_cgroup_memory_limit(temp_directory));
    CHECK_FALSE(read_cgroup_cpu_limit(temp_directory));
}

TEST_CASE_FIXTURE(CgroupFixture, "Cgroup: version 2 takes the lowest limit of the group and its ancestors") {
    set_membership("0::/user/job:1\n");
    set_control_file("other/memory.max", "1\n");
    set_control_file("user/memory.max", "3000\n");
    set_control_file("user/job:1/memory.max", "4000\n");
    CHECK(read_cgroup_memory_limit(temp_directory) == 3000);
    set_control_file("user/job:1/memory.high", "2000\n");
    CHECK(read_cgroup_memory_limit(temp_directory) == 2000);
    set_control_file("user/cpu.max", "400000 100000\n");
    set_control_file("user/job:1/cpu.max", "75000 50000\n");
    CHECK(read_cgroup_cpu_limit(temp_directory) == 1.5);
}

TEST_CASE_FIXTURE(CgroupFixture, "Cgroup: version 1 uses each controller's own group") {
    set_membership("4:memory:/slurm/job\n3:cpuset:/other\n2:cpuacct,cpu:/batch\n0::/\n");
    set_control_file("memory/memory.limit_in_bytes", "9223372036854771712\n");
    set_control_file("memory/slurm/job/memory.limit_in_bytes", "5000\n");
    for (const std::string group : {"batch", "other"}) {
        set_control_file("cpu/" + group + "/cpu.cfs_quota_us", group == "batch" ? "300000\n" : "1000\n");
        set_control_file("cpu/" + group + "/cpu.cfs_period_us", "100000\n");
    }
    CHECK(read_cgroup_memory_limit(temp_directory) == 5000);
    CHECK(read_cgroup_cpu_limit(temp_directory) == 3);
}

TEST_CASE_FIXTURE(CgroupFixture, "Cgroup: a container's group may be mounted as the root") {
    set_control_file("memory/memory.limit_in_bytes", "6000\n");
    set_control_file("memory/service/memory.limit_in_bytes", "5000\n");
    set_membership("4:memory:/docker/id\n");
    CHECK(read_cgroup_memory_limit(temp_directory) == 6000);
    set_membership("4:memory:/docker/id/service\n");
    CHECK(read_cgroup_memory_limit(temp_directory) == 5000);
}

}  // namespace
}  // namespace stampede::testing
