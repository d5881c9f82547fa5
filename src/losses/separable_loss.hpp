#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "kernels/layout.hpp"
#include "losses/dual_helpers.hpp"
#include "losses/loss.hpp"
#include "losses/loss_descriptor.hpp"

namespace stampede {

/// The formulas of a loss of one target y and one score z, with dual variable g.
template <class Formulas>
concept ScalarLoss = requires(const Formulas loss, double y, double z, double g, double q) {
    { loss.get_traits() } -> std::same_as<LossTraits>;
    { loss.compute_value(y, z) } -> std::same_as<double>;
    { loss.compute_derivative(y, z) } -> std::same_as<double>;
    { loss.compute_curvature(y, z, g) } -> std::same_as<double>;  // Given g = ℓ′(z).
    { loss.compute_conjugate(y, g) } -> std::same_as<double>;
    { loss.get_dual_domain(y) } -> std::same_as<Interval>;
    // The h that maximizes h·z − ℓ*(h) − q/2·(h − g)², before it is clamped to the dual domain.
    { loss.maximize_dual(y, z, g, q) } -> std::same_as<double>;
    { loss.compute_initial_score(y) } -> std::same_as<double>;  // For the mean target y.
};

/// A scalar loss applied to each output independently. With several outputs that is one class against the rest.
template <ScalarLoss Formulas>
class SeparableLoss : public LossFunction {
public:
    SeparableLoss(Formulas formulas, std::size_t output_count)
        : formulas_(std::move(formulas)),
          output_count_(output_count),
          row_stride_(WeightLayout{.output_count = output_count}.get_padded_output_count()) {}

    [[nodiscard]] LossTraits get_traits() const override { return traits_; }

    [[nodiscard]] double compute_initial_score(double mean_target) const override {
        return formulas_.compute_initial_score(mean_target);
    }

    void evaluate(const ScoredRows& rows, double* losses, double* derivatives) const override {
        std::fill_n(losses, rows.count, 0.0);
        for_each_score(rows, [&](std::size_t row, std::size_t index, double y) {
            losses[row] += formulas_.compute_value(y, rows.scores[index]);
            derivatives[index] = formulas_.compute_derivative(y, rows.scores[index]);
        });
    }

    void compute_derivatives(double target, const float* scores, float* derivatives) const override {
        for_each_output(target, [&](std::size_t k, double y) {
            derivatives[k] = static_cast<float>(formulas_.compute_derivative(y, scores[k]));
        });
    }

    void compute_curvatures(const ScoredRows& rows, const double* derivatives, double* curvatures) const override {
        for_each_score(rows, [&](std::size_t /*row*/, std::size_t index, double y) {
            curvatures[index] = formulas_.compute_curvature(y, rows.scores[index], derivatives[index]);
        });
    }

    void compute_conjugates(const ScoredRows& rows, const double* duals, double* conjugates,
                            double* /*scratch*/) const override {
        std::fill_n(conjugates, rows.count, 0.0);
        for_each_score(rows, [&](std::size_t row, std::size_t index, double y) {
            conjugates[row] += formulas_.compute_conjugate(y, duals[index]);
        });
    }

    StepOutcome compute_dual_step(double target, const float* scores, const float* duals, StepLimits limits,
                                  float* changes) const override {
        double squared_change = 0;
        double gap = 0;
        for_each_output(target, [&](std::size_t k, double y) {
            const double unclamped = formulas_.maximize_dual(y, scores[k], duals[k], limits.subproblem_curvature);
            changes[k] = static_cast<float>(formulas_.get_dual_domain(y).clamp(unclamped)) - duals[k];
            squared_change += changes[k] * changes[k];
            if (changes[k] != 0) gap += estimate_gap(y, scores[k], duals[k]);
        });
        return {static_cast<float>(squared_change * (limits.subproblem_curvature + conjugate_curvature_) / 2),
                static_cast<float>(gap)};
    }

    void compute_smoothed_derivatives(const ScoredRows& rows, const double* centers, double width, double* derivatives,
                                      double* curvatures) const override {
        for_each_score(rows, [&](std::size_t /*row*/, std::size_t index, double y) {
            const double unclamped = formulas_.maximize_dual(y, rows.scores[index], centers[index], width);
            derivatives[index] = formulas_.get_dual_domain(y).clamp(unclamped);
            curvatures[index] = derivatives[index] == unclamped ? 1 / (width + conjugate_curvature_) : 0;
        });
    }

    void project_to_dual_domain(const ScoredRows& rows, double* duals) const override {
        for_each_score(rows, [&](std::size_t /*row*/, std::size_t index, double y) {
            duals[index] = formulas_.get_dual_domain(y).clamp(duals[index]);
        });
    }

    void enforce_zero_sum(const ScoredRows& rows, const DerivativeTotals& totals, double* duals) const override {
        for (std::size_t k = 0; k < output_count_; ++k)
            scale_to_zero_sum(totals.positive[k], totals.negative[k], rows.count, row_stride_, duals + k);
    }

protected:
    /// The row's term of the duality gap.
    [[nodiscard]] double compute_gap(double y, double z, double g) const {
        return formulas_.compute_value(y, z) + formulas_.compute_conjugate(y, g) - g * z;
    }

private:
    /// Exact for a loss that requires smoothing. Otherwise a quadratic approximation, which needs no logarithm.
    [[nodiscard]] double estimate_gap(double y, double z, double g) const {
        if (traits_.requires_smoothing) return compute_gap(y, z, g);
        return std::pow(formulas_.compute_derivative(y, z) - g, 2) * conjugate_curvature_ / 2;
    }

    /// Calls visit(output, its target).
    template <class Visit>
    void for_each_output(double target, Visit visit) const {
        if (output_count_ == 1) {
            visit(0, target);
            return;
        }
        const auto label = static_cast<std::size_t>(target);
        for (std::size_t k = 0; k < output_count_; ++k) visit(k, k == label ? 1.0 : -1.0);
    }

    /// Calls visit(row, index of the score, its target).
    template <class Visit>
    void for_each_score(const ScoredRows& rows, Visit visit) const {
        if (output_count_ == 1) {
            for (std::size_t row = 0; row < rows.count; ++row) visit(row, row, rows.targets[row]);
            return;
        }
        for (std::size_t row = 0; row < rows.count; ++row) {
            for_each_output(rows.targets[row], [&](std::size_t k, double y) { visit(row, row * row_stride_ + k, y); });
        }
    }

    Formulas formulas_;
    std::size_t output_count_;
    std::size_t row_stride_;
    LossTraits traits_ = formulas_.get_traits();
    double conjugate_curvature_ = traits_.is_differentiable ? 1 / traits_.smoothness : 0;
};

template <ScalarLoss Formulas>
std::unique_ptr<LossFunction> make_separable_loss(Formulas formulas, const LossSettings& settings) {
    return std::make_unique<SeparableLoss<Formulas>>(std::move(formulas), settings.outputs);
}

}  // namespace stampede
