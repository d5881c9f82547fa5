#pragma once

#include <cstddef>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "solvers/full_batch/full_batch_optimizer.hpp"
#include "solvers/full_batch/hessian_approximation.hpp"
#include "solvers/full_batch/lbfgs_history.hpp"
#include "solvers/full_batch/quasi_newton.hpp"
#include "solvers/full_batch/smoothing.hpp"

namespace stampede {

/// The part that Newton's method and L-BFGS share. One epoch is one iteration w ← w + t·d in double precision, where
/// d = −B⁻¹·g, g is the minimum-norm subgradient of F, and B is a Hessian approximation with BFGS corrections.
class LineSearchOptimizer : public FullBatchOptimizer {
public:
    ConvergenceMetrics compute_metrics(const MetricsRequest& request) override;
    [[nodiscard]] std::string describe_settings() const override;
    void serialize(StateArchive& archive) override;

protected:
    /// Relative differences in F below this are rounding error.
    static constexpr double kObjectiveResolution = 1e-13;

    static constexpr double kDampingFactor = 10;

    /// When the Hessian approximation is recomputed. The checkpoint format has the fields of both solvers.
    struct RefreshState {
        bool is_stale = true;
        bool is_current = false;  ///< It was computed at the current iterate.
        bool was_step_short = false;
        std::size_t refresh_count = 0;
        std::size_t next_refresh_iteration = 0;
    };

    /// `hessian` may be null. The derived constructor must call `update_direction`.
    LineSearchOptimizer(Objective& objective, const QuasiNewtonOptions& options, std::span<const double> start,
                        std::unique_ptr<HessianApproximation> hessian);

    /// Refreshes the Hessian approximation if that is due, and calls `compute_direction`.
    virtual void update_direction() = 0;
    /// F − F* of the smoothed objective.
    [[nodiscard]] virtual double estimate_suboptimality() const { return predicted_decrease_; }

    void refresh_hessian(bool enlarges_sample);
    /// Sets `direction_` and `predicted_decrease_`. See `LbfgsHistory::apply_inverse` for `rescales`.
    void compute_direction(bool rescales);
    /// Evaluates `trial_` and returns its objective.
    double evaluate_trial();
    /// Makes `trial_` the current iterate.
    void accept_trial(double trial_value);
    /// `step_size` is 0 if the line search failed.
    void record_step(double step_size);
    /// Reduces the smoothing if it dominates the suboptimality, and updates `stalled_iteration_count_`.
    void finish_iteration(double previous_value);

    std::unique_ptr<HessianApproximation> hessian_;
    LbfgsHistory history_;
    Iterate trial_;
    Buffer<double> direction_;
    double value_ = 0;               ///< F at `current_`, with the smoothed loss if there is one.
    double predicted_decrease_ = 0;  ///< Of the quadratic model, for t = 1.
    double damping_ = kMinDamping;   ///< Added to the curvature of every row.
    std::deque<double> recent_decreases_;
    std::size_t stalled_iteration_count_ = 0;
    RefreshState refresh_;

private:
    [[nodiscard]] double get_smoothed_objective(const Iterate& iterate) const;
    [[nodiscard]] double compute_smoothing_error() const;

    double tol_;
    std::optional<SmoothedLoss> smoothed_loss_;
    Buffer<double> subgradient_;
    bool is_proximal_direction_ = false;  ///< `direction_` solves the L1-penalized or constrained subproblem.
    double min_predicted_decrease_ = std::numeric_limits<double>::infinity();
};

}  // namespace stampede
