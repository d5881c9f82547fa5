#pragma once

#include <span>

#include "losses/loss_descriptor.hpp"
#include "losses/separable_loss.hpp"

namespace stampede {

/// ℓ = (z − y)²/2.
struct SquaredFormulas {
    static LossTraits get_traits() { return {.is_residual_loss = true}; }
    static double compute_value(double y, double z) { return (z - y) * ((z - y) / 2); }
    static double compute_derivative(double y, double z) { return z - y; }
    static double compute_curvature(double /*y*/, double /*z*/, double /*g*/) { return 1; }
    static double compute_conjugate(double y, double g) { return g * (y + g / 2); }
    static Interval get_dual_domain(double /*y*/) { return {}; }
    static double maximize_dual(double y, double z, double g, double q) { return (z - y + q * g) / (1 + q); }
    static double compute_initial_score(double mean) { return mean; }
};

inline constexpr LossDescriptor kSquaredLoss{
    .loss = Loss::squared,
    .name = "squared",
    .liblinear_solver = "L2R_L2LOSS_SVR",
    .create = [](const LossSettings& settings,
                 std::span<const double> /*targets*/) { return make_separable_loss(SquaredFormulas{}, settings); },
};

}  // namespace stampede
