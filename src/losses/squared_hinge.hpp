#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "losses/dual_helpers.hpp"
#include "losses/loss_descriptor.hpp"
#include "losses/separable_loss.hpp"

namespace stampede {

/// ℓ = max(0, 1 − y·z)² for y = ±1.
struct SquaredHingeFormulas {
    static LossTraits get_traits() { return {.smoothness = 2}; }
    static double compute_value(double y, double z) { return std::pow(std::max(0.0, 1 - y * z), 2); }
    static double compute_derivative(double y, double z) { return -2 * y * std::max(0.0, 1 - y * z); }
    static double compute_curvature(double y, double z, double /*g*/) { return y * z < 1 ? 2 : 0; }
    static double compute_conjugate(double y, double g) { return y * g + g * g / 4; }
    static Interval get_dual_domain(double y) { return make_margin_domain(y, std::numeric_limits<double>::infinity()); }
    static double maximize_dual(double y, double z, double g, double q) { return (z - y + q * g) / (0.5 + q); }
    static double compute_initial_score(double mean) { return 2 * mean - 1; }
};

inline constexpr LossDescriptor kSquaredHingeLoss{
    .loss = Loss::squared_hinge,
    .name = "squared-hinge",
    .is_classification = true,
    .liblinear_solver = "L2R_L2LOSS_SVC",
    .create = [](const LossSettings& settings,
                 std::span<const double> /*targets*/) { return make_separable_loss(SquaredHingeFormulas{}, settings); },
};

}  // namespace stampede
