#pragma once

#include "solvers/full_batch/hessian_approximation.hpp"

namespace stampede {

/// A lower bound on F* under an L2 penalty, for weights that are optimal up to their rounding error. With large, nearly
/// collinear columns, that error alone leaves a gradient too large for ℓ′(X·w) to certify the optimum. The dual point
/// here is ℓ′(X·w) + ℓ″(X·w)·X·d, for the Newton step d, which is too small to add to w.
double refine_lower_bound(LinearObjective& objective, const HessianApproximation& hessian,
                          const SmoothedLoss* smoothing, const double* weights);

}  // namespace stampede
