#pragma once

#include <algorithm>
#include <span>

#include "losses/dual_helpers.hpp"
#include "losses/loss_descriptor.hpp"
#include "losses/separable_loss.hpp"

namespace stampede {

/// ℓ = max(0, margin − y·z) for y = ±1.
struct HingeFormulas {
    double margin = 1;

    static LossTraits get_traits() { return {.requires_smoothing = true, .is_differentiable = false}; }
    [[nodiscard]] double compute_value(double y, double z) const { return std::max(0.0, margin - y * z); }
    /// The subgradient at y·z = margin is −y, because with 0 the perceptron would never leave w = 0.
    [[nodiscard]] double compute_derivative(double y, double z) const { return y * z <= margin ? -y : 0; }
    static double compute_curvature(double /*y*/, double /*z*/, double /*g*/) { return 0; }
    [[nodiscard]] double compute_conjugate(double y, double g) const { return margin * y * g; }
    static Interval get_dual_domain(double y) { return make_margin_domain(y, 1); }
    [[nodiscard]] double maximize_dual(double y, double z, double g, double q) const {
        return g + (z - margin * y) / q;
    }
    [[nodiscard]] double compute_initial_score(double mean) const { return margin * (2 * mean - 1); }
};

inline constexpr LossDescriptor kHingeLoss{
    .loss = Loss::hinge,
    .name = "hinge",
    .is_classification = true,
    .liblinear_solver = "L2R_L1LOSS_SVC_DUAL",
    .create = [](const LossSettings& settings,
                 std::span<const double> /*targets*/) { return make_separable_loss(HingeFormulas{}, settings); },
};

}  // namespace stampede
