#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "losses/loss.hpp"

/// Formulas that the conjugates and dual steps of several losses have in common.

namespace stampede {

/// x·log x, extended continuously to x = 0.
inline double compute_x_log_x(double x) {
    return x > 0 ? x * std::log(x) : 0;
}

/// The dual domain of a margin loss with target y = ±1: the values −y·α for α in [0, max_alpha].
inline Interval make_margin_domain(double y, double max_alpha) {
    return {std::min(0.0, -y * max_alpha), std::max(0.0, -y * max_alpha)};
}

/// Moves the dual variable g toward `derivative` = ℓ′(z), for the subproblem curvature q. The step cannot pass the
/// maximizer if ℓ″ ≤ `max_curvature` wherever ℓ′ is between the two.
inline double compute_damped_dual(double derivative, double g, double q, double max_curvature) {
    return g + (derivative - g) / (1 + q * max_curvature);
}

/// Scales down the dual variables of the sign with the larger total, for one output. The result is feasible, because
/// the domain of a nonnegative loss's conjugate is convex and contains zero.
inline void scale_to_zero_sum(double positive_total, double negative_total, std::size_t row_count, std::size_t stride,
                              double* duals) {
    const double positive_factor = positive_total > negative_total ? negative_total / positive_total : 1;
    const double negative_factor = negative_total > positive_total ? positive_total / negative_total : 1;
    for (std::size_t index = 0; index < row_count * stride; index += stride)
        duals[index] = positive_factor * std::max(duals[index], 0.0) + negative_factor * std::min(duals[index], 0.0);
}

}  // namespace stampede
