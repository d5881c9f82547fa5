#pragma once

#include <algorithm>
#include <cmath>

namespace stampede {

/// Minimizes a convex function φ(t) on [0, 1] from its derivatives, which stay accurate when differences in φ are lost
/// to rounding. It stops near the minimum, so that on a smoothed loss the next Hessian includes the rows that limited
/// the step.
class SecantLineSearch {
public:
    /// `initial_derivative` is φ′(0).
    explicit SecantLineSearch(double initial_derivative)
        : tolerance_(-kCurvatureConstant * initial_derivative),
          lower_derivative_(initial_derivative),
          is_done_(!(initial_derivative < 0)),
          step_size_(is_done_ ? 0 : 1) {}

    [[nodiscard]] double get_step_size() const { return step_size_; }
    [[nodiscard]] bool is_done() const { return is_done_; }

    /// Takes φ′(t) at t = `get_step_size()`, and accepts t or selects the next one. A t beyond the minimum is accepted
    /// only if φ has decreased.
    void record_derivative(double derivative, bool has_decreased) {
        is_done_ = step_size_ == 0 || (derivative <= (has_decreased ? tolerance_ / 4 : 0) &&
                                       (is_done_ || derivative >= -tolerance_ || step_size_ == 1));
        if (is_done_) return;
        const bool is_beyond_minimum = !(derivative < 0);
        (is_beyond_minimum ? upper_ : lower_) = step_size_;
        (is_beyond_minimum ? upper_derivative_ : lower_derivative_) = derivative;
        // The secant step is exact on a quadratic but slow where φ′ jumps, so it alternates with a fixed division.
        const double secant = lower_derivative_ / (lower_derivative_ - upper_derivative_);
        const double fixed = lower_ > 0 ? 0.5 : 0.1;
        const bool uses_secant = ++attempt_count_ % 2 == 1 && secant > 0;
        step_size_ = std::lerp(lower_, upper_, uses_secant ? std::clamp(secant, 0.02, 0.98) : fixed);
    }

    /// Ends the search at the largest t that is known to have φ′(t) < 0.
    void accept_lower_endpoint() {
        step_size_ = lower_;
        is_done_ = true;
    }

private:
    /// c₂ of the Wolfe curvature condition, φ′(t) ≥ c₂·φ′(0).
    static constexpr double kCurvatureConstant = 0.4;

    double tolerance_;
    double lower_ = 0;
    double lower_derivative_;
    double upper_ = 1;
    double upper_derivative_ = 0;
    int attempt_count_ = 0;
    bool is_done_;
    double step_size_;
};

}  // namespace stampede
