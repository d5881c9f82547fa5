#include "solvers/solver_loop.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/format.hpp"
#include "kernels/length.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Relative rounding error of the primal and dual sums, added to every gap.
constexpr double kGapRoundingError = 1e-14;
/// An exact fit has F* = 0, so the denominator of a relative gap is at least this fraction of F at the origin.
constexpr double kMinRelativeObjective = 1e-12;
/// Fraction of `tol` that a suboptimality estimate must reach, since it is not a bound.
constexpr double kEstimateSafetyFactor = 0.01;
/// A final objective that exceeds F at the origin by this multiple of it counts as divergence.
constexpr double kDivergenceRatio = 100;
constexpr double kStepReductionFactor = 8;
constexpr double kMinStepScale = 1e-30;

class SolverLoop {
public:
    SolverLoop(Objective& objective, const SolverLoopConfig& config)
        : objective_(objective), config_(config), stopping_(config.stopping), options_(config.plan.options) {}

    SolverResult run() {
        if (stopping_.step_tol) measure_weight_change(config_.start.weights);
        if (config_.saved_state) {
            StateArchive archive(config_.saved_state->bytes);
            serialize(archive);
        } else {
            result_.first_solver = config_.plan.sequence.front();
            start_solver(result_.first_solver, start_);
        }
        std::optional<Stop> stop;
        while (!stop) {
            if (is_epoch_finished_ && !is_last_epoch()) {
                ++result_.epoch_count;
                optimizer_->run_epoch();
            }
            // The last epoch forces a check that a longer run would skip, so it is saved before that check.
            is_epoch_finished_ = false;
            const bool is_last = is_last_epoch();
            if (is_last) save_checkpoint();
            stop = finish_epoch();
            is_epoch_finished_ = !stop || stop == Stop::cancelled;
            if (!is_last && (stop || is_checkpoint_due())) save_checkpoint();
        }
        if (stop == Stop::cancelled) compute_metrics();
        result_.termination_reason = *stop;
        result_.description += optimizer_->describe_settings();
        optimizer_->after_update = nullptr;
        result_.optimizer = std::move(optimizer_);
        return std::move(result_);
    }

private:
    [[nodiscard]] bool is_last_epoch() const { return result_.epoch_count >= stopping_.max_epochs; }

    [[nodiscard]] bool is_checkpoint_due() const {
        return config_.save_checkpoint &&
               objective_.get_communicator().any(get_elapsed_seconds(last_save_time_) >= config_.checkpoint_seconds);
    }

    void serialize(StateArchive& archive) {
        // The preconditioner depends on the memory limit, which may differ on resuming. Version 1 always allowed it.
        const bool is_version1 = archive.is_restoring() && config_.saved_state->version == 1;
        if (is_version1) options_.quasi_newton.allows_factorized_preconditioner = true;
        if (!is_version1) archive(options_.quasi_newton.allows_factorized_preconditioner, result_.fallbacks);
        archive(solver_, result_.first_solver, start_.step_scale);
        const bool is_fallback = solver_ != result_.first_solver;
        if (archive.is_restoring())
            start_solver(solver_, is_fallback ? StartPoint{start_.weights, StartMode::fallback} : start_);
        archive(result_.epoch_count, result_.description, result_.gap, is_epoch_finished_, earlier_counters_);
        archive(lower_bound_, *optimizer_, previous_weights_);
        // Version 1 has no fallback list, so the checkpoint's epoch stands for that of the switch.
        if (is_version1 && is_fallback) result_.fallbacks = {{solver_, result_.epoch_count}};
    }

    void save_checkpoint() {
        if (!config_.save_checkpoint || !optimizer_->is_finite()) return;
        StateArchive archive;
        serialize(archive);
        config_.save_checkpoint(optimizer_->get_weights(), archive.get_output());
        last_save_time_ = std::chrono::steady_clock::now();
    }

    /// Destroys the current optimizer first, so that the memory of two solvers is never allocated at once.
    void start_solver(Solver solver, const StartPoint& start) {
        if (optimizer_) {
            earlier_counters_.iteration_count += optimizer_->get_counters().iteration_count;
            earlier_counters_.operation_count += optimizer_->get_counters().operation_count;
        }
        optimizer_.reset();
        solver_ = solver;
        optimizer_ = get_solver_descriptor(solver).make_optimizer(objective_, options_, start);
        if (!config_.report_interval) return;
        optimizer_->after_update = [this] {
            const bool is_due = optimizer_->get_counters().iteration_count % *config_.report_interval == 0;
            return !is_due || !optimizer_->is_finite() || report_progress(compute_metrics(), result_.epoch_count - 1);
        };
    }

