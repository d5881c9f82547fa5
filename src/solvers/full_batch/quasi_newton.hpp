#pragma once

#include <cstddef>
#include <limits>
#include <memory>

#include "solvers/optimizer.hpp"

namespace stampede {

struct QuasiNewtonOptions {
    double tol = 0;                ///< Determines how far the smoothing of a nonsmooth loss is reduced.
    std::size_t history_size = 0;  ///< Maximum number of curvature pairs.
    /// L-BFGS only: the iteration count at which it is stalled, and whether memory allows more than a diagonal.
    std::size_t max_iterations = std::numeric_limits<std::size_t>::max();
    bool allows_factorized_preconditioner = true;
};

/// Requires a linear model.
std::unique_ptr<Optimizer> make_newton(Objective& objective, const QuasiNewtonOptions& options,
                                       const StartPoint& start);

std::unique_ptr<Optimizer> make_lbfgs(Objective& objective, const QuasiNewtonOptions& options, const StartPoint& start);

}  // namespace stampede
