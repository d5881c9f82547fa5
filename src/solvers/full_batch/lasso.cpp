// An active-set method. Coordinate descent identifies the zero coordinates, and a Newton step solves for the others
// exactly, regardless of their correlation. The two alternate until the signs are stable.

#include "solvers/full_batch/lasso.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <vector>

namespace stampede {
namespace {

struct LassoSubproblem {
    const Eigen::MatrixXd& hessian;
    const Eigen::VectorXd& thresholds;
    const Eigen::Array<bool, Eigen::Dynamic, 1>& nonnegative;
    Eigen::VectorXd x;
    Eigen::VectorXd gradient;  ///< Of the quadratic, at x.

    [[nodiscard]] bool has_threshold(Eigen::Index j) const { return thresholds[j] > 0 || nonnegative[j]; }

    void set_coordinate(Eigen::Index j, double value) {
        if (value != x[j]) gradient += hessian.col(j) * (value - x[j]);
        x[j] = value;
    }

    /// Returns whether the sign (−1, 0 or 1) of any coordinate changed.
    bool run_coordinate_sweep() {
        bool has_sign_changed = false;
        for (Eigen::Index j = 0; j < x.size(); ++j) {
            const double unpenalized = x[j] - gradient[j] / hessian(j, j);
            const double threshold = thresholds[j] / hessian(j, j);
            const double value = unpenalized - (nonnegative[j] ? std::min(unpenalized, threshold)
                                                               : std::clamp(unpenalized, -threshold, threshold));
            has_sign_changed =
                has_sign_changed || (has_threshold(j) && ((value > 0) != (x[j] > 0) || (value < 0) != (x[j] < 0)));
            set_coordinate(j, value);
        }
        return has_sign_changed;
    }

    /// Steps toward the minimizer for the current signs. Returns false if a coordinate reached zero first.
    bool take_newton_step() {
        std::vector<Eigen::Index> active;
        for (Eigen::Index j = 0; j < x.size(); ++j) {
            if (x[j] != 0 || !has_threshold(j)) active.push_back(j);
        }
        const Eigen::VectorXd active_values = x(active);
        const Eigen::VectorXd active_gradient =
            gradient(active) + thresholds(active).cwiseProduct(active_values.cwiseSign());
        const Eigen::LLT<Eigen::MatrixXd> factor(Eigen::MatrixXd(hessian(active, active)));
        if (factor.info() != Eigen::Success) return true;
        const Eigen::VectorXd step = -factor.solve(active_gradient);
        const auto find_zero_crossing = [&](Eigen::Index a) {
            return has_threshold(active[static_cast<std::size_t>(a)]) && active_values[a] * step[a] < 0
                       ? -active_values[a] / step[a]
                       : 2.0;
        };
        double step_size = 1;
        for (Eigen::Index a = 0; a < active_values.size(); ++a) step_size = std::min(step_size, find_zero_crossing(a));
        for (Eigen::Index a = 0; a < active_values.size(); ++a) {
            set_coordinate(active[static_cast<std::size_t>(a)],
                           find_zero_crossing(a) <= step_size ? 0 : active_values[a] + step_size * step[a]);
        }
        return step_size == 1;
    }
};

}  // namespace

Eigen::VectorXd solve_lasso(const Eigen::MatrixXd& hessian, Eigen::VectorXd gradient, Eigen::VectorXd start,
                            const Eigen::VectorXd& thresholds,
                            const Eigen::Array<bool, Eigen::Dynamic, 1>& nonnegative) {
    LassoSubproblem lasso{hessian, thresholds, nonnegative, std::move(start), std::move(gradient)};
    // A sweep costs size² and a Newton step size³/3.
    const Eigen::Index sweep_count = 2 + hessian.rows() / 8;
    constexpr int kMaxRounds = 8;
    constexpr int kMaxNewtonSteps = 4;
    bool is_solved = false;
    for (int round = 0; round < kMaxRounds && (lasso.run_coordinate_sweep() || !is_solved); ++round) {
        for (Eigen::Index sweep = 0; sweep < sweep_count; ++sweep) lasso.run_coordinate_sweep();
        is_solved = false;
        for (int step = 0; step < kMaxNewtonSteps && !is_solved; ++step) is_solved = lasso.take_newton_step();
    }
    return lasso.x;
}

}  // namespace stampede
