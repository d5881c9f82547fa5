#include "solvers/sgd/step_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/sgd/term_stepper.hpp"

namespace stampede {
namespace {

constexpr std::size_t kMaxSampleSize = 2048;
constexpr int kMaxTrialsPerDirection = 20;

double evaluate_step_scale(const Objective& objective, SgdConfig config, std::span<const double> start, double scale) {
    const std::size_t term_count = objective.get_statistics().term_count;
    const EpochOrder order(term_count, 1, Order::shuffle, config.seed, 0);
    const std::size_t sample_size = std::min((term_count + 1) / 2, kMaxSampleSize);
    config.scale_step(scale);
    // A batch is simulated by single terms, at the step size that covers the same distance per term.
    const double exponent = get_rule_traits(config.rule.update).is_adaptive() ? 0.5 : 1;
    if (!config.has_per_feature_steps)
        config.rule.step_size /= std::pow(static_cast<double>(config.batch_size), exponent);
    config.estimator = GradientEstimator::term;
    HogwildState state(objective, config, start, 1, 0);
    state.compute_penalty_factors(objective);
    TermStepper stepper(objective, config, state, 0);
    for (std::size_t position = 0; position < sample_size; ++position)
        stepper.process_range(order[position], {}, config.get_rule(position / config.batch_size), 1);
    const auto weights = Buffer<double>::copy_from(std::span(state.weights.data(), start.size()));
    const auto evaluator = objective.make_term_evaluator();
    double loss = 0;
    for (std::size_t position = term_count - sample_size; position < term_count; ++position) {
        evaluator->open_range(order[position], {});
        loss += evaluator->add_gradients(weights.data(), nullptr);
    }
    const double value = loss / static_cast<double>(sample_size) + objective.compute_penalty(weights.data());
    return std::isfinite(value) ? value : std::numeric_limits<double>::infinity();
}

}  // namespace

double search_step_scale(const Objective& objective, const SgdConfig& config, std::span<const double> start) {
    double scale = 1;
    double best_value = evaluate_step_scale(objective, config, start, scale);
    for (const double ratio : {2.0, 0.5}) {
        for (int trial = 0; trial < kMaxTrialsPerDirection; ++trial) {
            const double value = evaluate_step_scale(objective, config, start, scale * ratio);
            if (value >= best_value && (std::isfinite(best_value) || ratio > 1)) break;
            best_value = value;
            scale *= ratio;
        }
    }
    return scale;
}

}  // namespace stampede
