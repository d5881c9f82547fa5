#include "solvers/full_batch/line_search_optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/format.hpp"
#include "solvers/full_batch/dual_refinement.hpp"

namespace stampede {
namespace {

/// Most rows of a smoothed loss have zero curvature, so its first Hessians need damping.
constexpr double kInitialSmoothedDamping = 1e-3;
/// The smoothing is reduced once the suboptimality is below this fraction of the smoothing error.
constexpr double kInnerTolerance = 0.1;
/// Target smoothing error as a fraction of `tol`, with a duality gap and with only an estimate.
constexpr double kCertifiedErrorFraction = 0.3;
constexpr double kEstimatedErrorFraction = 0.003;

}  // namespace

LineSearchOptimizer::LineSearchOptimizer(Objective& objective, const QuasiNewtonOptions& options,
                                         std::span<const double> start, std::unique_ptr<HessianApproximation> hessian)
    : FullBatchOptimizer(objective, start),
      hessian_(std::move(hessian)),
      history_(objective.get_pool(), start.size(), options.history_size),
      trial_(start),
      direction_(start.size()),
      tol_(options.tol),
      subgradient_(start.size()) {
    if (objective.get_statistics().traits.requires_smoothing) {
        dual_source_ = &smoothed_loss_.emplace(*objective.get_linear_access());
        damping_ = kInitialSmoothedDamping / objective.get_residual_scale();
    }
    evaluate_iterate(current_);
    value_ = get_smoothed_objective(current_);
}

ConvergenceMetrics LineSearchOptimizer::compute_metrics(const MetricsRequest& request) {
    ConvergenceMetrics metrics = FullBatchOptimizer::compute_metrics(request);
    metrics.estimated_suboptimality = estimate_suboptimality() + compute_smoothing_error();
    if (metrics.lower_bound && is_stalled() && hessian_ && !objective_.get_penalty().has_threshold()) {
        // Failed line searches have increased the damping.
        damping_ = kMinDamping;
        refresh_hessian(false);
        metrics.lower_bound =
            std::max(*metrics.lower_bound,
                     refine_lower_bound(*objective_.get_linear_access(), *hessian_,
                                        smoothed_loss_ ? &*smoothed_loss_ : nullptr, current_.weights.data()));
    }
    return metrics;
}

std::string LineSearchOptimizer::describe_settings() const {
    return format_text("{} preconditioner, line search{}", hessian_ ? hessian_->get_name() : "no",
                       smoothed_loss_ ? ", smoothed loss" : "");
}

void LineSearchOptimizer::serialize(StateArchive& archive) {
    FullBatchOptimizer::serialize(archive);
    archive(history_, subgradient_, direction_, is_proximal_direction_, value_, predicted_decrease_,
            min_predicted_decrease_, recent_decreases_, stalled_iteration_count_, damping_, refresh_.is_stale,
            refresh_.is_current, refresh_.was_step_short, refresh_.refresh_count, refresh_.next_refresh_iteration);
    if (smoothed_loss_) archive(*smoothed_loss_);
    if (hessian_) archive(*hessian_);
}

double LineSearchOptimizer::get_smoothed_objective(const Iterate& iterate) const {
    return iterate.evaluation.surrogate + objective_.compute_penalty(iterate.weights.data());
}

/// The part of the duality gap that is due to smoothing: the mean of ℓ(z) + ℓ*(g) − g·z.
double LineSearchOptimizer::compute_smoothing_error() const {
    if (!smoothed_loss_) return 0;
    return std::max(0.0, current_.evaluation.loss - current_.evaluation.dual_loss -
                             compute_dot_product(objective_.get_pool(), current_.weights, current_.gradient));
}

void LineSearchOptimizer::refresh_hessian(bool enlarges_sample) {
    hessian_->refresh(current_.weights.data(), smoothed_loss_ ? &*smoothed_loss_ : nullptr, enlarges_sample, damping_);
}

void LineSearchOptimizer::compute_direction(bool rescales) {
    const WeightLayout& layout = objective_.get_layout();
    const ThreadPool& pool = objective_.get_pool();
    const Penalty& penalty = objective_.get_penalty();
    const Buffer<double>& w = current_.weights;
    std::copy_n(current_.gradient.data(), layout.output_count, subgradient_.data());
    for_all_weights(layout, pool, [&](std::size_t j, std::size_t index) {
        subgradient_[index] = penalty.compute_min_norm_subgradient(j, w[index], current_.gradient[index]);
    });
    is_proximal_direction_ = penalty.has_threshold() && hessian_ &&
                             hessian_->compute_proximal_step(w.data(), current_.gradient.data(), direction_.data());
    if (is_proximal_direction_) {
        const double penalty_change = sum_over_weights(layout, pool, [&](std::size_t j, std::size_t index) {
            return penalty.get_l2(j) * w[index] * direction_[index] +
                   penalty.get_l1(j) * (std::abs(w[index] + direction_[index]) - std::abs(w[index]));
        });
        predicted_decrease_ =
            std::max(0.0, -(compute_dot_product(pool, current_.gradient, direction_) + penalty_change) / 2);
        return;
    }
    std::ranges::transform(subgradient_, direction_.begin(), std::negate());
    const auto precondition = [&](double* vector) {
        if (hessian_) hessian_->solve(vector);
    };
    history_.apply_inverse(direction_, precondition, rescales);
    if (penalty.has_threshold()) {
        // A zero weight may move only in a descent direction.
        for_all_weights(layout, pool, [&](std::size_t /*feature*/, std::size_t index) {
            if (w[index] == 0 && direction_[index] * subgradient_[index] >= 0) direction_[index] = 0;
        });
    }
    predicted_decrease_ = std::max(0.0, -compute_dot_product(pool, subgradient_, direction_) / 2);
}

double LineSearchOptimizer::evaluate_trial() {
    evaluate_iterate(trial_);
    count_passes(1);
    return get_smoothed_objective(trial_);
}

void LineSearchOptimizer::accept_trial(double trial_value) {
    const Penalty& penalty = objective_.get_penalty();
    const auto write_pair = [&](LbfgsHistory::CurvaturePair& pair) {
        const auto write_element = [&](std::size_t index, double l2, bool is_fixed_at_zero) {
            pair.step[index] = trial_.weights[index] - current_.weights[index];
            pair.gradient_change[index] =
                is_fixed_at_zero ? 0 : trial_.gradient[index] - current_.gradient[index] + l2 * pair.step[index];
        };
        for (std::size_t k = 0; k < objective_.get_layout().output_count; ++k) write_element(k, 0, false);
        for_all_weights(objective_.get_layout(), objective_.get_pool(), [&](std::size_t j, std::size_t index) {
            write_element(index, penalty.get_l2(j),
                          penalty.has_threshold() && trial_.weights[index] == 0 && current_.weights[index] == 0);
        });
    };
    if (!is_proximal_direction_) history_.add_pair(write_pair);
    std::swap(current_, trial_);
    value_ = trial_value;
}

void LineSearchOptimizer::record_step(double step_size) {
    ++counters_.iteration_count;
    counters_.step_size = step_size;
    if (step_size == 0) history_.clear();
}

void LineSearchOptimizer::finish_iteration(double previous_value) {
    const double error = compute_smoothing_error();
    const double target = (objective_.has_dual_bound() ? kCertifiedErrorFraction : kEstimatedErrorFraction) * tol_;
    if (smoothed_loss_ && estimate_suboptimality() <= kInnerTolerance * error &&
        error > std::max(target, kObjectiveResolution) * value_) {
        smoothed_loss_->update_multipliers();
        evaluate_iterate(current_);
        value_ = get_smoothed_objective(current_);
        min_predicted_decrease_ = std::numeric_limits<double>::infinity();
        refresh_.is_stale = true;
        update_direction();
    }
    // Once F is constant to rounding, the gradient can still decrease, and the duality gap depends on it.
    const bool has_progressed = previous_value - value_ > kObjectiveResolution * std::abs(value_) ||
                                predicted_decrease_ < min_predicted_decrease_ / 2;
    min_predicted_decrease_ = std::min(min_predicted_decrease_, predicted_decrease_);
    stalled_iteration_count_ = has_progressed ? 0 : stalled_iteration_count_ + 1;
}

}  // namespace stampede
