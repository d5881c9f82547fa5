#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "losses/loss_descriptor.hpp"
#include "losses/separable_loss.hpp"
#include "losses/squared.hpp"

namespace stampede {

/// ℓ = r²/2 for a residual r = z − y with |r| ≤ δ, and δ·(|r| − δ/2) otherwise. Its conjugate is that of the squared
/// loss, restricted to [−δ, δ].
struct HuberFormulas {
    double delta = 1;

    [[nodiscard]] LossTraits get_traits() const {
        return {.derivative_scale = delta, .requires_smoothing = true, .is_residual_loss = true};
    }
    [[nodiscard]] double compute_value(double y, double z) const {
        const double derivative = compute_derivative(y, z);
        return derivative * (z - y - derivative / 2);
    }
    [[nodiscard]] double compute_derivative(double y, double z) const { return get_dual_domain(y).clamp(z - y); }
    [[nodiscard]] double compute_curvature(double y, double z, double /*g*/) const {
        return std::abs(z - y) <= delta ? 1 : 0;
    }
    static double compute_conjugate(double y, double g) { return SquaredFormulas::compute_conjugate(y, g); }
    [[nodiscard]] Interval get_dual_domain(double /*y*/) const { return {-delta, delta}; }
    static double maximize_dual(double y, double z, double g, double q) {
        return SquaredFormulas::maximize_dual(y, z, g, q);
    }
    static double compute_initial_score(double mean) { return mean; }
};

inline constexpr std::array kHuberParameters{
    LossParameter{.name = "huber_delta", .setting = &ModelSettings::huber_delta, .has_label_units = true}};

inline constexpr LossDescriptor kHuberLoss{
    .loss = Loss::huber,
    .name = "huber",
    .parameters = kHuberParameters,
    .liblinear_solver = kSquaredLoss.liblinear_solver,
    // The ratio of ℓ′ to the squared loss's derivative, at a residual of one label scale.
    .compute_l2_factor = [](const LossSettings& settings,
                            double label_scale) { return std::min(settings.parameters.at(0) / label_scale, 1.0); },
    .create =
        [](const LossSettings& settings, std::span<const double> /*targets*/) {
            return make_separable_loss(HuberFormulas{settings.parameters.at(0)}, settings);
        },
};

}  // namespace stampede
