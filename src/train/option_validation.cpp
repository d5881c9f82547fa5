#include "train/option_validation.hpp"

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/format.hpp"
#include "base/usage_errors.hpp"
#include "losses/loss_registry.hpp"
#include "options/loss_options.hpp"
#include "solvers/solver_registry.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// `subject` describes the option or property that needs `capability` if `is_needed`.
void require_capability(Solver solver, Capability capability, bool is_needed, std::string_view subject) {
    if (!is_needed || get_solver_descriptor(solver).supports(capability)) return;
    std::vector<std::string_view> alternatives;
    for (const SolverDescriptor& descriptor : get_solver_descriptors()) {
        if (descriptor.supports(capability)) alternatives.push_back(descriptor.name);
    }
    throw UsageError(format_text("{} is incompatible with `solver={}`; use `solver` {}", subject, name_of(solver),
                                 join(alternatives, ", ")));
}

void validate_capabilities(Solver solver, const TrainOptions& options) {
    using enum Capability;
    const auto require = [&](Capability capability, bool is_set, std::string_view option) {
        if (is_set) require_capability(solver, capability, true, format_option(option));
    };
    require(update_rule, options.update.has_value(), "update");
    require(update_rule, options.momentum.has_value(), "momentum");
    require(update_rule, options.average.value_or(false), "average");
    require(update_rule, !has_loss_optimum(options), "loss=perceptron");
    require(step_size, options.step.has_value(), "step");
    require(step_search, options.search_step, "search_step");
    require(schedule, options.schedule.has_value(), "schedule");
    require(backtracking, options.schedule == Schedule::backtracking, "schedule=backtracking");
    require(schedule, options.decay.has_value(), "decay");
    require(batches, options.batch_size.value_or(1) > 1, "batch_size");
    require(batches, options.history_every.has_value(), "history_every");
    require(row_sampling, options.batch_size.has_value(), "batch_size");
    require(row_sampling, options.order.has_value(), "order");
    require(sampling_without_replacement, options.order == Order::shuffle, "order=shuffle");
    require(sampling_without_replacement, options.order == Order::cyclic, "order=cyclic");
    require(replicas, !options.private_features, "private_features=false");
    require(path_norm, options.path_norm.has_value(), "path_norm");
    require(penalty, options.l2.value_or(0) > 0, "l2");
    require(penalty, options.l1.value_or(0) > 0, "l1");
    require(penalty, options.nonnegative, "nonnegative");
    require(nonseparable_penalty, options.max_norm.has_value(), "max_norm");
    require_capability(solver, nonseparable_penalty, options.proximal != nullptr, "a proximal operator");
    require(threads, options.threads.value_or(1) > 1, "threads");
}

std::vector<std::string_view> list_momentum_rules() {
    std::vector<std::string_view> names;
    for (std::size_t rule = 0; rule < names_of(Update{}).size(); ++rule) {
        if (get_rule_traits(static_cast<Update>(rule)).uses_momentum) names.push_back(names_of(Update{})[rule]);
    }
    return names;
}

}  // namespace

bool has_loss_optimum(const TrainOptions& options) {
    return !options.loss || get_loss_descriptor(*options.loss).has_optimum;
}

void validate_solver_options(Solver solver, const TrainOptions& options) {
    validate_capabilities(solver, options);
    const Update update = options.update.value_or(options.momentum ? Update::nesterov : Update::plain);
    const bool backtracks = options.schedule == Schedule::backtracking;
    const bool is_nonseparable = options.max_norm || options.proximal;
    const bool is_accelerated = update == Update::nesterov && !options.momentum &&
                                get_solver_descriptor(solver).supports(Capability::backtracking);
    const bool is_proximal_gradient = update == Update::plain || is_accelerated;
    if (options.momentum && !get_rule_traits(update).uses_momentum)
        throw UsageError(format_text("`momentum` requires `update` {}", join(list_momentum_rules(), ", ")));
    require_usage(!options.checkpoint_seconds || options.checkpoint, "`checkpoint_seconds` requires `checkpoint`");
    reject_options({{"history_every", options.history_every && (options.checkpoint || options.resume)}},
                   "checkpoints are written between epochs");
    require_usage(!options.shrink || backtracks, "`shrink` requires `schedule=backtracking`");
    require_usage(
        !options.decay || (!backtracks && options.schedule.value_or(Schedule::constant) != Schedule::constant),
        "`decay` requires `schedule` inverse, inverse-sqrt or exponential");
    require_usage(!backtracks || is_proximal_gradient,
                  "`schedule=backtracking` requires `update=plain`, or `update=nesterov` without `momentum`");
    require_usage(!is_nonseparable || is_proximal_gradient,
                  "`max_norm` and proximal operators require `update=plain`, or `update=nesterov` with `solver=gd`");
    reject_options({{"standardize", options.standardize && is_nonseparable}},
                   "`max_norm` and proximal operators use the data's units");
    reject_options({{"l1", options.proximal && options.l1.value_or(0) > 0},
                    {"nonnegative", options.proximal && options.nonnegative},
                    {"max_norm", options.proximal && options.max_norm}},
                   "a proximal operator must implement every penalty and constraint except `l2`");
    require_usage(!options.search_step || !options.step, "`search_step` is incompatible with `step`; remove one");
    require_usage(
        has_loss_optimum(options) || (options.l1.value_or(0) + options.l2.value_or(0) == 0 && !options.standardize),
        "`loss=perceptron` accepts no penalty, which would make its optimum zero; use `loss=hinge`");
}

void validate_finite_sum_options(Solver solver, const TrainOptions& options) {
    reject_options({{"loss", options.loss.has_value()},
                    {"custom_loss", options.custom_loss != nullptr},
                    {"standardize", options.standardize},
                    {"positive", options.positive.has_value()},
                    {"class_weight", options.balance_classes || !options.class_weight.empty()}},
                   "a finite sum has no loss, classes or features; use train() for a linear model");
    validate_loss_options(get_default_loss(false), options);
    reject_options({{"checkpoint", options.checkpoint.has_value()}, {"resume", options.resume.has_value()}},
                   "checkpoints store a linear model; restart a finite sum from its weights");
    require_capability(solver, Capability::finite_sum, true, "a finite sum");
}

void validate_distributed_options(Solver solver, const TrainOptions& options) {
    require_usage(
        has_loss_optimum(options) || solver == options.solver,
        "`loss=perceptron` is sequential by default; across ranks add `solver=minibatch`, or use `loss=hinge`");
    require_capability(solver, Capability::ranks, true, "training across ranks");
    reject_options({{"search_step", options.search_step}}, "across ranks it would sample one rank's rows; give `step`");
}

void validate_objective(Solver solver, const Objective& objective) {
    require_capability(solver, Capability::nonsmooth_loss, !objective.get_statistics().traits.is_differentiable,
                       "a loss that is not differentiable");
    require_capability(solver, Capability::no_dual_bound, !objective.has_dual_bound(),
                       "an objective with `l2` and `l1` both 0, or a loss without a conjugate,");
}

}  // namespace stampede
