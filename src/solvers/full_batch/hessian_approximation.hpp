#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "objective/linear_objective.hpp"
#include "solvers/full_batch/smoothing.hpp"

namespace stampede {

/// The damping that keeps a Hessian without any curvature invertible.
inline constexpr double kMinDamping = 1e-14;

/// An approximation H to the Hessian of the loss plus the L2 penalty: the initial matrix of a quasi-Newton method.
class HessianApproximation {
public:
    virtual ~HessianApproximation() = default;

    /// Recomputes H at `weights`, from twice as many rows as before if `enlarges_sample`.
    /// `damping` is added to the curvature of every row.
    virtual void refresh(const double* weights, const SmoothedLoss* smoothing, bool enlarges_sample,
                         double damping) = 0;

    /// vector ← H⁻¹·vector.
    virtual void solve(double* vector) const = 0;

    /// Writes the step d that minimizes gradient·d + ½·dᵀHd + the penalty at weights + d, or returns false if
    /// that is unsupported.
    virtual bool compute_proximal_step(const double* /*weights*/, const double* /*gradient*/, double* /*step*/) const {
        return false;
    }

    /// Whether H is computed from a sample instead of all rows.
    [[nodiscard]] virtual bool is_sampled() const { return false; }

    [[nodiscard]] virtual std::string_view get_name() const = 0;
    virtual void serialize(StateArchive& archive) = 0;
};

/// The Hessian from a sample of the rows; if `is_shared`, one matrix for all outputs. The cost is that of
/// computing and factorizing it, in multiplications, and is infinite if it is too large to store.
std::unique_ptr<HessianApproximation> make_matrix_hessian(LinearObjective& objective, bool is_shared);
double estimate_matrix_hessian_cost(const ProblemStatistics& statistics, bool is_shared);

/// The same for few rows under an L2 penalty, with any number of features.
std::unique_ptr<HessianApproximation> make_row_space_hessian(LinearObjective& objective, bool is_shared);
double estimate_row_space_hessian_cost(const Objective& objective, bool is_shared);

/// The cheaper of those two.
std::unique_ptr<HessianApproximation> make_hessian(LinearObjective& objective, bool is_shared);
double estimate_hessian_cost(const Objective& objective, bool is_shared);

/// The peak memory of the result of `make_hessian`.
double estimate_hessian_bytes(const Objective& objective, bool is_shared);

/// A pass over the data, in the same units.
double estimate_pass_cost(const ProblemStatistics& statistics);

/// A shared Hessian if it costs less than `max_pass_count` passes, and otherwise the Hessian's diagonal.
std::unique_ptr<HessianApproximation> make_preconditioner(LinearObjective& objective, double max_pass_count);

/// The mean over a row's outputs of the loss's second derivative, given the result of `write_curvatures`.
double compute_mean_curvature(const ProblemStatistics& statistics, const double* curvatures);

/// Writes ℓ′ to `chunk.derivatives` and ℓ″ to `chunk.scratch`.
void write_curvatures(const LinearObjective& objective, const SmoothedLoss* smoothing, const Chunk& chunk);

/// An estimate of the mean square of a feature, which is its diagonal entry of H if every row has curvature 1.
double estimate_mean_square(const LinearObjective& objective, std::size_t feature);

}  // namespace stampede
