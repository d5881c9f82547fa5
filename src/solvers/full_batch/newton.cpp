// Subsampled Newton's method, for min F(w) = f(w) + l1·‖w‖₁ with few weights or few rows:
//
//     d = argmin ∇f(w)·d + ½·dᵀHd + l1·‖w + d‖₁,    w ← w + t·d.
//
// H is the Hessian of f on a sample of the rows. It is reused, with BFGS corrections, until a step shows that it is
// inaccurate. Lee, Sun and Saunders, "Proximal Newton-type methods for minimizing composite functions", 2014.

#include <algorithm>
#include <cmath>
#include <vector>

#include "solvers/full_batch/line_search_optimizer.hpp"
#include "solvers/full_batch/secant_line_search.hpp"

namespace stampede {
namespace {

/// A step size below the first increases the damping; one below the second recomputes H from a larger sample.
constexpr double kMinUndampedStepSize = 0.3;
constexpr double kMinTrustedStepSize = 0.5;
constexpr double kMinIncreasedDamping = 1e-8;
/// H is stale if F decreases by more than this multiple of the prediction.
constexpr double kMaxDecreaseRatio = 1.2;
/// H is also stale if the predicted decrease contracts by less than this per iteration.
constexpr double kMaxContractionRate = 0.05;
constexpr std::size_t kMaxRefreshesPerSampleSize = 4;
constexpr std::size_t kMaxStalledIterations = 6;
constexpr int kMaxLineSearchSteps = 30;
/// Ill-conditioned scores give F up to this relative rounding error, so derivatives alone judge a refinement step.
constexpr double kRefinementResolution = 1e-6;

class NewtonOptimizer final : public LineSearchOptimizer {
public:
    NewtonOptimizer(LinearObjective& objective, const QuasiNewtonOptions& options, std::span<const double> start)
        : LineSearchOptimizer(objective, options, start, make_hessian(objective, false)) {
        update_direction();
    }

    void run_epoch() override {
        const double previous_value = value_;
        const double prediction = predicted_decrease_;
        const double step_size = search_line();
        record_step(step_size);
        recent_decreases_ = {previous_value - value_};
        // The Hessian is then exact, so a BFGS correction would add only rounding error.
        if (uses_iterative_refinement()) history_.clear();
        damping_ = step_size < kMinUndampedStepSize
                       ? std::max(damping_ * kDampingFactor, kMinIncreasedDamping / objective_.get_residual_scale())
                       : std::max(damping_ / kDampingFactor, kMinDamping);
        refresh_.was_step_short = step_size < kMinTrustedStepSize;
        refresh_.is_stale = refresh_.was_step_short || previous_value - value_ > kMaxDecreaseRatio * prediction;
        update_direction();
        if (!refresh_.is_current && predicted_decrease_ > kMaxContractionRate * prediction) {
            refresh_.is_stale = true;
            update_direction();
        }
        finish_iteration(previous_value);
        // A sample can miss the few rows that have curvature, so only iterations with the full Hessian count.
        if (hessian_->is_sampled()) stalled_iteration_count_ = 0;
    }

    [[nodiscard]] bool is_stalled() const override { return stalled_iteration_count_ >= kMaxStalledIterations; }

private:
    /// Least squares without a certificate: a large step with the full Hessian is followed by another, which removes
    /// its rounding error.
    [[nodiscard]] bool uses_iterative_refinement() const {
        const LossTraits& traits = objective_.get_statistics().traits;
        return traits.is_residual_loss && !traits.requires_smoothing && !objective_.has_dual_bound() &&
               !hessian_->is_sampled();
    }

    [[nodiscard]] double estimate_suboptimality() const override {
        return predicted_decrease_ +
               (uses_iterative_refinement() && !recent_decreases_.empty() ? recent_decreases_.back() : 0);
    }

    void update_direction() override {
        refresh_.is_current = std::exchange(refresh_.is_stale, false);
        if (refresh_.is_current) {
            refresh_hessian(refresh_.was_step_short || ++refresh_.refresh_count > kMaxRefreshesPerSampleSize);
            history_.clear();
        }
        compute_direction(false);
    }

    /// One-sided directional derivatives of F at `iterate`, for each of `group_count` groups of outputs.
    [[nodiscard]] std::vector<double> compute_directional_derivatives(const Iterate& iterate, std::size_t group_count,
                                                                      bool is_forward) const {
        const WeightLayout& layout = objective_.get_layout();
        const Penalty& penalty = objective_.get_penalty();
        std::vector<double> derivatives(group_count);
        for (std::size_t k = 0; k < layout.output_count; ++k)
            derivatives[k % group_count] += iterate.gradient[k] * direction_[k];
        layout.for_each_weight(0, layout.feature_count, [&](std::size_t j, std::size_t k, std::size_t index) {
            const double w = iterate.weights[index];
            const double sign = w != 0 ? w : direction_[index] * (is_forward ? 1 : -1);
            derivatives[k % group_count] +=
                (iterate.gradient[index] + penalty.get_l2(j) * w + std::copysign(penalty.get_l1(j), sign)) *
                direction_[index];
        });
        return derivatives;
    }

    /// Outputs that the loss does not couple get separate step sizes. Returns their mean, or 0 on failure.
    double search_line() {
        const WeightLayout& layout = objective_.get_layout();
        const std::size_t group_count = objective_.get_statistics().traits.couples_outputs ? 1 : layout.output_count;
        // Below this magnitude, the derivative is the rounding error of an output that is already optimal.
        const double min_derivative = std::max(1e-9 * predicted_decrease_, 1e-30 * std::abs(value_));
        const double resolution = uses_iterative_refinement() ? kRefinementResolution : kObjectiveResolution;
        std::vector<SecantLineSearch> searches;
        for (const double derivative : compute_directional_derivatives(current_, group_count, true))
            searches.emplace_back(derivative < -min_derivative ? derivative : 0);
        for (int attempt = 0; attempt <= kMaxLineSearchSteps; ++attempt) {
            const auto write_trial = [&](std::size_t /*feature*/, std::size_t k, std::size_t index) {
                trial_.weights[index] =
                    current_.weights[index] + searches[k % group_count].get_step_size() * direction_[index];
            };
            for (std::size_t k = 0; k < layout.output_count; ++k) write_trial(0, k, k);
            layout.for_each_weight(0, layout.feature_count, write_trial);
            const double trial_value = evaluate_trial();
            const bool has_decreased = trial_value <= value_ + resolution * std::abs(value_);
            const std::vector<double> derivatives = compute_directional_derivatives(trial_, group_count, false);
            double step_size_sum = 0;
            for (std::size_t group = 0; group < group_count; ++group) {
                if (attempt < kMaxLineSearchSteps) searches[group].record_derivative(derivatives[group], has_decreased);
                step_size_sum += searches[group].get_step_size();
            }
            if (std::ranges::all_of(searches, &SecantLineSearch::is_done)) {
                if (!has_decreased) break;
                accept_trial(trial_value);
                return step_size_sum / static_cast<double>(group_count);
            }
            for (SecantLineSearch& search : searches) {
                if (attempt + 1 == kMaxLineSearchSteps && !search.is_done()) search.accept_lower_endpoint();
            }
        }
        return 0;
    }
};

}  // namespace

std::unique_ptr<Optimizer> make_newton(Objective& objective, const QuasiNewtonOptions& options,
                                       const StartPoint& start) {
    return std::make_unique<NewtonOptimizer>(*objective.get_linear_access(), options, start.weights);
}

}  // namespace stampede
