#include "solvers/sgd/scaled_stepper.hpp"

#include <algorithm>
#include <utility>

namespace stampede {
namespace {

/// s falls by a factor of exp(η·l2·n) per epoch and must stay within the range of float. A decaying η allows more.
constexpr double kMaxL2DecayPerEpoch = 30;
constexpr double kMaxInitialL2DecayPerEpoch = 300;

class ScaledStepper final : public Stepper {
public:
    ScaledStepper(const LinearObjective& objective, const SgdConfig& config, SplitVector weights)
        : objective_(objective), max_step_curvature_product_(config.max_step_curvature_product), weights_(weights) {}

    double process_range(RowRange range, RowRange next, const RuleSettings& rule, double weight_scale) override {
        const LossFunction& loss = objective_.get_loss();
        const double smoothness = objective_.get_statistics().traits.smoothness;
        const double intercept_value = objective_.get_layout().has_intercept ? 1 : 0;
        const double inverse_decay = 1 + rule.step_size * rule.l2;
        const double decay = 1 / inverse_decay;
        double inverse_scale = 1 / weight_scale;
        float& intercept = weights_.local[0];
        const auto compute_update = [&](std::size_t i, float dot_product, float squared_norm) {
            const auto score = static_cast<float>(intercept + weight_scale * dot_product +
                                                  objective_.get_score_offset(range.first + i));
            const double row_weight = objective_.get_row_weight(range.first + i);
            const double curvature = row_weight * smoothness * (squared_norm + intercept_value);
            const double step_size = std::min(rule.step_size, max_step_curvature_product_ / curvature);
            float derivative = 0;
            if (row_weight > 0) loss.compute_derivatives(objective_.get_target(range.first + i), &score, &derivative);
            had_nonzero_gradient_ = had_nonzero_gradient_ || derivative != 0;
            const double change = -step_size * row_weight * derivative;
            intercept += static_cast<float>(change * intercept_value);
            weight_scale *= decay;
            return static_cast<float>(change * std::exchange(inverse_scale, inverse_scale * inverse_decay));
        };
        apply_sgd_steps(objective_.read_rows(range, next, row_scratch_), weights_, compute_update, index_scratch_);
        return weight_scale;
    }

    bool consume_nonzero_gradient_flag() override { return std::exchange(had_nonzero_gradient_, false); }

private:
    const LinearObjective& objective_;
    double max_step_curvature_product_;
    SplitVector weights_;
    Conditioning::Scratch row_scratch_;
    Buffer<std::size_t> index_scratch_;
    bool had_nonzero_gradient_ = false;
};

}  // namespace

bool supports_scaled_stepper(const Objective& objective, const SgdConfig& config) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const Penalty& penalty = objective.get_penalty();
    const double l2_decay_per_update = config.rule.step_size * penalty.l2;
    const bool has_decaying_step =
        config.is_step_derived && config.schedule == Schedule::inverse && config.decay >= l2_decay_per_update / 2;
    const bool is_scale_in_range = l2_decay_per_update * static_cast<double>(statistics.term_count) <
                                   (has_decaying_step ? kMaxInitialL2DecayPerEpoch : kMaxL2DecayPerEpoch);
    return objective.get_linear_access() != nullptr && !statistics.layout.is_dense &&
           statistics.layout.output_count == 1 && config.rule.update == Update::plain &&
           !is_variance_reduced(config.estimator) && !penalty.has_threshold() && penalty.feature_scales.empty() &&
           is_scale_in_range;
}

std::unique_ptr<Stepper> make_scaled_stepper(const LinearObjective& objective, const SgdConfig& config,
                                             SplitVector weights) {
    return std::make_unique<ScaledStepper>(objective, config, weights);
}

}  // namespace stampede
