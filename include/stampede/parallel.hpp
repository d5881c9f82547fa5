#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <variant>

#include "stampede/error.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// The number of CPUs that this process may use, given its affinity mask and its cgroup's quota.
int available_threads();

/// A communicator for the processes (ranks) of a distributed fit. Every rank makes the same calls in the same order,
/// from the thread that called the library. Implement it to use a transport other than MPI.
class Cluster {
public:
    using Numbers = std::variant<std::span<float>, std::span<double>, std::span<std::uint32_t>>;

    virtual ~Cluster() = default;

    [[nodiscard]] virtual std::size_t rank() const = 0;
    [[nodiscard]] virtual std::size_t size() const = 0;
    /// The number of ranks on this host, including this one. By default they divide its CPUs and memory.
    [[nodiscard]] virtual std::size_t neighbours() const = 0;

    /// Allreduce: replaces each number with its sum over the ranks. The result must be bitwise identical on all ranks.
    virtual void add(Numbers numbers) = 0;
    /// Overwrites `bytes` on every rank with those of rank `root`.
    virtual void broadcast(std::span<char> bytes, std::size_t root) = 0;
};

/// Returns the ranks that an MPI launcher (mpirun, srun, prterun) started, or null for a single process. MPI is loaded
/// only under a launcher, and is finalized with the last copy of the pointer. Throws `UsageError` if the launcher
/// started several ranks and they cannot connect, as in a build without MPI.
std::shared_ptr<Cluster> join_mpi_job();

/// Another rank failed; that rank's exception has the cause.
class OtherRankFailed : public Error {
public:
    using Error::Error;
};

/// Runs `job` with collective error propagation, so that no rank waits for one that has failed. If `job` throws on some
/// ranks, the lowest of them rethrows, and all other ranks throw `OtherRankFailed`.
void run_together(Cluster& cluster, const std::function<void()>& job);

}  // namespace stampede
#pragma GCC visibility pop