    std::optional<Stop> finish_epoch() {
        const bool is_last = is_last_epoch();
        const bool is_stalled = stopping_.tol > 0 && optimizer_->is_stalled();
        const bool meets_step_tol =
            stopping_.step_tol && measure_weight_change(optimizer_->get_weights()) <= *stopping_.step_tol;
        const bool is_check_due = (stopping_.tol > 0 && optimizer_->should_check_convergence(stopping_.tol)) ||
                                  is_last || is_stalled || meets_step_tol || needs_gradient_norm();
        std::optional<ConvergenceMetrics> metrics;
        if (optimizer_->is_finite() && is_check_due) metrics = compute_metrics();
        if (!optimizer_->is_finite() || (metrics && has_diverged(metrics->objective))) {
            restart_after_divergence();
            return std::nullopt;
        }

        const std::optional<Stop> stop = metrics ? check_termination(*metrics) : std::nullopt;
        const bool should_continue = report_progress(metrics, result_.epoch_count);
        if (stop) return stop;
        if (meets_step_tol) return Stop::stationary;
        if (is_last && should_continue) return Stop::max_epochs;
        if (is_stalled && !is_last) {
            const bool is_worse_than_origin = metrics && metrics->objective > get_origin_objective();
            if (!switch_to_fallback(is_worse_than_origin ? config_.origin : optimizer_->get_weights()))
                return Stop::stalled;
        }
        return should_continue ? std::nullopt : std::optional(Stop::cancelled);
    }

    /// Returns false if the current solver has no fallback.
    bool switch_to_fallback(std::span<const double> weights) {
        const std::vector<Solver>& sequence = config_.plan.sequence;
        const auto current = std::ranges::find(sequence, solver_);
        if (sequence.end() - current <= 1) return false;
        const Fallback& fallback = result_.fallbacks.emplace_back(current[1], result_.epoch_count + 1);
        result_.description += format_text("{}; from epoch {}, {}: ", optimizer_->describe_settings(), fallback.epoch,
                                           name_of(fallback.solver));
        start_solver(fallback.solver, {Buffer<double>::copy_from(weights), StartMode::fallback});
        return true;
    }

    [[nodiscard]] bool needs_gradient_norm() const { return config_.checks_every_epoch || stopping_.gradient_tol; }

    /// The gap uses the best lower bound of all checks so far.
    ConvergenceMetrics compute_metrics() {
        const ConvergenceMetrics metrics = optimizer_->compute_metrics({stopping_.tol > 0, needs_gradient_norm()});
        result_.objective = metrics.objective;
        if (!metrics.lower_bound || !config_.has_optimum) return metrics;
        lower_bound_ = std::max(lower_bound_, *metrics.lower_bound);
        const double excess = std::max(metrics.objective - lower_bound_, 0.0);
        result_.gap = kGapRoundingError + (excess > 0 ? excess / clamp_gap_denominator(lower_bound_) : 0);
        return metrics;
    }

    std::optional<Stop> check_termination(const ConvergenceMetrics& metrics) {
        const double tol = stopping_.tol;
        if (stopping_.gradient_tol && metrics.gradient_norm <= stopping_.gradient_tol) return Stop::stationary;
        if (tol == 0 || !get_solver_descriptor(solver_).has_optimum) return {};
        if (result_.gap)
            return *result_.gap <= tol && stopping_.stops_at_tol ? std::optional(Stop::converged) : std::nullopt;
        if (metrics.is_separated && !objective_.get_penalty().bounds_weights()) return Stop::separable;
        if (!config_.has_optimum || !stopping_.stops_at_tol) return {};
        if (metrics.coordinate_decrease > tol * clamp_gap_denominator(std::abs(metrics.objective))) return {};
        const bool is_smooth = objective_.get_statistics().traits.is_differentiable;
        if (metrics.estimated_suboptimality) {
            const double threshold = kEstimateSafetyFactor * tol * clamp_gap_denominator(std::abs(metrics.objective));
            if (*metrics.estimated_suboptimality > threshold) return {};
            return is_smooth ? Stop::stationary : Stop::stalled;
        }
        if (is_smooth && metrics.scaled_gradient_norm <= tol * get_origin_gradient_norm()) return Stop::stationary;
        return {};
    }

