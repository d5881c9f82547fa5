#pragma once

#include "objective/objective.hpp"
#include "solvers/solver_loop.hpp"
#include "stampede/options.hpp"
#include "train/memory_budget.hpp"

namespace stampede {

/// The solver that the options name or imply; `automatic` if the choice depends on the data.
Solver select_solver(const TrainOptions& options);

/// The part of `options` that the solvers with gradient steps read.
SgdOptions make_sgd_options(const TrainOptions& options);

/// Selects the solver, its fallbacks and their options, all within `budget`. Throws `UsageError` if a requested solver
/// does not support the objective, and `DataError` if no solver fits the budget.
SolverPlan make_solver_plan(const TrainOptions& options, const Objective& objective, const MemoryBudget& budget);

}  // namespace stampede
