#include "train/fit_driver.hpp"

#include "losses/loss_registry.hpp"
#include "train/option_validation.hpp"
#include "train/solver_selection.hpp"

namespace stampede {
namespace {

constexpr double kDefaultCheckpointSeconds = 60;

TrainOptions resolve_options(TrainOptions options, const Communicator& communicator) {
    validate(options);
    options.loss = get_requested_loss(options.loss, options.custom_loss != nullptr);
    if (!has_loss_optimum(options) && !options.search_step) {
        options.step = options.step.value_or(1);
        options.schedule = options.schedule.value_or(Schedule::constant);
    }
    validate_solver_options(select_solver(options), options);
    if (!communicator.is_single_rank()) validate_distributed_options(select_solver(options), options);
    return options;
}

int select_thread_count(const TrainOptions& options, const Communicator& communicator) {
    if (options.threads) return *options.threads;
    const bool is_serial =
        is_sequential(select_solver(options)) || get_solver_descriptor(options.solver).defaults_to_one_thread;
    return is_serial ? 1 : communicator.get_default_thread_count();
}

}  // namespace

bool is_sequential(Solver solver) {
    return !get_solver_descriptor(solver).supports(Capability::threads);
}

FitDriver::FitDriver(const TrainOptions& options, const Communicator& communicator)
    : options_(resolve_options(options, communicator)),
      solver_(get_solver_descriptor(select_solver(options_))),
      thread_count_(select_thread_count(options_, communicator)),
      pool_(thread_count_) {}

bool FitDriver::has_optimum() const {
    return solver_.has_optimum && has_loss_optimum(options_);
}

std::pair<std::unique_ptr<Optimizer>, Summary> FitDriver::run_solvers(Objective& objective, SolverLoopConfig config,
                                                                      const MakeModel& make_model) const {
    const bool has_other_tolerance = options_.gradient_tol || options_.step_tol;
    config.stopping = {
        .tol = options_.tol,
        .gradient_tol = options_.gradient_tol,
        .step_tol = options_.step_tol,
        .stops_at_tol = !has_other_tolerance || options_.tol != TrainOptions{}.tol,
        .max_epochs = options_.max_epochs.value_or(has_optimum() ? solver_.default_max_epochs : kDefaultMaxEpochs)};
    config.has_optimum = has_optimum();
    config.start_time = start_time_;
    config.checks_every_epoch = options_.history;
    config.report_interval = options_.history_every;
    config.checkpoint_seconds = options_.checkpoint_seconds.value_or(kDefaultCheckpointSeconds);
    Summary summary;
    config.report_progress = [&](Progress progress, Optimizer& optimizer) {
        if (options_.history) summary.history.push_back(progress);
        if (!options_.callback) return true;
        if (make_model) progress.model = [&] { return make_model(optimizer.get_weights()); };
        return options_.callback(progress);
    };
    SolverResult result = run_solver_loop(objective, config);
    summary.l2 = objective.get_penalty().l2;
    summary.l1 = objective.get_penalty().l1;
    summary.solver = result.first_solver;
    summary.method = std::move(result.description);
    summary.threads = thread_count_;
    summary.epochs = result.epoch_count;
    summary.objective = result.objective;
    summary.gap = result.gap;
    summary.stop = result.termination_reason;
    summary.fallbacks = std::move(result.fallbacks);
    return {std::move(result.optimizer), std::move(summary)};
}

}  // namespace stampede
