#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/state_archive.hpp"
#include "objective/objective.hpp"

namespace stampede {

class DualVariableSource;

/// Result of a convergence check. F is the objective and F* its minimum.
struct ConvergenceMetrics {
    double objective = 0;
    std::optional<double> lower_bound{};              ///< Dual bound on F*.
    std::optional<double> estimated_suboptimality{};  ///< F − F* under a quadratic model.
    std::optional<double> gradient_norm{};            ///< Of the minimum-norm subgradient, in the user's units.
    std::optional<double> scaled_gradient_norm{};     ///< The same in the solver's preconditioned units.
    bool is_separated = false;                        ///< Every row is classified correctly.
    double coordinate_decrease = 0;                   ///< See `Objective::estimate_coordinate_decrease`.
};

struct MetricsRequest {
    bool needs_lower_bound = true;
    bool needs_gradient_norm = false;
};

struct WorkCounters {
    std::size_t iteration_count = 0;
    double operation_count = 0;
    std::optional<double> step_size{};  ///< Of the last update.
};

enum class StartMode {
    cold,      ///< From the origin.
    warm,      ///< From the weights of an earlier fit.
    fallback,  ///< From the weights of a stalled solver.
};

struct StartPoint {
    std::span<const double> weights;  ///< In the solver's units.
    StartMode mode = StartMode::cold;
    double step_scale = 1;  ///< Multiplier of a derived step size; reduced at each restart after divergence.

    [[nodiscard]] bool follows_divergence() const { return step_scale < 1; }
};

/// An iterative algorithm. It runs epochs; `run_solver_loop` decides when to check convergence and when to stop.
class Optimizer {
public:
    Optimizer(const Optimizer&) = delete;
    Optimizer& operator=(const Optimizer&) = delete;
    virtual ~Optimizer() = default;

    virtual void run_epoch() = 0;

    /// The current solution, in the solver's units. Valid until the next epoch.
    virtual std::span<const double> get_weights() = 0;

    /// A cheap prediction of whether `compute_metrics`, which costs about one epoch, would certify a gap of `tol`.
    [[nodiscard]] virtual bool should_check_convergence(double tol) const = 0;

    /// The default computes the gradient at `get_weights()` and uses the loss derivatives as the dual point.
    virtual ConvergenceMetrics compute_metrics(const MetricsRequest& request);

    /// False after the iterates have overflowed.
    [[nodiscard]] virtual bool is_finite() const { return true; }

    /// Whether progress has stopped or the iteration limit is reached.
    [[nodiscard]] virtual bool is_stalled() const { return false; }

    /// The resolved settings, for `Summary::method`.
    [[nodiscard]] virtual std::string describe_settings() const = 0;

    /// Saves or restores all state that epochs modify, so that a new instance resumes with identical results.
    virtual void serialize(StateArchive& archive) { archive(counters_); }

    [[nodiscard]] const WorkCounters& get_counters() const { return counters_; }

    /// If set, the mini-batch optimizer calls it after each update. Returning false ends the epoch.
    std::function<bool()> after_update;

protected:
    explicit Optimizer(Objective& objective) : objective_(objective) {}

    /// `source` may be null, and otherwise requires a linear model.
    Evaluation evaluate(const double* weights, double* gradient, const DualVariableSource* source);

    ConvergenceMetrics compute_metrics_from_gradient(const double* weights, const double* gradient,
                                                     const Evaluation& evaluation, const DualVariableSource* source,
                                                     const MetricsRequest& request);

    /// The relative duality gap without the intercepts' zero-sum constraint. It needs no pass over the data.
    [[nodiscard]] double estimate_duality_gap(const double* weights, const double* gradient,
                                              const Evaluation& evaluation) const;

    /// Counts one multiplication and one addition per nonzero and output, for the scores and for the gradient.
    void count_passes(double pass_count);

    Objective& objective_;
    WorkCounters counters_;
};

}  // namespace stampede
