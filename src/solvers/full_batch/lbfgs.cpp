// Preconditioned L-BFGS, for min F(w) = f(w) + l1·‖w‖₁. With s the step, y the change in ∇f and ρ = 1/(s·y):
//
//     w ← w − t·B⁻¹·g,    B⁻¹ ← (I − ρ·s·yᵀ)·B⁻¹·(I − ρ·y·sᵀ) + ρ·s·sᵀ,
//
// applied over the last few pairs, starting from the preconditioner. Nocedal, "Updating quasi-Newton matrices with
// limited storage", 1980. Under an L1 penalty or a sign constraint, g is the minimum-norm subgradient and steps stay in
// one orthant: Andrew and Gao, "Scalable training of L1-regularized log-linear models", 2007.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solvers/full_batch/line_search_optimizer.hpp"

namespace stampede {
namespace {

/// Cost limit of the preconditioner, in passes over the data. After another solver has stalled, the problem is known to
/// be ill-conditioned.
constexpr double kMaxPreconditionerPasses = 30;
constexpr double kMaxFallbackPreconditionerPasses = 1000;
constexpr std::size_t kDecreaseWindow = 10;
constexpr std::size_t kMaxStalledIterations = 30;
constexpr int kMaxLineSearchSteps = 40;
constexpr double kArmijoConstant = 1e-4;
constexpr double kMinBacktrackingFactor = 0.05;
constexpr double kMaxBacktrackingFactor = 0.5;

class LbfgsOptimizer final : public LineSearchOptimizer {
public:
    LbfgsOptimizer(Objective& objective, const QuasiNewtonOptions& options, std::span<const double> start,
                   std::unique_ptr<HessianApproximation> preconditioner)
        : LineSearchOptimizer(objective, options, start, std::move(preconditioner)),
          max_iterations_(options.max_iterations) {
        update_direction();
    }

    void run_epoch() override {
        const double previous_value = value_;
        record_step(search_line());
        damping_ = std::max(damping_ / kDampingFactor, kMinDamping);
        recent_decreases_.push_back(previous_value - value_);
        if (recent_decreases_.size() > kDecreaseWindow) recent_decreases_.pop_front();
        update_direction();
        finish_iteration(previous_value);
    }

    [[nodiscard]] bool is_stalled() const override {
        return stalled_iteration_count_ >= kMaxStalledIterations || counters_.iteration_count >= max_iterations_;
    }

private:
    /// The quadratic model underestimates along directions that the history lacks, so recent progress is added.
    [[nodiscard]] double estimate_suboptimality() const override {
        return predicted_decrease_ + std::accumulate(recent_decreases_.begin(), recent_decreases_.end(), 0.0);
    }

    /// The preconditioner is recomputed at iterations 0, 4, 16, 52, …
    void update_direction() override {
        if (hessian_ && counters_.iteration_count >= refresh_.next_refresh_iteration) {
            refresh_hessian(false);
            refresh_.next_refresh_iteration = 3 * counters_.iteration_count + 4;
        }
        compute_direction(true);
    }

    /// Armijo backtracking with quadratic interpolation. Returns the step size, or 0 on failure.
    double search_line() {
        const Buffer<double>& w = current_.weights;
        const bool stays_in_orthant = objective_.get_penalty().has_threshold();
        const std::size_t first_weight = objective_.get_layout().get_intercept_block_size();
        double step_size = hessian_ || !history_.empty() ? 1 : 1 / objective_.estimate_term_curvature(w.data());
        for (int attempt = 0; attempt < kMaxLineSearchSteps && predicted_decrease_ > 0; ++attempt) {
            objective_.get_pool().for_each_range(w.size(), [&](std::size_t begin, std::size_t end) {
                for (std::size_t i = begin; i < end; ++i) {
                    const double updated = w[i] + step_size * direction_[i];
                    trial_.weights[i] = stays_in_orthant && i >= first_weight && updated * w[i] < 0 ? 0 : updated;
                }
            });
            const double trial_value = evaluate_trial();
            const double linear_decrease = 2 * predicted_decrease_ * step_size;
            if (trial_value <= value_ - kArmijoConstant * linear_decrease + kObjectiveResolution * std::abs(value_)) {
                accept_trial(trial_value);
                return step_size;
            }
            const double factor = linear_decrease / (2 * (trial_value - value_ + linear_decrease));
            step_size *=
                std::clamp(std::isfinite(trial_value) ? factor : 0, kMinBacktrackingFactor, kMaxBacktrackingFactor);
        }
        return 0;
    }

    std::size_t max_iterations_;
};

}  // namespace

std::unique_ptr<Optimizer> make_lbfgs(Objective& objective, const QuasiNewtonOptions& options,
                                      const StartPoint& start) {
    double max_passes = start.mode == StartMode::fallback ? kMaxFallbackPreconditionerPasses : kMaxPreconditionerPasses;
    if (!options.allows_factorized_preconditioner) max_passes = 0;
    LinearObjective* linear = objective.get_linear_access();
    return std::make_unique<LbfgsOptimizer>(objective, options, start.weights,
                                            linear != nullptr ? make_preconditioner(*linear, max_passes) : nullptr);
}

}  // namespace stampede
