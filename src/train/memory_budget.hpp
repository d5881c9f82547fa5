#pragma once

#include <cstddef>
#include <limits>

#include "data/samples.hpp"
#include "kernels/layout.hpp"
#include "stampede/options.hpp"

namespace stampede {

/// Compares the estimated peak memory of a fit, including the program and the rows, with the memory limit. Without this
/// check the system would grant the allocations, and kill the process when they are used.
class MemoryBudget {
public:
    /// No limit.
    MemoryBudget() = default;
    MemoryBudget(const Samples& samples, const WeightLayout& layout, const TrainOptions& options, int thread_count,
                 std::size_t concurrent_fit_count);

    /// Whether `solver`, with `extra_bytes` beyond its `MemoryCost`, fits on every rank. All ranks must call it.
    [[nodiscard]] bool allows_solver(Solver solver, double extra_bytes = 0) const;

    /// Throws `DataError`, with both sizes, if it does not fit on this rank.
    void require_memory(Solver solver, double extra_bytes = 0) const;

private:
    [[nodiscard]] double estimate_weight_bytes(Solver solver) const;
    [[nodiscard]] double estimate_peak_bytes(Solver solver, double extra_bytes) const;

    Communicator communicator_;
    WeightLayout layout_;
    std::size_t row_count_ = 0;
    int thread_count_ = 1;
    double rule_state_count_ = 0;
    double copy_count_ = 1;  ///< Of the solver's state, for concurrent fits and checkpoints.
    double fixed_bytes_ = 0;
    double limit_ = std::numeric_limits<double>::infinity();
};

}  // namespace stampede
