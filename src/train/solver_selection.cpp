#include "train/solver_selection.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/format.hpp"
#include "base/usage_errors.hpp"
#include "objective/linear_objective.hpp"
#include "solvers/full_batch/hessian_approximation.hpp"
#include "solvers/full_batch/lbfgs_history.hpp"
#include "train/option_validation.hpp"

namespace stampede {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Added to the cost of a pass, in multiplications, so that small problems always select Newton's method.
constexpr double kPassOverhead = 1e6;
/// The highest cost of a Newton step, in passes, at which Newton's method is preferred to each alternative.
constexpr double kMaxNewtonCostVersusSdca = 4;
constexpr double kMaxNewtonCostVersusScaledSdca = 20;
constexpr double kMaxNewtonCostVersusLbfgs = 30;
constexpr double kMaxNewtonCostVersusSlowSolver = 300;  ///< Orthant-wise L-BFGS, or any solver after SDCA has stalled.
constexpr double kMinLbfgsIterationsBeforeFallback = 100;

/// See `SdcaOptions::max_gap_ratio`. SDCA stops sooner if its fallback is likely to be faster, and never for stagnation
/// if it has no usable fallback.
constexpr double kGapRatioWithFasterFallback = 0.6;
constexpr double kGapRatioWithSlowerFallback = 0.9;
/// Under `auto`, SDCA may use this many passes plus the cost of the Hessians that Newton's method would need.
constexpr double kBaseSdcaPassCount = 20;
constexpr double kSmoothHessianCount = 6;
constexpr double kNonsmoothHessianCount = 40;

constexpr double kMaxRareClassFraction = 2e-3;
constexpr double kMaxRareClassConditionNumber = 5000;

/// With a very rare class, the intercept leaves a saturating loss little curvature, so L-BFGS needs few iterations,
/// while each rare row causes a large dual step in SDCA.
bool has_extreme_class_imbalance(const LinearObjective& objective) {
    const Penalty& penalty = objective.get_penalty();
    const double curvature = objective.get_minority_class_fraction();
    return objective.get_statistics().traits.has_saturating_derivative && objective.get_layout().has_intercept &&
           !penalty.has_threshold() && penalty.feature_scales.empty() && curvature < kMaxRareClassFraction &&
           curvature * objective.get_mean_squared_norm() < kMaxRareClassConditionNumber * penalty.l2;
}

class SolverPlanner {
public:
    SolverPlanner(const TrainOptions& options, const Objective& objective, const MemoryBudget& budget)
        : options_(options), objective_(objective), linear_(objective.get_linear_access()), budget_(budget) {
        const std::size_t dimension = objective.get_layout().size();
        if (requires_smoothing())
            extra_bytes_ = 2.0 * sizeof(double) *
                           static_cast<double>(objective.get_statistics().get_local_term_count() *
                                               objective.get_layout().get_padded_output_count());
        allows_lbfgs_ = budget.allows_solver(Solver::lbfgs, extra_bytes_);
        const std::size_t default_size = LbfgsHistory::get_default_capacity(dimension);
        const double history_bytes =
            2.0 * sizeof(double) * static_cast<double>((default_size - history_size_) * dimension);
        if (budget.allows_solver(Solver::lbfgs, extra_bytes_ + history_bytes)) {
            history_size_ = default_size;
            extra_bytes_ += history_bytes;
        }
        if (linear_ != nullptr && budget.allows_solver(Solver::newton, estimate_hessian_solver_bytes(false)))
            hessian_cost_ = estimate_hessian_cost(objective, false);
        newton_cost_ = hessian_cost_ / (estimate_pass_cost(objective.get_statistics()) + kPassOverhead);
    }

    [[nodiscard]] SolverPlan make_plan() const {
        Solver first = select_solver(options_);
        if (first == Solver::automatic) first = select_automatically();
        validate_objective(first, objective_);
        if (first == Solver::newton) {
            require_usage(std::isfinite(estimate_hessian_cost(objective_, false)),
                          format_text("the Hessian of {} features, {} outputs and {} rows exceeds the size limit of "
                                      "`solver=newton`; use `solver=lbfgs`",
                                      objective_.get_layout().feature_count, objective_.get_layout().output_count,
                                      objective_.get_statistics().term_count));
            budget_.require_memory(first, estimate_hessian_solver_bytes(false));
        }
        if (first == Solver::lbfgs) budget_.require_memory(first, extra_bytes_);
        SolverPlan plan{.sequence = {first},
                        .options = {make_sgd_options(options_),
                                    make_sdca_options(),
                                    make_quasi_newton_options(),
                                    {options_.path_norm.value_or(Norm::l2), options_.step}}};
        while (const auto fallback = select_fallback_solver(plan.sequence.back())) plan.sequence.push_back(*fallback);
        return plan;
    }

private:
    [[nodiscard]] bool allows_newton() const { return std::isfinite(newton_cost_); }
    [[nodiscard]] bool requires_smoothing() const { return objective_.get_statistics().traits.requires_smoothing; }
    [[nodiscard]] double estimate_hessian_solver_bytes(bool is_shared) const {
        return extra_bytes_ + estimate_hessian_bytes(objective_, is_shared);
    }

