#pragma once

#include <cstdint>
#include <limits>
#include <memory>

#include "solvers/optimizer.hpp"
#include "stampede/enumerations.hpp"

namespace stampede {

/// Dual variables, which stay feasible when the penalty changes, and the objective value that they were computed for.
struct DualWarmStart {
    Buffer<float> dual_variables;
    double objective = 0;
};

struct SdcaOptions {
    std::uint64_t seed = 0;
    Order order = Order::shuffle;
    /// A stagnation check fails if the gap exceeds this fraction of the gap at the previous one.
    double max_gap_ratio = 1;
    double max_pass_count = std::numeric_limits<double>::infinity();
    DualWarmStart* warm_start = nullptr;  ///< If set, supplies the initial dual variables and receives the final ones.
};

/// Requires a linear model with a dual bound.
std::unique_ptr<Optimizer> make_sdca(Objective& objective, const SdcaOptions& options, const StartPoint& start);

}  // namespace stampede
