#include "solvers/sgd/term_stepper.hpp"

#include <algorithm>

#include "kernels/prefetch.hpp"
#include "objective/linear_objective.hpp"
#include "solvers/feature_frequency.hpp"

namespace stampede {

HogwildState::HogwildState(const Objective& objective, const SgdConfig& config, std::span<const double> start,
                           std::size_t worker_count, std::size_t replicated_feature_count)
    : weights(objective.get_layout(), start, worker_count, replicated_feature_count) {
    const WeightLayout& layout = objective.get_layout();
    const auto make_zeros = [&] { return SharedVector(layout, {}, worker_count, replicated_feature_count); };
    for (std::size_t k = 0; k < get_rule_traits(config.rule.update).state_count; ++k)
        rule_states.push_back(make_zeros());
    if (!is_variance_reduced(config.estimator)) return;
    mean_gradient = make_zeros();
    if (config.estimator == GradientEstimator::svrg) {
        snapshot = SharedVector(layout, start, 1, 0);
    } else {
        stored_derivatives = Buffer<float>(objective.get_statistics().term_count * layout.output_count);
    }
}

void HogwildState::compute_penalty_factors(const Objective& objective) {
    const WeightLayout& layout = objective.get_layout();
    const auto compute_scale = [&](std::size_t j) { return compute_inverse_frequency(objective.get_statistics(), j); };
    const auto tabulate = [&](auto factor) {
        return layout.is_dense ? tabulate_weights<float>(layout, layout.feature_count, factor)
                               : tabulate_features<float>(objective, factor);
    };
    penalty_factors = {objective.get_penalty(), compute_scale, tabulate};
    if (!objective.get_penalty().feature_scales.empty()) inverse_frequencies = tabulate(compute_scale);
}

TermStepper::TermStepper(const Objective& objective, const SgdConfig& config, HogwildState& state, std::size_t worker)
    : config_(config),
      state_(state),
      layout_(objective.get_layout()),
      inverse_term_count_(1 / static_cast<float>(objective.get_statistics().term_count)),
      prefetches_weights_(!objective.get_statistics().is_sorted_by_frequency),
      evaluator_(state.stored_derivatives.empty()
                     ? objective.make_term_evaluator()
                     : objective.get_linear_access()->make_difference_evaluator(state.stored_derivatives.data())),
      compact_size_(layout_.size()),
      weights_{state.weights.get_view(worker), {}} {
    for (SharedVector& vector : state.rule_states) rule_states_.push_back({vector.get_view(worker), {}});
    if (state.mean_gradient) mean_gradient_.source = state.mean_gradient->get_view(worker);
    if (state.snapshot) snapshot_.source = state.snapshot->get_view(0);
}

float* TermStepper::gather_operand(Operand& operand) {
    if (layout_.is_dense) return operand.source.local;
    gather_compact(layout_, support_, operand.source, operand.compact.scratch(compact_size_));
    return operand.compact.data();
}

void TermStepper::scatter_operand(Operand& operand) {
    if (!layout_.is_dense) scatter_compact(layout_, support_, operand.compact.data(), operand.source);
}

const float* TermStepper::gather_factors(const Buffer<float>& factors, Buffer<float>& scratch) {
    if (layout_.is_dense) return factors.data();
    broadcast_compact(layout_, support_, factors.data(), scratch.scratch(compact_size_));
    return scratch.data();
}

double TermStepper::process_range(RowRange range, RowRange next, const RuleSettings& rule, double weight_scale) {
    evaluator_->open_range(range, next);
    RuleSettings term_rule = rule;
    for (std::size_t i = 0, prefetched = 0; i < range.count; ++i) {
        for (; prefetches_weights_ && prefetched < std::min(range.count, i + kTermPrefetchDistance); ++prefetched) {
            const auto features = evaluator_->get_support(prefetched);
            prefetch_elements(weights_.source.shared + layout_.get_intercept_block_size(), features);
            if (rule.l2 > 0 || rule.l1 > 0) prefetch_elements(state_.penalty_factors.l2.data(), features);
        }
        term_rule.step_size = rule.step_size;
        apply_update(i, term_rule);
    }
    return weight_scale;
}

void TermStepper::apply_update(std::size_t i, RuleSettings& rule) {
    if (!layout_.is_dense) {
        support_ = evaluator_->get_support(i);
        compact_size_ = round_up(layout_.get_prefix_size(support_.size()), kOutputLanes);
    }
    const PenaltyFactors<float>& factors = state_.penalty_factors;
    float* gradient = gradient_.scratch(compact_size_);
    RuleArrays<float> arrays{.weights = gather_operand(weights_), .gradient = gradient};
    const bool needs_factors = rule.l2 > 0 || rule.l1 > 0 || state_.mean_gradient;
    arrays.l2 = needs_factors ? gather_factors(factors.l2, l2_) : l2_.scratch(compact_size_);
    arrays.l1 = rule.l1 > 0 && !factors.l1.empty() ? gather_factors(factors.l1, l1_) : arrays.l2;
    for (std::size_t k = 0; k < rule_states_.size(); ++k) arrays.states[k] = gather_operand(rule_states_[k]);

    const float curvature = state_.mean_gradient ? estimate_gradient(i, arrays, gradient)
                                                 : evaluator_->compute_gradient(i, arrays.weights, gradient);
    if (rule.step_size * curvature > config_.max_step_curvature_product)
        rule.step_size = config_.max_step_curvature_product / curvature;
    apply_rule(rule, arrays, compact_size_);

    scatter_operand(weights_);
    for (Operand& operand : rule_states_) scatter_operand(operand);
}

// The mean gradient is restricted to the term's support and multiplied by the inverse frequencies, which is unbiased.
float TermStepper::estimate_gradient(std::size_t i, const RuleArrays<float>& arrays, float* gradient) {
    const float* inverse_frequencies = state_.inverse_frequencies.empty()
                                           ? arrays.l2
                                           : gather_factors(state_.inverse_frequencies, inverse_frequencies_);
    float* mean = gather_operand(mean_gradient_);
    const std::size_t first_weight = layout_.get_intercept_block_size();
    const auto for_each_element = [&](auto update) {
        for (std::size_t k = 0; k < first_weight; ++k) update(k, 1.0F);
        for (std::size_t k = first_weight; k < compact_size_; ++k) update(k, inverse_frequencies[k]);
    };
    if (state_.snapshot) {
        float* snapshot_gradient = snapshot_gradient_.scratch(compact_size_);
        evaluator_->compute_gradient(i, gather_operand(snapshot_), snapshot_gradient);
        const float curvature = evaluator_->compute_gradient(i, arrays.weights, gradient);
        for_each_element([=](std::size_t k, float scale) { gradient[k] += mean[k] * scale - snapshot_gradient[k]; });
        return curvature;
    }
    const float curvature = evaluator_->compute_gradient(i, arrays.weights, gradient);
    // SAG uses the updated mean. SAGA uses the old mean plus the whole change in the term's gradient.
    const float change_weight = config_.estimator == GradientEstimator::saga ? 1 : 0;
    const float inverse_term_count = inverse_term_count_;
    for_each_element([=](std::size_t k, float scale) {
        const float change = gradient[k];
        gradient[k] = change_weight * change + (mean[k] + (1 - change_weight) * inverse_term_count * change) * scale;
        mean[k] += inverse_term_count * change;
    });
    scatter_operand(mean_gradient_);
    return curvature;
}

}  // namespace stampede
