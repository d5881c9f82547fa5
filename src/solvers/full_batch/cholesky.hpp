#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include <Eigen/Cholesky>

namespace stampede {

/// In multiplications; infinite if the matrices are too large to store.
inline double estimate_factorization_cost(std::size_t dimension, std::size_t matrix_count) {
    constexpr std::size_t kMaxDimension = 2048;
    constexpr double kMaxEntryCount = 2e7;
    const auto entry_count = static_cast<double>(matrix_count) * std::pow(dimension, 2);
    return dimension > kMaxDimension || entry_count > kMaxEntryCount ? std::numeric_limits<double>::infinity()
                                                                     : entry_count * static_cast<double>(dimension);
}

/// Increases the diagonal by more than its rounding error, which makes a singular Hessian positive definite.
inline void add_diagonal_jitter(Eigen::MatrixXd& matrix, int attempt = 0) {
    matrix.diagonal() *= 1 + 1e-13 * std::pow(100, attempt);
}

/// Factorizes the lower triangle of `matrix`, to which it adds as much jitter as that requires.
void factorize_with_jitter(Eigen::MatrixXd& matrix, Eigen::LLT<Eigen::MatrixXd>& factor);

}  // namespace stampede
