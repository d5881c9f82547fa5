#include "data/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/cgroup.hpp"
#include "stampede/option_table.hpp"
#include "stampede/parallel.hpp"

namespace stampede {

std::uint64_t get_memory_limit(std::size_t process_count) {
    const double physical_bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
    auto bytes =
        static_cast<std::uint64_t>(std::min(physical_bytes, read_cgroup_memory_limit().value_or(physical_bytes)));
    bytes /= process_count;
    for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
        rlimit limit{};
        if (getrlimit(resource, &limit) == 0) bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
    }
    return bytes;
}

int resolve_thread_count(std::optional<int> threads) {
    if (!threads) return available_threads();
    check_range("threads", *threads, at_least(1));
    return *threads;
}

}  // namespace stampede
