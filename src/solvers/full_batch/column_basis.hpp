#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <Eigen/Core>

#include "objective/linear_objective.hpp"

namespace stampede {

/// For the rows X (with a last column of ones if there is an intercept), a diagonal matrix C and Z = X·V.
struct BasisProducts {
    Eigen::MatrixXd cross;  ///< XᵀCZ
    Eigen::MatrixXd gram;   ///< ZᵀCZ
};

/// The diagonal matrices C of a sweep. The default is one matrix of normalized row weights.
struct RowCurvatures {
    const double* weights = nullptr;  ///< The point at which rows are scored, if any.
    std::size_t matrix_count = 1;
    /// Writes the curvature of each row of a chunk for one matrix. It is called for the matrices in ascending order.
    std::function<void(const Chunk&, std::size_t matrix, double* curvatures)> write{};
};

/// A change of basis T for the parameters of one output (features, then intercept), in which the Hessian can be formed
/// accurately. Forming XᵀX squares the condition number, so it loses a column that is within 1e-8 of the span of the
/// others. T replaces each such column xⱼ with its residual X·vⱼ, which is computed from the rows; this is the second
/// pass of Cholesky QR. Without a penalty, a residual no larger than the data's rounding error is a null vector: steps
/// are kept orthogonal to it in the user's units, which gives the minimum-norm solution.
class ColumnBasis {
public:
    /// Collective over the ranks. T is the identity under an L1 penalty or a sign constraint.
    explicit ColumnBasis(LinearObjective& objective);

    /// The products for the columns that T replaces, from one row in `stride`; one for each matrix, or none.
    [[nodiscard]] std::vector<BasisProducts> compute_products(const RowCurvatures& curvatures,
                                                              std::size_t stride) const;

    /// Converts a block B = XᵀCX to TᵀBT. A block on the Hessian's diagonal includes the L2 penalty.
    void transform_block(const BasisProducts& products, bool is_diagonal, Eigen::Ref<Eigen::MatrixXd> block) const;

    /// Convert each column of a matrix: a gradient into the basis, and a step out of it.
    void transform_gradients(Eigen::Ref<Eigen::MatrixXd> gradients) const;
    void transform_steps(Eigen::Ref<Eigen::MatrixXd> steps) const;

    /// The coordinates that the null vectors make redundant. A transformed gradient is zero there.
    [[nodiscard]] const std::vector<Eigen::Index>& get_redundant_columns() const { return redundant_columns_; }

private:
    void classify_residuals(const std::vector<Eigen::Index>& columns, Eigen::MatrixXd vectors,
                            const Eigen::VectorXd& mean_squares);

    LinearObjective& objective_;
    Eigen::VectorXd l2_;  ///< For each coordinate; 0 for the intercept.
    std::vector<Eigen::Index> replaced_columns_;
    Eigen::MatrixXd replacements_;  ///< vⱼ, scaled so that X·vⱼ has the mean square of xⱼ.
    std::vector<Eigen::Index> redundant_columns_;
    Eigen::MatrixXd null_vectors_;       ///< N
    Eigen::MatrixXd null_coefficients_;  ///< Q, such that I − N·Q is the minimum-norm projection.
};

}  // namespace stampede
