#pragma once

#include <memory>

#include "kernels/compact.hpp"
#include "objective/linear_objective.hpp"
#include "solvers/sgd/sgd_config.hpp"
#include "solvers/sgd/stepper.hpp"

namespace stampede {

/// True for vanilla SGD on sparse rows with one output and a uniform L2 penalty. That penalty multiplies all weights by
/// the same factor, so w = s·v with a scalar s (Bottou, "Stochastic gradient descent tricks", 2012). An update is then
/// two loops over the row, at under half the cost of `TermStepper`.
bool supports_scaled_stepper(const Objective& objective, const SgdConfig& config);

std::unique_ptr<Stepper> make_scaled_stepper(const LinearObjective& objective, const SgdConfig& config,
                                             SplitVector weights);

}  // namespace stampede
