#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <memory>

#include "losses/dual_helpers.hpp"
#include "losses/loss.hpp"

namespace stampede {

/// The formulas of half the deviance of a target y with mean e^z. Full passes evaluate whole arrays, so that the
/// exponentials and logarithms are vectorized.
template <class Formulas>
concept LogLinkFormulas = requires(const Formulas loss, ScoredRows rows, double* array, double y, double z, double g) {
    loss.evaluate(rows, array, array);
    loss.compute_conjugates(rows, array, array);
    { loss.compute_derivative(y, z) } -> std::same_as<double>;
    { loss.compute_curvature(y, z, g) } -> std::same_as<double>;  // Given g = ℓ′(z).
    // An upper bound on ℓ″ over the scores at which ℓ′ is in the interval.
    { loss.bound_curvature(y, Interval{}) } -> std::same_as<double>;
    { loss.get_dual_domain(y) } -> std::same_as<Interval>;
    { loss.estimate_smoothness(y) } -> std::same_as<double>;  // For the mean target y.
};

/// A regression loss with the log link. Its curvature is unbounded, so each dual step uses a local bound.
template <LogLinkFormulas Formulas>
class LogLinkLoss final : public LossFunction {
public:
    explicit LogLinkLoss(Formulas formulas) : formulas_(formulas) {}

    [[nodiscard]] LossTraits get_traits() const override { return {}; }

    [[nodiscard]] double estimate_smoothness(double mean_target) const override {
        return formulas_.estimate_smoothness(mean_target > 0 ? mean_target : 1);
    }

    [[nodiscard]] double compute_initial_score(double mean_target) const override {
        return std::log(mean_target > 0 ? mean_target : kMeanOfZeroTargets);
    }

    void evaluate(const ScoredRows& rows, double* losses, double* derivatives) const override {
        formulas_.evaluate(rows, losses, derivatives);
    }

    void compute_derivatives(double target, const float* scores, float* derivatives) const override {
        *derivatives = static_cast<float>(formulas_.compute_derivative(target, *scores));
    }

    void compute_curvatures(const ScoredRows& rows, const double* derivatives, double* curvatures) const override {
        for (std::size_t row = 0; row < rows.count; ++row)
            curvatures[row] = formulas_.compute_curvature(rows.targets[row], rows.scores[row], derivatives[row]);
    }

    void compute_conjugates(const ScoredRows& rows, const double* duals, double* conjugates,
                            double* /*scratch*/) const override {
        formulas_.compute_conjugates(rows, duals, conjugates);
    }

    StepOutcome compute_dual_step(double target, const float* scores, const float* duals, StepLimits limits,
                                  float* changes) const override {
        const double dual = *duals;
        const double derivative = formulas_.compute_derivative(target, kFloatSafeScores.clamp(*scores));
        const double curvature =
            formulas_.bound_curvature(target, {std::min(dual, derivative), std::max(dual, derivative)});
        const double unclamped = compute_damped_dual(derivative, dual, limits.subproblem_curvature, curvature);
        *changes = static_cast<float>(formulas_.get_dual_domain(target).clamp(unclamped)) - *duals;
        if (*changes == 0 || !(curvature > 0)) return {};
        // Both estimates treat ℓ* as a quadratic with second derivative 1/curvature.
        const double half_score_distance = (derivative - dual) / (2 * curvature);
        return {static_cast<float>(*changes * half_score_distance),
                static_cast<float>((derivative - dual) * half_score_distance)};
    }

    void project_to_dual_domain(const ScoredRows& rows, double* duals) const override {
        for (std::size_t row = 0; row < rows.count; ++row)
            duals[row] = formulas_.get_dual_domain(rows.targets[row]).clamp(duals[row]);
    }

    void enforce_zero_sum(const ScoredRows& rows, const DerivativeTotals& totals, double* duals) const override {
        scale_to_zero_sum(totals.positive[0], totals.negative[0], rows.count, 1, duals);
    }

private:
    /// If every target is 0 the optimal score is −∞, so the fit starts at the logarithm of this.
    static constexpr double kMeanOfZeroTargets = 1e-12;
    /// The scores for which e^z and e^−z are within the range of float.
    static constexpr Interval kFloatSafeScores{-80, 80};

    Formulas formulas_;
};

template <LogLinkFormulas Formulas>
std::unique_ptr<LossFunction> make_log_link_loss(Formulas formulas) {
    return std::make_unique<LogLinkLoss<Formulas>>(formulas);
}

}  // namespace stampede
