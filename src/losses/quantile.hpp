#pragma once

#include <array>
#include <span>

#include "losses/loss_descriptor.hpp"
#include "losses/separable_loss.hpp"
#include "losses/squared.hpp"

namespace stampede {

/// The pinball loss ℓ = max(τ·(y − z), (τ − 1)·(y − z)), whose minimizer is the quantile of level τ.
struct QuantileFormulas {
    double level = 0.5;

    static LossTraits get_traits() {
        return {.requires_smoothing = true, .is_differentiable = false, .is_residual_loss = true};
    }
    [[nodiscard]] double compute_value(double y, double z) const { return compute_derivative(y, z) * (z - y); }
    [[nodiscard]] double compute_derivative(double y, double z) const { return z > y ? 1 - level : -level; }
    static double compute_curvature(double /*y*/, double /*z*/, double /*g*/) { return 0; }
    static double compute_conjugate(double y, double g) { return g * y; }
    [[nodiscard]] Interval get_dual_domain(double /*y*/) const { return {-level, 1 - level}; }
    static double maximize_dual(double y, double z, double g, double q) { return g + (z - y) / q; }
    static double compute_initial_score(double mean) { return mean; }
};

inline constexpr std::array kQuantileParameters{LossParameter{.name = "quantile", .setting = &ModelSettings::quantile}};

inline constexpr LossDescriptor kQuantileLoss{
    .loss = Loss::quantile,
    .name = "quantile",
    .parameters = kQuantileParameters,
    .liblinear_solver = kSquaredLoss.liblinear_solver,
    // The loss is linear in the label scale, and the penalty is quadratic in it.
    .compute_l2_factor = [](const LossSettings& /*settings*/, double label_scale) { return 1 / label_scale; },
    .create =
        [](const LossSettings& settings, std::span<const double> /*targets*/) {
            return make_separable_loss(QuantileFormulas{settings.parameters.at(0)}, settings);
        },
};

}  // namespace stampede
