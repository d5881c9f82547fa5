#pragma once

#include "support/problem.hpp"

namespace stampede::testing {

/// The objective at the solution of a solver that shares no code with the library. It is an upper bound on F*.
double compute_reference_optimum(const Problem& problem);

}  // namespace stampede::testing
