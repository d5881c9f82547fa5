#pragma once

#include "objective/objective.hpp"
#include "stampede/options.hpp"

// The validators throw `UsageError`, naming the alternatives, so that no option is silently ignored.

namespace stampede {

/// False for the perceptron loss, whose minimizer is zero.
bool has_loss_optimum(const TrainOptions& options);

void validate_solver_options(Solver solver, const TrainOptions& options);
void validate_finite_sum_options(Solver solver, const TrainOptions& options);
void validate_distributed_options(Solver solver, const TrainOptions& options);
void validate_objective(Solver solver, const Objective& objective);

}  // namespace stampede
