#pragma once

#include <Eigen/Core>

namespace stampede {

/// Minimizes gradient·(x − start) + ½·(x − start)ᵀ·hessian·(x − start) + Σ thresholdsⱼ·|xⱼ|, with the
/// `nonnegative` ones at or above zero. The Hessian is positive definite, with both triangles filled.
Eigen::VectorXd solve_lasso(const Eigen::MatrixXd& hessian, Eigen::VectorXd gradient, Eigen::VectorXd start,
                            const Eigen::VectorXd& thresholds,
                            const Eigen::Array<bool, Eigen::Dynamic, 1>& nonnegative);

}  // namespace stampede
