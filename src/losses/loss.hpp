#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <stdexcept>

#include "kernels/exponentials.hpp"

namespace stampede {

/// Targets (see `Targets`) and scores of adjacent rows. A score includes the row's offset. Scores and derivatives have
/// one element a row, or the padded output count of `WeightLayout`, and every array is padded like a `Buffer`.
struct ScoredRows {
    std::size_t count = 0;
    const double* targets = nullptr;
    const double* scores = nullptr;  ///< May be null where only the dual variables are evaluated.
};

/// A closed interval; by default the real line.
struct Interval {
    double low = -std::numeric_limits<double>::infinity();
    double high = std::numeric_limits<double>::infinity();

    [[nodiscard]] double clamp(double value) const { return std::min(std::max(value, low), high); }
};

/// The properties of a loss that solvers depend on.
struct LossTraits {
    /// An upper bound on ℓ″. If there is none, see `LossFunction::estimate_smoothness`.
    double smoothness = 1;
    /// The order of magnitude of the bound on |ℓ′|, for a loss that requires smoothing.
    double derivative_scale = 1;
    /// ℓ″ is zero for most scores, so second-order solvers minimize the Moreau envelope.
    bool requires_smoothing = false;
    bool is_differentiable = true;
    bool has_conjugate = true;
    /// ℓ depends only on the residual, score − target.
    bool is_residual_loss = false;
    /// The Hessian of a row is diag(p) − p·pᵀ, for the p that `compute_curvatures` writes.
    bool couples_outputs = false;
    /// ℓ″ varies exponentially with the score, so one dual step changes a score by at most about 1.
    bool has_saturating_derivative = false;
};

/// Weighted sums of the derivatives of all rows, for each output.
struct DerivativeTotals {
    std::span<const double> positive;
    std::span<const double> negative;         ///< As an absolute value.
    std::span<const double> class_fractions;  ///< Each class's fraction of the total row weight; for softmax.
};

/// A convex, nonnegative loss ℓ of a row's scores z. The dual variable g of a row is a point in the domain of the
/// conjugate ℓ*(g) = sup over z of (g·z − ℓ(z)). At the optimum g = ℓ′(z).
class LossFunction {
public:
    virtual ~LossFunction() = default;

    [[nodiscard]] virtual LossTraits get_traits() const = 0;

    /// The value of ℓ″ that step sizes are derived from, for targets with this mean.
    [[nodiscard]] virtual double estimate_smoothness(double /*mean_target*/) const { return get_traits().smoothness; }

    /// The best constant score for an output whose targets (0 or 1 for a class) have this mean.
    [[nodiscard]] virtual double compute_initial_score(double mean_target) const = 0;

    /// Writes ℓ and ℓ′ of each row.
    virtual void evaluate(const ScoredRows& rows, double* losses, double* derivatives) const = 0;

    /// Writes ℓ′ of one row, for a stochastic step.
    virtual void compute_derivatives(double target, const float* scores, float* derivatives) const = 0;

    /// Writes ℓ″ of each row, given the derivatives that `evaluate` wrote.
    virtual void compute_curvatures(const ScoredRows& rows, const double* derivatives, double* curvatures) const = 0;

    /// Writes ℓ*(g) of each row. `scratch` is twice the size of `duals`.
    virtual void compute_conjugates(const ScoredRows& rows, const double* duals, double* conjugates,
                                    double* scratch) const = 0;

    /// Writes a change Δ that maximizes, or at least increases, Δ·z − ℓ*(g + Δ) − q/2·‖Δ‖², where q is the subproblem
    /// curvature in `limits`.
    virtual StepOutcome compute_dual_step(double target, const float* scores, const float* duals, StepLimits limits,
                                          float* changes) const = 0;

    /// Writes the first and second derivatives of the Moreau envelope,
    /// max over g of (g·z − ℓ*(g) − width/2·‖g − center‖²). Only for a loss that requires smoothing.
    virtual void compute_smoothed_derivatives(const ScoredRows& /*rows*/, const double* /*centers*/, double /*width*/,
                                              double* /*derivatives*/, double* /*curvatures*/) const {
        throw std::logic_error("compute_smoothed_derivatives was called for a loss that does not require smoothing");
    }

    /// Moves dual variables that were rounded to float back into the domain of ℓ*.
    virtual void project_to_dual_domain(const ScoredRows& rows, double* duals) const = 0;

    /// Adjusts the dual variables, within the domain of ℓ*, so that those with these totals sum to zero: the dual
    /// constraint of an unpenalized intercept.
    virtual void enforce_zero_sum(const ScoredRows& rows, const DerivativeTotals& totals, double* duals) const = 0;
};

}  // namespace stampede