    /// Returns false once the callback has cancelled the fit on any rank.
    bool report_progress(const std::optional<ConvergenceMetrics>& metrics, std::size_t epoch) {
        if (is_cancelled_) return false;
        const WorkCounters& counters = optimizer_->get_counters();
        Progress progress{.epoch = epoch,
                          .max_epochs = stopping_.max_epochs,
                          .iteration = earlier_counters_.iteration_count + counters.iteration_count,
                          .seconds = get_elapsed_seconds(config_.start_time),
                          .operations = earlier_counters_.operation_count + counters.operation_count,
                          .step = counters.step_size,
                          .objective = metrics ? std::optional(metrics->objective) : std::nullopt,
                          .gap = metrics ? result_.gap : std::nullopt,
                          .gradient_norm = metrics ? metrics->gradient_norm : std::nullopt,
                          .valid_loss = {},
                          .model = {}};
        is_cancelled_ = objective_.get_communicator().any(!config_.report_progress(std::move(progress), *optimizer_));
        return !is_cancelled_;
    }

    /// A decaying step size can recover from a large objective, so its magnitude is tested only in the last epoch.
    bool has_diverged(double objective) {
        if (!std::isfinite(objective)) return true;
        if (!is_last_epoch() || !config_.has_optimum || (result_.gap && *result_.gap < 1)) return false;
        return objective > get_origin_objective() + kDivergenceRatio * std::abs(get_origin_objective());
    }

    void restart_after_divergence() {
        if (options_.sgd.step_size) {
            throw DivergedError(
                format_text("the fit diverged in epoch {}; try a smaller `step` than {:g}, or remove it",
                            result_.epoch_count, *options_.sgd.step_size));
        }
        if (is_last_epoch()) --result_.epoch_count;
        // A solver without a step size gains nothing from a second restart.
        const bool has_step_size = get_solver_descriptor(solver_).supports(Capability::step_size);
        if (!has_step_size && start_.follows_divergence() && switch_to_fallback(config_.origin)) return;
        start_.step_scale /= kStepReductionFactor;
        if (start_.step_scale < kMinStepScale)
            throw DivergedError("the objective is not finite for any step size; check the scale of the data");
        start_solver(config_.plan.sequence.front(), start_);
    }

    /// Euclidean distance, in the user's units, from the weights of the previous call.
    double measure_weight_change(std::span<const double> weights) {
        auto current = Buffer<double>::copy_from(weights);
        objective_.convert_to_user_weights(current.data());
        double sum = 0;
        for (std::size_t i = 0; i < previous_weights_.size(); ++i)
            sum += std::pow(current[i] - previous_weights_[i], 2);
        previous_weights_ = std::move(current);
        return std::sqrt(sum);
    }

    /// Applies `kMinRelativeObjective`. That costs a pass, which is skipped if `value` is near the current objective.
    double clamp_gap_denominator(double value) {
        if (value > 0 && value > result_.objective / 2 && objective_.has_dual_bound()) return value;
        return std::max(
            {value, kMinRelativeObjective * std::abs(get_origin_objective()), std::numeric_limits<double>::min()});
    }

    double get_origin_objective() {
        if (!origin_objective_) {
            const double* origin = config_.origin.data();
            origin_objective_ = objective_.evaluate(origin, nullptr).loss + objective_.compute_penalty(origin);
        }
        return *origin_objective_;
    }

    double get_origin_gradient_norm() {
        if (!origin_gradient_norm_) {
            Buffer<double> gradient(config_.origin.size());
            objective_.evaluate(config_.origin.data(), gradient.data());
            origin_gradient_norm_ = compute_norm(gradient);
        }
        return *origin_gradient_norm_;
    }

    Objective& objective_;
    const SolverLoopConfig& config_;
    const StoppingCriteria& stopping_;
    SolverOptions options_;
    StartPoint start_ = config_.start;
    SolverResult result_;
    Solver solver_ = Solver::automatic;
    std::unique_ptr<Optimizer> optimizer_;
    WorkCounters earlier_counters_;  ///< Totals of the optimizers that were replaced.
    double lower_bound_ = -std::numeric_limits<double>::infinity();
    bool is_cancelled_ = false;
    bool is_epoch_finished_ = true;  ///< Whether `finish_epoch` has run for the latest epoch.
    std::chrono::steady_clock::time_point last_save_time_ = config_.start_time;
    std::optional<double> origin_objective_;
    std::optional<double> origin_gradient_norm_;
    Buffer<double> previous_weights_;
};

}  // namespace

double get_elapsed_seconds(std::chrono::steady_clock::time_point start_time) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count();
}

SolverResult run_solver_loop(Objective& objective, const SolverLoopConfig& config) {
    return SolverLoop(objective, config).run();
}

}  // namespace stampede
