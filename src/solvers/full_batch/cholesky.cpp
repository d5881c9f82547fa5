#include "solvers/full_batch/cholesky.hpp"

namespace stampede {

void factorize_with_jitter(Eigen::MatrixXd& matrix, Eigen::LLT<Eigen::MatrixXd>& factor) {
    constexpr int kMaxAttempts = 8;
    for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
        add_diagonal_jitter(matrix, attempt);
        if (factor.compute(matrix).info() == Eigen::Success) return;
    }
}

}  // namespace stampede
