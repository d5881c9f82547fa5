// Proximal gradient descent in double precision, for min f(w) + h(w), where the penalty h has a proximal operator:
//
//     wₖ₊₁ = prox_ηh(yₖ − η·∇f(yₖ)),    yₖ = wₖ + βₖ·(wₖ − wₖ₋₁).
//
// βₖ is 0 unless accelerated. Beck and Teboulle, "A fast iterative shrinkage-thresholding algorithm for linear inverse
// problems", 2009. Any other update rule can replace the gradient step. One epoch is one update.

#include "solvers/full_batch/gradient_descent.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "solvers/full_batch/full_batch_optimizer.hpp"
#include "solvers/penalty_factors.hpp"
#include "solvers/restarted_momentum.hpp"

namespace stampede {
namespace {

/// A derived step size is only an estimate, so it is halved on failure and grows slowly after each success.
constexpr double kDerivedBacktrackingFactor = 0.5;
constexpr double kDerivedGrowthFactor = 1.05;
constexpr double kMinStepSize = 1e-300;
constexpr double kMinInterceptScale = 1e-3;
constexpr double kLossRoundingError = 1e-15;

class GradientDescentOptimizer final : public FullBatchOptimizer {
public:
    GradientDescentOptimizer(Objective& objective, const SgdConfig& config, std::span<const double> start)
        : FullBatchOptimizer(objective, start),
          config_(config),
          trial_(start),
          extrapolated_(start),
          gradient_(start.size()) {
        const WeightLayout& layout = objective.get_layout();
        factors_ = {objective.get_penalty(), [](std::size_t /*feature*/) { return 1.0; },
                    [&](auto factor) { return tabulate_weights<double>(layout, layout.feature_count, factor); }};
        if (config.is_accelerated) config_.rule.update = Update::plain;
        for (std::size_t k = 0; k < get_rule_traits(config_.rule.update).state_count; ++k)
            rule_states_.emplace_back(layout.size());
        if (config.is_step_derived && objective.get_penalty().is_nonseparable() && layout.has_intercept)
            precondition_intercepts(start);
        if (config.is_averaged) average_ = Buffer<double>::copy_from(start);
        evaluate_iterate(current_);
    }

    void run_epoch() override {
        const Iterate& base = momentum_.get_coefficient() > 0 ? extrapolated_ : current_;
        RuleSettings rule = config_.get_rule(counters_.iteration_count++);
        const bool is_adaptive =
            config_.is_step_derived && rule.update == Update::plain && config_.schedule == Schedule::constant;
        const bool backtracks = is_adaptive || config_.schedule == Schedule::backtracking;
        compute_trial(base, rule);
        while (backtracks && !has_sufficient_decrease(base, rule.step_size) && rule.step_size > kMinStepSize) {
            rule.step_size *= is_adaptive ? kDerivedBacktrackingFactor : config_.backtracking_factor;
            compute_trial(base, rule);
        }
        if (is_adaptive) config_.rule.step_size = rule.step_size * kDerivedGrowthFactor;
        // The accelerated rate requires nonincreasing step sizes.
        if (config_.is_accelerated && config_.schedule == Schedule::backtracking)
            config_.rule.step_size = rule.step_size;
        counters_.step_size = rule.step_size;
        if (config_.is_accelerated) extrapolate_iterate(base);
        std::swap(current_, trial_);
        const double weight = 1 / static_cast<double>(counters_.iteration_count);
        for (std::size_t i = 0; i < average_.size(); ++i) average_[i] += weight * (current_.weights[i] - average_[i]);
    }

    std::span<const double> get_weights() override { return config_.is_averaged ? average_ : current_.weights; }

    ConvergenceMetrics compute_metrics(const MetricsRequest& request) override {
        // NOLINTNEXTLINE(bugprone-parent-virtual-call): the gradient at the average is not known.
        return config_.is_averaged ? Optimizer::compute_metrics(request) : FullBatchOptimizer::compute_metrics(request);
    }

    [[nodiscard]] std::string describe_settings() const override {
        return config_.describe_settings() + (config_.is_accelerated ? ", accelerated" : "");
    }