    [[nodiscard]] Solver select_automatically() const {
        // SDCA needs many passes if the curvature is uneven across columns, or across rows as under the log link.
        const bool is_uneven =
            linear_ != nullptr && (linear_->get_conditioning().is_scaled() ||
                                   get_loss_descriptor(linear_->get_targets().loss).link == Link::log);
        if (newton_cost_ < (is_uneven ? kMaxNewtonCostVersusScaledSdca : kMaxNewtonCostVersusSdca))
            return Solver::newton;
        if (linear_ == nullptr || !objective_.has_dual_bound()) return select_second_order_solver();
        return allows_lbfgs_ && has_extreme_class_imbalance(*linear_) ? Solver::lbfgs : Solver::sdca;
    }

    /// A nonsmooth loss slows L-BFGS far more than Newton's method.
    [[nodiscard]] Solver select_second_order_solver() const {
        if (requires_smoothing() && allows_newton()) return Solver::newton;
        const double max_cost =
            objective_.get_penalty().has_threshold() ? kMaxNewtonCostVersusSlowSolver : kMaxNewtonCostVersusLbfgs;
        return newton_cost_ < max_cost ? Solver::newton : Solver::lbfgs;
    }

    /// Newton's method is always last, because its rate does not depend on the condition number.
    [[nodiscard]] std::optional<Solver> select_fallback_solver(Solver stalled) const {
        if (stalled == Solver::newton || !allows_lbfgs_) return std::nullopt;
        if (stalled == Solver::lbfgs) return allows_newton() ? std::optional(Solver::newton) : std::nullopt;
        if (stalled == Solver::sdca && newton_cost_ < kMaxNewtonCostVersusSlowSolver) return Solver::newton;
        return select_second_order_solver();
    }

    [[nodiscard]] SdcaOptions make_sdca_options() const {
        SdcaOptions sdca{.seed = options_.seed, .order = options_.order.value_or(Order::shuffle)};
        if (!allows_lbfgs_ || (requires_smoothing() && !allows_newton())) return sdca;
        sdca.max_gap_ratio = kGapRatioWithSlowerFallback;
        if (options_.solver != Solver::automatic) return sdca;
        // On wide sparse rows with only an L2 penalty, L-BFGS is no faster than SDCA.
        if (objective_.get_layout().is_dense || objective_.get_penalty().has_threshold() || allows_newton())
            sdca.max_gap_ratio = kGapRatioWithFasterFallback;
        sdca.max_pass_count =
            kBaseSdcaPassCount + (requires_smoothing() ? kNonsmoothHessianCount : kSmoothHessianCount) * hessian_cost_ /
                                     estimate_pass_cost(objective_.get_statistics());
        return sdca;
    }

    [[nodiscard]] QuasiNewtonOptions make_quasi_newton_options() const {
        QuasiNewtonOptions quasi_newton{
            .tol = options_.tol,
            .history_size = history_size_,
            .allows_factorized_preconditioner =
                linear_ != nullptr && budget_.allows_solver(Solver::lbfgs, estimate_hessian_solver_bytes(true))};
        if (options_.solver != Solver::lbfgs && allows_newton()) {
            quasi_newton.max_iterations = static_cast<std::size_t>(
                std::clamp(newton_cost_, kMinLbfgsIterationsBeforeFallback, kMaxNewtonCostVersusSlowSolver));
        }
        return quasi_newton;
    }

    const TrainOptions& options_;
    const Objective& objective_;
    const LinearObjective* linear_;
    const MemoryBudget& budget_;
    std::size_t history_size_ = LbfgsHistory::kMinCapacity;
    double extra_bytes_ =
        0;  ///< For `SmoothedLoss` and a history above the minimum size, in Newton's method and L-BFGS.
    bool allows_lbfgs_ = true;
    double hessian_cost_ = kInfinity;  ///< In multiplications; infinite if Newton's method is not possible.
    double newton_cost_ = kInfinity;   ///< The same in passes over the data.
};

}  // namespace

Solver select_solver(const TrainOptions& options) {
    if (options.solver != Solver::automatic) return options.solver;
    if (!has_loss_optimum(options)) return Solver::sgd;
    // A nonseparable penalty needs proximal gradient steps.
    return options.max_norm || options.proximal ? Solver::gd : Solver::automatic;
}

SgdOptions make_sgd_options(const TrainOptions& options) {
    SgdOptions sgd{.update = options.update,
                   .step_size = options.step,
                   .searches_step = options.search_step,
                   .schedule = options.schedule,
                   .decay = options.decay,
                   .backtracking_factor = options.shrink,
                   .momentum = options.momentum,
                   .batch_size = options.batch_size,
                   .is_averaged = options.average,
                   .order = options.order,
                   .seed = options.seed,
                   .uses_replicas = options.private_features,
                   .reports_updates = options.history_every.has_value()};
    const bool is_fully_specified = options.update && options.schedule && !sgd.is_step_derived();
    if (is_fully_specified && get_solver_descriptor(options.solver).supports(Capability::reference_recurrence))
        sgd.recurrence = kReferenceRecurrence;
    if (!sgd.update && options.solver == Solver::automatic && select_solver(options) == Solver::gd)
        sgd.update = Update::nesterov;
    return sgd;
}

SolverPlan make_solver_plan(const TrainOptions& options, const Objective& objective, const MemoryBudget& budget) {
    return SolverPlanner(options, objective, budget).make_plan();
}

}  // namespace stampede
