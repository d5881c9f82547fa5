#include "solvers/optimizer.hpp"

#include <numeric>

#include "kernels/length.hpp"
#include "objective/linear_objective.hpp"

namespace stampede {
namespace {

/// Under a nonseparable penalty, returns the gradient mapping w − prox(w − ∇F) instead.
Buffer<double> compute_min_norm_subgradient(const Objective& objective, const double* weights, const double* gradient) {
    const WeightLayout& layout = objective.get_layout();
    const Penalty& penalty = objective.get_penalty();
    auto subgradient = Buffer<double>::copy_from(std::span(gradient, layout.size()));
    for_all_weights(layout, objective.get_pool(), [&](std::size_t j, std::size_t index) {
        subgradient[index] = penalty.compute_min_norm_subgradient(j, weights[index], gradient[index]);
    });
    if (!penalty.is_nonseparable()) return subgradient;
    for (std::size_t i = 0; i < subgradient.size(); ++i) subgradient[i] = weights[i] - subgradient[i];
    penalty.apply_nonseparable_prox(layout, subgradient.data(), 1);
    for (std::size_t i = 0; i < subgradient.size(); ++i) subgradient[i] = weights[i] - subgradient[i];
    return subgradient;
}

}  // namespace

Evaluation Optimizer::evaluate(const double* weights, double* gradient, const DualVariableSource* source) {
    return source != nullptr ? objective_.get_linear_access()->evaluate(weights, gradient, source)
                             : objective_.evaluate(weights, gradient);
}

ConvergenceMetrics Optimizer::compute_metrics(const MetricsRequest& request) {
    const double* weights = get_weights().data();
    if (!request.needs_lower_bound && !request.needs_gradient_norm) {
        const double penalty = objective_.compute_penalty(weights);
        return {.objective = objective_.evaluate(weights, nullptr).loss + penalty};
    }
    Buffer<double> gradient(objective_.get_layout().size());
    const Evaluation evaluation = objective_.evaluate(weights, gradient.data());
    return compute_metrics_from_gradient(weights, gradient.data(), evaluation, nullptr, request);
}

ConvergenceMetrics Optimizer::compute_metrics_from_gradient(const double* weights, const double* gradient,
                                                            const Evaluation& evaluation,
                                                            const DualVariableSource* source,
                                                            const MetricsRequest& request) {
    ConvergenceMetrics metrics{.objective = evaluation.loss + objective_.compute_penalty(weights),
                               .is_separated = evaluation.is_separated};
    if (objective_.has_dual_bound())
        metrics.lower_bound =
            objective_.get_linear_access()->compute_lower_bound(weights, gradient, evaluation, source);
    if (request.needs_gradient_norm || !metrics.lower_bound) {
        Buffer<double> subgradient = compute_min_norm_subgradient(objective_, weights, gradient);
        metrics.scaled_gradient_norm = compute_norm(subgradient);
        if (!metrics.lower_bound)
            metrics.coordinate_decrease = objective_.estimate_coordinate_decrease(weights, subgradient.data());
        objective_.convert_to_user_gradient(subgradient.data());
        metrics.gradient_norm = compute_norm(subgradient);
    }
    return metrics;
}

double Optimizer::estimate_duality_gap(const double* weights, const double* gradient,
                                       const Evaluation& evaluation) const {
    const WeightLayout& layout = objective_.get_layout();
    const double dual_loss = std::inner_product(weights, weights + layout.output_count, gradient, evaluation.dual_loss);
    const double primal = evaluation.loss + objective_.compute_penalty(weights);
    return 1 - objective_.get_penalty().compute_dual_bound(layout, objective_.get_pool(), dual_loss, gradient) / primal;
}

void Optimizer::count_passes(double pass_count) {
    counters_.operation_count +=
        pass_count * 4 *
        static_cast<double>(objective_.get_statistics().entry_count * objective_.get_layout().output_count);
}

}  // namespace stampede
