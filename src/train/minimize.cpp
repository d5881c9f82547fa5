#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/format.hpp"
#include "objective/sum_objective.hpp"
#include "stampede/custom.hpp"
#include "stampede/error.hpp"
#include "train/fit_driver.hpp"
#include "train/option_validation.hpp"
#include "train/setup.hpp"
#include "train/solver_selection.hpp"

namespace stampede {
namespace {

void validate_weights(const FiniteSum& sum, std::span<const double> weights) {
    if (weights.size() != sum.dimension()) {
        throw UsageError(
            format_text("the sum has dimension {}, but the weights have {}", sum.dimension(), weights.size()));
    }
    for (std::size_t j = 0; j < weights.size(); ++j) {
        if (!std::isfinite(weights[j]))
            throw DataError(format_text("coordinate {} of the weights is {}", j, weights[j]));
    }
}

double compute_difference_error(double derivative, double point_value, FunctionRef<double(double)> function) {
    const double step_size = 1e-5 * std::max(1.0, std::abs(point_value));
    const double difference = (function(point_value + step_size) - function(point_value - step_size)) / (2 * step_size);
    const double error = std::abs(difference - derivative) / std::max(1.0, std::abs(derivative));
    return std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
}

}  // namespace

Solution minimize(const FiniteSum& sum, std::span<const double> start, const TrainOptions& options) {
    const FitDriver driver(options);
    validate_weights(sum, start);
    validate_finite_sum_options(driver.get_solver().solver, options);
    SumObjective objective(sum, make_penalty(options, 0, {.feature_count = start.size()}),
                           driver.get_solver().is_thread_count_invariant, driver.get_pool());
    SolverPlan plan = make_solver_plan(options, objective, {});

    const WeightLayout& layout = objective.get_layout();
    const Penalty& penalty = objective.get_penalty();
    Buffer<double> origin(layout.size());
    // Lazy updates never reach a coordinate on which no term depends, so it starts at its optimum, zero.
    const bool is_lazy =
        !layout.is_dense && penalty.l1 + penalty.l2 > 0 && plan.options.sgd.recurrence.uses_lazy_penalty;
    for (std::size_t j = 0; j < start.size(); ++j) {
        const bool is_unused = is_lazy && objective.get_statistics().column_nonzero_counts[j] == 0;
        origin[layout.get_index(j, 0)] = is_unused || (penalty.nonnegative && start[j] < 0) ? 0 : start[j];
    }
    auto [optimizer, summary] =
        driver.run_solvers(objective, {.plan = std::move(plan), .start = {origin}, .origin = origin});
    const auto weights = optimizer->get_weights().subspan(layout.get_intercept_block_size(), start.size());
    summary.loss = Loss::custom;
    summary.fit_seconds = driver.get_fit_seconds();
    return {{weights.begin(), weights.end()}, std::move(summary)};
}

double gradient_error(const FiniteSum& sum, std::size_t term, std::span<const double> weights) {
    validate_weights(sum, weights);
    if (term >= sum.terms())
        throw UsageError(format_text("term {} is out of range; the sum has {} terms", term, sum.terms()));
    std::vector<double> point(weights.begin(), weights.end());
    if (std::vector<std::uint32_t> support; sum.support(term, support)) {
        point.clear();
        for (const std::uint32_t j : support) {
            if (j >= weights.size()) reject_coordinate(term, j, weights.size());
            point.push_back(weights[j]);
        }
    }
    std::vector<double> gradient(point.size());
    std::vector<double> unused(point.size());
    sum.evaluate(term, point, gradient);
    double max_error = 0;
    for (std::size_t t = 0; t < point.size(); ++t) {
        const double point_value = point[t];
        max_error = std::max(max_error, compute_difference_error(gradient[t], point_value, [&](double value) {
                                 point[t] = value;
                                 std::ranges::fill(unused, 0.0);
                                 return sum.evaluate(term, point, unused);
                             }));
        point[t] = point_value;
    }
    return max_error;
}

double gradient_error(const CustomLoss& loss, double label, double score) {
    return compute_difference_error(loss.slope(label, score), score,
                                    [&](double value) { return loss.value(label, value); });
}

}  // namespace stampede
