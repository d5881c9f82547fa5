#include "stampede/train.hpp"

#include <cmath>
#include <utility>

#include "base/usage_errors.hpp"
#include "models/assemble.hpp"
#include "models/model_objective.hpp"
#include "models/model_registry.hpp"
#include "options/loss_options.hpp"
#include "train/checkpoint.hpp"
#include "train/fit_driver.hpp"
#include "train/inherited_options.hpp"
#include "train/setup.hpp"
#include "train/solver_selection.hpp"
#include "train/target_builder.hpp"
#include "train/warm_start.hpp"

namespace stampede {
namespace {

/// A warm start is discarded if its loss exceeds that of the cold start by this factor.
constexpr double kMaxWarmStartLossRatio = 1000;

/// A user's step size refers to the original columns, and so does a norm. A solver without an optimum measures its
/// steps on the weights alone, which centering does not change.
ConditioningOptions select_conditioning(const FitDriver& driver, const Penalty& penalty) {
    const TrainOptions& options = driver.get_options();
    const bool is_step_derived = make_sgd_options(options).is_step_derived();
    return {.intercept = options.intercept,
            .allows_centering = is_step_derived || !driver.get_solver().has_optimum,
            .scale = is_step_derived && !penalty.is_nonseparable(),
            .standardize = options.standardize,
            .l2 = penalty.l2};
}

/// A model of another loss, or of data in other units, can make exp(score) overflow.
bool should_discard_warm_start(Objective& objective, const Buffer<double>& start, const Buffer<double>& origin) {
    const double origin_loss = objective.evaluate(origin.data(), nullptr).loss;
    return !(objective.evaluate(start.data(), nullptr).loss <= kMaxWarmStartLossRatio * std::abs(origin_loss));
}

Fit fit_model(const Dataset& data, const TrainOptions& user_options, const Model* earlier,
              DualWarmStart* dual_warm_start = nullptr, std::size_t concurrent_fit_count = 1) {
    const Samples& samples = data.samples();
    const FitDriver driver(user_options, samples.communicator);
    const TrainOptions& options = driver.get_options();

    Targets targets = make_targets(samples, options, driver.get_pool());
    validate_loss_options(targets.loss, options);
    validate_score_offsets(samples, targets);
    const MappedFile resume_file = options.resume ? map_file(*options.resume) : MappedFile();
    const TrainOptions problem_options =
        restore_label_scaled_defaults(options, targets.loss, resume_file, driver.get_pool());
    const ResolvedLoss resolved = resolve_loss(targets, problem_options, driver.get_pool(), samples.communicator);
    const LossSettings& loss = resolved.settings;
    const WeightLayout layout{samples.rows.width, loss.outputs, samples.rows.is_dense(), options.intercept};
    const MemoryBudget budget(samples, layout, options, driver.get_thread_count(), concurrent_fit_count);
    budget.require_memory(driver.get_solver().solver);
    Penalty penalty =
        make_penalty(problem_options, driver.has_optimum() ? resolved.l2_factor / targets.total_weight : 0, layout);
    const LinearObjectiveOptions settings{loss, select_conditioning(driver, penalty),
                                          driver.get_solver().is_thread_count_invariant};
    const ModelType& model_type = get_default_model_type();
    const auto model_objective =
        model_type.make_objective({samples, std::move(targets), std::move(penalty), settings, driver.get_pool()});
    Objective& objective = model_objective->get_objective();

    SolverLoopConfig config{.plan = make_solver_plan(options, objective, budget)};
    config.plan.options.sdca.warm_start = dual_warm_start;
    const ModelSettings model_settings = make_model_settings(
        loss, objective.get_penalty().l2, objective.get_penalty().l1, options.intercept, config.plan.sequence.front());
    const CheckpointStore checkpoints(samples, *model_objective, options, model_settings, resume_file);
    const Model* checkpoint_model = checkpoints.get_model();
    if (checkpoint_model != nullptr) earlier = checkpoint_model;

    // With a user's step size, the fit starts from zero, as published recurrences do.
    const Buffer<double> origin = settings.conditioning.allows_centering
                                      ? model_objective->make_initial_parameters()
                                      : Buffer<double>(objective.get_layout().size());
    Buffer<double> warm_start;
    if (earlier != nullptr) warm_start = model_objective->import_parameters(earlier->data());
    samples.communicator.require_identical(std::as_bytes(std::span(warm_start)), "the model that they start from");
    const bool is_discarded = earlier != nullptr && checkpoint_model == nullptr && dual_warm_start == nullptr &&
                              config.plan.options.sgd.is_step_derived() &&
                              should_discard_warm_start(objective, warm_start, origin);
    config.origin = origin;
    config.start = earlier != nullptr && !is_discarded ? StartPoint{warm_start, StartMode::warm} : StartPoint{origin};

    const auto make_model = [&](std::span<const double> weights) {
        return assemble_model({&model_type, model_settings, model_objective->get_targets().classes, samples.features,
                               model_objective->export_coefficients(weights)});
    };
    config.saved_state = checkpoints.get_state();
    if (options.checkpoint) {
        config.save_checkpoint = [&](std::span<const double> weights, std::string_view state) {
            checkpoints.save_checkpoint(make_model(weights), state);
        };
    }
    auto [optimizer, summary] = driver.run_solvers(objective, std::move(config), make_model);
    Model model = make_model(optimizer->get_weights());
    if (checkpoint_model != nullptr)
        summary.method.insert(0, "from the weights of a checkpoint made with other settings: ");
    if (is_discarded) summary.method.insert(0, "from zero, which has a far lower loss than the initial model: ");
    summary.method += model_objective->describe_preconditioning();
    summary.loss = loss.loss;
    summary.fit_seconds = driver.get_fit_seconds();
    return {std::move(model), std::move(summary)};
}

}  // namespace

Fit train(const Dataset& data, const TrainOptions& options) {
    return fit_model(data, options, nullptr);
}

Fit train(const Dataset& data, const TrainOptions& options, const Model& start) {
    return fit_model(data, inherit_training_options(options, start, data), &start);
}

Fit train_warm_started(const Dataset& data, const TrainOptions& options, const Model* earlier,
                       DualWarmStart& warm_start, std::size_t concurrent_fit_count) {
    reject_options({{"checkpoint", options.checkpoint.has_value()}, {"resume", options.resume.has_value()}},
                   "checkpoints are for a single fit; use train");
    return fit_model(data, options, earlier, &warm_start, concurrent_fit_count);
}

}  // namespace stampede
