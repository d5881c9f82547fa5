#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace stampede {

inline constexpr std::size_t kMaxRowCount = 4'000'000'000;
inline constexpr std::size_t kMaxClassCount = 100'000;
inline constexpr std::size_t kMaxColumnCount = 1'000'000;
/// The total of distinct categories, words and sparse LIBSVM indices.
inline constexpr std::size_t kMaxDictionarySize = 500'000'000;
inline constexpr std::size_t kMaxRowBytes = std::size_t{64} << 20U;
inline constexpr int kMaxHashBits = 30;

/// The resident size of the code, the libraries and the thread stacks, which count against a memory limit.
inline constexpr std::size_t kProgramBytes = std::size_t{16} << 20U;

/// An allocation below this size is not checked against the system's limits, which cost system calls to read.
inline constexpr std::size_t kMinCheckedBytes = std::size_t{16} << 20U;

/// This process's memory limit in bytes, given `ulimit`, if `process_count` processes divide the host and the cgroup.
std::uint64_t get_memory_limit(std::size_t process_count = 1);

/// The bytes of `memory` that resident rows may use. The rest is for the solver's per-row and per-feature state.
constexpr std::uint64_t get_row_memory_limit(std::uint64_t memory) {
    return memory / 2;
}

/// `threads`, or by default `available_threads()`. Throws `UsageError` if `threads` is below 1.
int resolve_thread_count(std::optional<int> threads);

}  // namespace stampede
