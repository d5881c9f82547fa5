#pragma once

#include <memory>
#include <span>

#include "solvers/optimizer.hpp"
#include "solvers/sgd/sgd_config.hpp"

namespace stampede {

std::unique_ptr<Optimizer> make_gradient_descent(Objective& objective, const SgdConfig& config,
                                                 std::span<const double> start);

}  // namespace stampede
