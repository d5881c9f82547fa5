#pragma once

#include <optional>

#include "objective/linear_objective.hpp"

namespace stampede {

/// Feature j contributes (mean g·xⱼ + l2ⱼ·wⱼ)²/(2·l2ⱼ) to the duality gap, which for a weakly regularized feature stays
/// large long after the weights have converged. This makes the smallest change to the dual variables g of a sample of
/// rows that cancels those terms and preserves Σg. `write_duals(chunk)` writes the current g. If `is_thorough`, the
/// sample is 16 times as large.
///
/// Updates `sums`, the mean g·x, and returns the change in −mean ℓ*; `nullopt` if the new point is infeasible.
std::optional<double> repair_dual_point(const LinearObjective& objective, const double* weights, bool is_thorough,
                                        FunctionRef<void(const Chunk&)> write_duals, double* sums);

}  // namespace stampede
