#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>

#include "kernels/exponentials.hpp"
#include "losses/dual_helpers.hpp"
#include "losses/loss_descriptor.hpp"
#include "losses/separable_loss.hpp"
#include "losses/softmax.hpp"

namespace stampede {

/// ℓ = log(1 + e^(−y·z)) for y = ±1.
struct LogisticFormulas {
    static constexpr double kMaxCurvature = 0.25;
    /// Beyond this margin the derivative is negligible, and would become a slow subnormal number.
    static constexpr float kMaxMargin = 40;

    static LossTraits get_traits() { return {.smoothness = kMaxCurvature, .has_saturating_derivative = true}; }
    static double compute_value(double y, double z) {
        return std::log1p(std::exp(-std::abs(z))) + std::max(0.0, -y * z);
    }
    /// In float, which is enough for a stochastic step.
    static double compute_derivative(double y, double z) {
        return -y / (1 + std::exp(std::min(static_cast<float>(y * z), kMaxMargin)));
    }
    static double compute_curvature(double /*y*/, double /*z*/, double g) { return std::abs(g) * (1 - std::abs(g)); }
    static double compute_conjugate(double y, double g) { return compute_x_log_x(-y * g) + compute_x_log_x(1 + y * g); }
    static Interval get_dual_domain(double y) { return make_margin_domain(y, 1); }
    static double maximize_dual(double y, double z, double g, double q) {
        return compute_damped_dual(compute_derivative(y, z), g, q, kMaxCurvature);
    }
    static double compute_initial_score(double mean) { return std::log(mean / (1 - mean)); }
};

/// Two classes, with SIMD kernels in place of the scalar formulas.
class BinaryLogisticLoss final : public SeparableLoss<LogisticFormulas> {
public:
    BinaryLogisticLoss() : SeparableLoss({}, 1) {}

    void evaluate(const ScoredRows& rows, double* losses, double* derivatives) const override {
        evaluate_logistic_loss(rows.targets, rows.scores, rows.count, losses, derivatives);
    }

    StepOutcome compute_dual_step(double target, const float* scores, const float* duals, StepLimits limits,
                                  float* changes) const override {
        return compute_logistic_dual_step(static_cast<float>(target), scores[0], duals[0], limits.subproblem_curvature,
                                          changes);
    }

    void compute_conjugates(const ScoredRows& rows, const double* duals, double* conjugates,
                            double* scratch) const override {
        for (std::size_t row = 0; row < rows.count; ++row) {
            scratch[row] = std::abs(duals[row]);
            scratch[rows.count + row] = 1 - std::abs(duals[row]);
        }
        apply_x_log_x(scratch, 2 * rows.count);
        for (std::size_t row = 0; row < rows.count; ++row) conjugates[row] = scratch[row] + scratch[rows.count + row];
    }
};

inline constexpr LossDescriptor kLogisticLoss{
    .loss = Loss::logistic,
    .name = "logistic",
    .is_classification = true,
    .link = Link::logit,
    .liblinear_solver = "L2R_LR",
    .uses_implicit_online_step = false,
    .create = [](const LossSettings& settings, std::span<const double> /*targets*/) -> std::unique_ptr<LossFunction> {
        return settings.outputs > 1 ? make_softmax_loss(settings.outputs) : std::make_unique<BinaryLogisticLoss>();
    },
};

}  // namespace stampede