    void serialize(StateArchive& archive) override {
        FullBatchOptimizer::serialize(archive);
        archive(config_, momentum_, extrapolated_, average_, rule_states_);
    }

private:
    /// A nonseparable penalty rules out column scaling, so with small columns the intercept would limit the step size.
    void precondition_intercepts(std::span<const double> start) {
        const ProblemStatistics& statistics = objective_.get_statistics();
        const double eigenvalue =
            objective_.estimate_batch_curvature(start.data(), statistics.term_count) / statistics.traits.smoothness;
        intercept_scale_ = std::clamp(eigenvalue - 1, kMinInterceptScale, 1.0);
        config_.scale_step(1 / intercept_scale_);
    }

    /// The L2 strength that is part of the gradient instead of the proximal step.
    [[nodiscard]] double get_gradient_l2() const {
        return config_.recurrence.adds_l2_to_gradient || config_.schedule == Schedule::backtracking ? config_.rule.l2
                                                                                                    : 0;
    }

    void compute_trial(const Iterate& base, RuleSettings rule) {
        const std::size_t size = gradient_.size();
        const double l2 = get_gradient_l2();
        rule.l2 -= l2;
        for (std::size_t i = 0; i < size; ++i) gradient_[i] = base.gradient[i] + l2 * factors_.l2[i] * base.weights[i];
        for (std::size_t k = 0; k < objective_.get_layout().output_count; ++k) gradient_[k] *= intercept_scale_;
        std::ranges::copy(base.weights, trial_.weights.begin());
        RuleArrays<double> arrays{trial_.weights.data(), gradient_.data(), factors_.l2.data(),
                                  factors_.get_l1().data()};
        for (std::size_t k = 0; k < rule_states_.size(); ++k) arrays.states[k] = rule_states_[k].data();
        apply_rule(rule, arrays, size);
        objective_.get_penalty().apply_nonseparable_prox(objective_.get_layout(), trial_.weights.data(),
                                                         rule.step_size);
        evaluate_iterate(trial_);
        count_passes(1);
    }

    /// f(w + Δ) ≤ f(w) + ∇f·Δ + ‖Δ‖²/(2η). For Δ = −η∇F, that is F(w − η∇F) ≤ F(w) − η/2·‖∇F‖².
    [[nodiscard]] bool has_sufficient_decrease(const Iterate& base, double step_size) const {
        const double l2 = get_gradient_l2();
        double bound = base.evaluation.loss + kLossRoundingError * std::abs(base.evaluation.loss);
        for (std::size_t i = 0; i < gradient_.size(); ++i) {
            const double change = trial_.weights[i] - base.weights[i];
            const double scaled_step_size =
                i < objective_.get_layout().output_count ? step_size * intercept_scale_ : step_size;
            bound += change * (base.gradient[i] + change * (1 / scaled_step_size - l2 * factors_.l2[i]) / 2);
        }
        return trial_.evaluation.loss <= bound;
    }

    void extrapolate_iterate(const Iterate& base) {
        double gradient_alignment = 0;
        for (std::size_t i = 0; config_.recurrence.restarts_momentum && i < gradient_.size(); ++i)
            gradient_alignment += (base.weights[i] - trial_.weights[i]) * (trial_.weights[i] - current_.weights[i]);
        momentum_.advance(gradient_alignment);
        const double beta = momentum_.get_coefficient();
        if (beta == 0) return;
        for (std::size_t i = 0; i < gradient_.size(); ++i)
            extrapolated_.weights[i] = trial_.weights[i] + beta * (trial_.weights[i] - current_.weights[i]);
        evaluate_iterate(extrapolated_);
        count_passes(1);
    }

    SgdConfig config_;
    double intercept_scale_ = 1;
    RestartedMomentum momentum_;
    Iterate trial_;
    Iterate extrapolated_;
    Buffer<double> gradient_;
    PenaltyFactors<double> factors_;
    Buffer<double> average_;
    std::vector<Buffer<double>> rule_states_;
};

}  // namespace

std::unique_ptr<Optimizer> make_gradient_descent(Objective& objective, const SgdConfig& config,
                                                 std::span<const double> start) {
    return std::make_unique<GradientDescentOptimizer>(objective, config, start);
}

}  // namespace stampede
