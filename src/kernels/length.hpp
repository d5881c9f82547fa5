#pragma once

#include <cmath>
#include <numeric>

namespace stampede {

/// The Euclidean norm, summed in double.
template <class Range>
double compute_norm(const Range& vector) {
    return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
}

}  // namespace stampede
