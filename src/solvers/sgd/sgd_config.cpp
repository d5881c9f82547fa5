#include "solvers/sgd/sgd_config.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/format.hpp"

namespace stampede {
namespace {

using enum GradientEstimator;

/// The default batch gives at least this many updates per epoch, and is large enough to divide among threads.
constexpr std::size_t kMinUpdatesPerEpoch = 64;
constexpr std::size_t kMaxDefaultBatchSize = 8192;
/// A batch has at least this many independently drawn row ranges.
constexpr std::size_t kMinRangesPerBatch = 16;
/// Rows with this many nonzeros are scored faster in ranges of `kWideRowRangeLength`.
constexpr std::size_t kWideRowNonzeros = 512;
constexpr std::size_t kWideRowRangeLength = 16;
/// A term whose curvature exceeds this multiple of the mean gets a proportionally smaller step.
constexpr double kMaxRelativeCurvature = 1.5;
/// With less contraction per epoch than this, the objective is not treated as strongly convex.
constexpr double kMinDecayPerEpoch = 0.1;
constexpr double kExponentialDecayPerEpoch = 0.2;

bool has_heavy_ball_momentum(Update update) {
    return get_rule_traits(update).uses_momentum && !get_rule_traits(update).is_adaptive();
}

std::size_t get_default_batch_size(GradientEstimator estimator, std::size_t term_count) {
    if (estimator == full) return term_count;
    if (estimator != mini_batch) return 1;
    return std::bit_floor(std::clamp<std::size_t>(term_count / kMinUpdatesPerEpoch, 1, kMaxDefaultBatchSize));
}

/// Few large batches need per-feature step sizes, which Adam provides. Single terms are fastest with vanilla SGD.
Update get_default_update(const SgdConfig& config, const SgdOptions& options, const Penalty& penalty) {
    if (options.momentum) return Update::nesterov;
    return config.estimator == mini_batch && config.is_step_derived && !penalty.is_nonseparable() ? Update::adam
                                                                                                  : Update::plain;
}

std::size_t select_range_length(std::size_t batch_size, const ProblemStatistics& statistics) {
    if (batch_size == 1) return statistics.range_length;
    const bool is_wide =
        statistics.range_length == 1 && statistics.entry_count / statistics.term_count >= kWideRowNonzeros;
    const std::size_t max_length = is_wide ? kWideRowRangeLength : statistics.range_length;
    return std::gcd(std::bit_floor(std::clamp<std::size_t>(batch_size / kMinRangesPerBatch, 1, max_length)),
                    batch_size);
}

/// Opens each term of this rank's part of a fixed random sample, and calls visit(evaluator).
void for_each_sampled_term(const Objective& objective, std::size_t sample_size, auto visit) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const EpochOrder order(statistics.get_local_term_count(), 1, Order::shuffle, 0, 0);
    const auto evaluator = objective.make_term_evaluator();
    for (std::size_t i = 0; i < statistics.get_local_sample_size(std::min(statistics.term_count, sample_size)); ++i) {
        evaluator->open_range(order[i], {});
        visit(*evaluator);
    }
}

/// The root mean square of the nonzero elements of a term's gradient.
double estimate_gradient_magnitude(const Objective& objective, const double* weights) {
    constexpr std::size_t kSampleSize = 16;
    Buffer<double> gradient(objective.get_layout().size());
    double squared_sum = 0;
    double nonzero_count = 0;
    for_each_sampled_term(objective, kSampleSize, [&](TermEvaluator& evaluator) {
        evaluator.add_gradients(weights, gradient.data());
        for (double& value : gradient) {
            squared_sum += value * value;
            nonzero_count += std::exchange(value, 0) != 0 ? 1 : 0;
        }
    });
    objective.get_communicator().allreduce_each(squared_sum, nonzero_count);
    return squared_sum > 0 ? std::sqrt(squared_sum / nonzero_count) : 1;
}

/// The curvature of the loss in the smallest intercept, which belongs to the rarest class. It is a secant over the
/// scale of the residuals, so it also exists for nonsmooth losses.
double estimate_intercept_curvature(const Objective& objective, std::span<const double> start) {
    constexpr std::size_t kSampleSize = 128;
    const auto output = std::ranges::min_element(start.first(objective.get_layout().output_count)) - start.begin();
    auto weights = Buffer<double>::copy_from(start);
    Buffer<double> gradient(start.size());
    const double distance = objective.get_residual_scale() * objective.get_statistics().traits.derivative_scale;
    double derivative_change = 0;
    double score_change = 0;
    for_each_sampled_term(objective, kSampleSize, [&](TermEvaluator& evaluator) {
        for (const double sign : {-1, 1}) {
            weights[output] = start[output] + sign * distance;
            evaluator.add_gradients(weights.data(), gradient.data());
            derivative_change += sign * std::exchange(gradient[output], 0);
            score_change += distance;
        }
    });
    objective.get_communicator().allreduce_each(derivative_change, score_change);
    return derivative_change / score_change;
}

/// 1/L, for the curvature L of a mean of `batch_size` terms.
double compute_safe_step_size(const Objective& objective, const double* weights, std::size_t batch_size) {
    const LossTraits& traits = objective.get_statistics().traits;
    const double step_size = 1 / (batch_size == 1 ? objective.estimate_term_curvature(weights)
                                                  : objective.estimate_batch_curvature(weights, batch_size));
    // A loss with a bounded derivative needs a step size in the units of the targets.
    if (!traits.requires_smoothing || !traits.is_residual_loss) return step_size;
    return step_size * std::max(objective.get_residual_scale(), traits.is_differentiable ? 1.0 : 0.0);
}

void derive_step_size(SgdConfig& config, const Objective& objective, const double* weights) {
    RuleSettings& rule = config.rule;
    const auto batch_size = static_cast<double>(config.batch_size);
    rule.step_size = compute_safe_step_size(objective, weights, config.has_per_feature_steps ? 1 : config.batch_size);
    // SAG's biased estimate needs a smaller step than the unbiased ones of SAGA and SVRG.
    if (is_variance_reduced(config.estimator)) rule.step_size /= config.estimator == sag ? 8 : 2;
    if (has_heavy_ball_momentum(rule.update) && config.estimator != full) {
        // Momentum is stable at the full step size on the mean's curvature, but it accumulates the terms' noise.
        const double variance_reduction = objective.get_layout().is_dense ? batch_size : 1;
        rule.step_size =
            std::min(rule.step_size, (1 - rule.momentum) * variance_reduction * rule.step_size /
                                         std::max(1.0, rule.step_size * objective.estimate_term_curvature(weights)));
    }
    if (!get_rule_traits(rule.update).is_adaptive()) return;
    // An adaptive rule normalizes the gradient, so its step size is a distance. A cumulative norm makes steps decay.
    const double gradient_magnitude = estimate_gradient_magnitude(objective, weights);
    const double distance = compute_safe_step_size(objective, weights, 1) * gradient_magnitude;
    const bool is_cumulative = get_rule_traits(rule.update).normalization == Normalization::cumulative;
    rule.epsilon = gradient_magnitude / batch_size * (is_cumulative ? 1 : 0.25);
    rule.step_size = distance * (is_cumulative ? 4 : 0.25 * std::min(std::sqrt(batch_size), 8.0));
}

/// The optimal step size at update k tends to 1/(μ·k) for a μ-strongly convex objective, and to 1/√k otherwise.
void derive_schedule(SgdConfig& config, const SgdOptions& options, const Objective& objective,
                     std::span<const double> start) {
    const auto batch_size = static_cast<double>(config.batch_size);
    const double updates_per_epoch = std::ceil(static_cast<double>(objective.get_statistics().term_count) / batch_size);
    const RuleTraits traits = get_rule_traits(config.rule.update);
    const bool converges_at_constant_step =
        traits.normalization == Normalization::cumulative || is_variance_reduced(config.estimator) ||
        (config.estimator == full && !traits.is_adaptive() && objective.get_statistics().traits.is_differentiable);
    double contraction_per_update =
        config.rule.step_size * (config.has_per_feature_steps ? batch_size : 1) * objective.get_penalty().l2;
    // The intercept is not penalized, so μ is at most its curvature. The rate degrades if μ is overestimated, hence ½.
    if (objective.get_layout().has_intercept && contraction_per_update > 0) {
        contraction_per_update = std::min(contraction_per_update,
                                          config.rule.step_size * estimate_intercept_curvature(objective, start) / 2);
    }
    const double contraction_per_epoch = contraction_per_update * updates_per_epoch /
                                         (has_heavy_ball_momentum(config.rule.update) ? 1 - config.rule.momentum : 1);
    const bool is_strongly_convex = !traits.is_adaptive() && contraction_per_epoch > kMinDecayPerEpoch;
    const Schedule decaying_schedule = is_strongly_convex ? Schedule::inverse : Schedule::inverse_sqrt;
    config.schedule = options.schedule.value_or(converges_at_constant_step ? Schedule::constant : decaying_schedule);
    double decay_per_epoch =
        config.schedule == Schedule::inverse ? std::max(contraction_per_epoch, kMinDecayPerEpoch) : 1;
    if (config.recurrence.decays_per_update) decay_per_epoch = updates_per_epoch;
    if (config.schedule == Schedule::exponential) decay_per_epoch = kExponentialDecayPerEpoch;
    config.decay = options.decay.value_or(decay_per_epoch / updates_per_epoch);
}

}  // namespace

