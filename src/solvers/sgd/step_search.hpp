#pragma once

#include <span>

#include "objective/objective.hpp"
#include "solvers/sgd/sgd_config.hpp"

namespace stampede {

/// The power of two by which to multiply the step size: the one whose updates on a small sample give the lowest
/// objective on a second sample. Bottou, "Stochastic gradient descent tricks", 2012.
double search_step_scale(const Objective& objective, const SgdConfig& config, std::span<const double> start);

}  // namespace stampede