SgdConfig make_sgd_config(GradientEstimator estimator, const SgdOptions& options, const Objective& objective,
                          const StartPoint& start) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const Penalty& penalty = objective.get_penalty();
    const double* weights = start.weights.data();
    const std::size_t batch_size =
        options.batch_size.value_or(get_default_batch_size(estimator, statistics.term_count));
    SgdConfig config{.estimator = estimator,
                     .batch_size = std::min(batch_size, statistics.term_count),
                     .order = options.order.value_or(estimator == sag ? Order::random : Order::shuffle),
                     .seed = options.seed,
                     .uses_replicas = options.uses_replicas,
                     .is_step_derived = options.is_step_derived(),
                     .recurrence = options.recurrence};
    config.backtracking_factor = options.backtracking_factor.value_or(config.backtracking_factor);
    RuleSettings& rule = config.rule;
    rule = {.update = options.update.value_or(get_default_update(config, options, penalty)),
            .step_size = options.step_size.value_or(1),
            .momentum = options.momentum.value_or(rule.momentum),
            .is_nonnegative = penalty.nonnegative,
            .unconstrained_count = statistics.layout.get_intercept_block_size(),
            .l2 = penalty.l2,
            .l1 = penalty.l1};
    config.is_accelerated = estimator == full && rule.update == Update::nesterov && !options.momentum;
    config.is_synchronous = estimator == mini_batch || config.batch_size > 1 || config.recurrence.uses_double ||
                            penalty.is_nonseparable() || options.reports_updates;
    const bool is_adaptive = get_rule_traits(rule.update).is_adaptive();
    if (config.is_step_derived) {
        config.has_per_feature_steps =
            !is_adaptive && !statistics.layout.is_dense && estimator != full && !penalty.is_nonseparable();
        derive_step_size(config, objective, weights);
        rule.step_size *= start.step_scale;
        if (!is_adaptive)
            config.max_step_curvature_product =
                rule.step_size * objective.estimate_term_curvature(weights) * kMaxRelativeCurvature;
    }
    config.equivalent_step_size = is_adaptive ? 4 / objective.estimate_term_curvature(weights) : rule.step_size;
    if (has_heavy_ball_momentum(rule.update)) config.equivalent_step_size /= 1 - rule.momentum;
    derive_schedule(config, options, objective, start.weights);

    // Averaging reduces gradient noise, but it destroys exact zeros and is valid only for a convex objective.
    const bool is_noisy = estimator == term || estimator == mini_batch;
    config.is_averaged = options.is_averaged.value_or(is_noisy && config.is_step_derived && penalty.l1 == 0 &&
                                                      statistics.traits.has_conjugate && !penalty.custom_prox);
    if (config.recurrence.shuffles_row_ranges && config.order != Order::random)
        config.range_length = select_range_length(config.batch_size, statistics);
    return config;
}

RuleSettings SgdConfig::get_rule(std::size_t update_index) const {
    RuleSettings current = rule;
    const auto k = static_cast<double>(update_index);
    if (schedule == Schedule::inverse) current.step_size /= 1 + decay * k;
    if (schedule == Schedule::inverse_sqrt) current.step_size /= std::sqrt(1 + decay * k);
    if (schedule == Schedule::exponential) current.step_size *= std::exp(-decay * k);
    if (get_rule_traits(rule.update).normalization == Normalization::moving_average) {
        current.bias_correction1 = 1 / (1 - std::pow(rule.momentum, k + 1));
        current.bias_correction2 = 1 / (1 - std::pow(rule.beta2, k + 1));
    }
    return current;
}

std::string SgdConfig::describe_settings() const {
    return format_text("{} updates, batches of {}, {} step from {:.3g}{}", name_of(rule.update), batch_size,
                       name_of(schedule), rule.step_size, is_averaged ? ", averaged" : "");
}

}  // namespace stampede
