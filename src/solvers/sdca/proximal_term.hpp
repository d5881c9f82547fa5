#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "kernels/dual_ascent.hpp"
#include "objective/linear_objective.hpp"
#include "solvers/restarted_momentum.hpp"
#include "solvers/sdca/replicas.hpp"

namespace stampede {

/// SDCA needs an L2 penalty on every parameter, and converges faster the stronger it is. Where the penalty is weak or
/// absent, this class adds κⱼ/2·(wⱼ − cⱼ)² and moves the center c toward w, so that the term vanishes at convergence.
/// The sums are then uⱼ = (κⱼ·cⱼ − (Xᵀg/n)ⱼ)/(l2ⱼ + κⱼ).
///
/// For an intercept, this is the method of multipliers on Σ gᵢ = 0. With acceleration, κ raises every total L2 strength
/// to a minimum and c is extrapolated: Lin, Mairal and Harchaoui, "A universal catalyst for first-order optimization",
/// 2015. Weakly regularized features, and frequent ones if there are several workers, have κ > 0 in any case.
class ProximalTerm {
public:
    /// Sets the centers to `start`, and calls `set_sums`.
    ProximalTerm(LinearObjective& objective, Replicas& replicas, std::span<const double> start,
                 std::span<const double> dual_gradient);

    [[nodiscard]] const DualMetric& get_metric() const { return metric_; }
    /// Must be called after σ′ changes.
    void update_metric();

    [[nodiscard]] bool is_accelerated() const { return is_accelerated_; }
    /// Returns false if acceleration is already enabled or is not expected to help.
    bool enable_acceleration();
    /// Delays center updates until the subproblem's gap is comparable to the outer progress. That is slower on most
    /// problems, but converges where inexact steps do not.
    void enable_inner_tolerance() {
        uses_inner_tolerance_ = true;
        momentum_ = {};
    }

    /// Recomputes u from Xᵀg/n. An empty span means zero.
    void set_sums(std::span<const double> dual_gradient);

    /// Called after each synchronization round.
    void update_intercept_centers();
    /// Called after each pass. `inner_gap` estimates the subproblem's duality gap.
    void update_weight_centers(double inner_gap);
    /// Damps the centers of intercepts and weakly regularized features, which oscillate if g responds slowly.
    void reduce_multiplier_step() { multiplier_step_ = std::max(multiplier_step_ / 4, 1.0 / 16); }

    /// The soft threshold of the averaged sum at `index`, which belongs to `feature`.
    [[nodiscard]] float get_weight(std::size_t feature, std::size_t index) const {
        const float sum = replicas_.get_average(index);
        if (thresholds_.empty()) return sum;
        const float clamped = std::min(sum, thresholds_[feature]);
        return sum - (metric_.nonnegative ? clamped : std::max(clamped, -thresholds_[feature]));
    }

    void serialize(StateArchive& archive) {
        archive(is_accelerated_, min_total_l2_, intercept_scale_, multiplier_step_, uses_inner_tolerance_,
                inner_pass_count_, momentum_, intercept_centers_, centers_, previous_weights_);
        update_metric();
    }

private:
    /// l2ⱼ + κⱼ.
    [[nodiscard]] double get_total_l2(std::size_t feature) const { return get_total_l2(feature, min_total_l2_); }
    [[nodiscard]] double get_total_l2(std::size_t feature, double min_total_l2) const;
    /// κⱼ/(l2ⱼ + κⱼ).
    [[nodiscard]] float get_proximal_fraction(std::size_t feature) const;
    /// The length of the prefix that contains all features with κⱼ > 0.
    [[nodiscard]] std::size_t get_centered_feature_count() const;
    [[nodiscard]] bool is_weakly_regularized(std::size_t feature) const;
    [[nodiscard]] double compute_frequent_l2() const;
    void compute_mean_l2();
    void compute_weak_inverse_hessian(LinearObjective& objective);
    void allocate_centers();
    void set_center(std::size_t feature, std::size_t index, float center);
    void update_weak_centers();
    void set_min_total_l2(double min_total_l2);

    const LinearObjective& objective_;
    Replicas& replicas_;
    double mean_l2_ = 0;  ///< Harmonic mean of l2ⱼ over the nonzeros.
    double min_l2_ = 0;
    double frequent_l2_ = 0;  ///< Lower bound on the total L2 strength of frequent features.
    double catalyst_l2_ = 0;  ///< The initial `min_total_l2_` under acceleration.
    double min_total_l2_ = 0;
    double intercept_scale_ = 0;  ///< 1/κ of the intercepts.
    double multiplier_step_ = 1;
    bool is_accelerated_ = false;
    bool uses_inner_tolerance_ = false;
    int inner_pass_count_ = 0;  ///< Since the last center update.
    RestartedMomentum momentum_;
    std::vector<double> intercept_centers_;
    std::vector<double> weak_inverse_hessian_;  ///< For the weakly regularized features; empty if it is not needed.
    Buffer<float> centers_;
    Buffer<float> previous_weights_;
    Buffer<float> coordinate_scales_;
    Buffer<float> thresholds_;
    DualMetric metric_;
};

}  // namespace stampede
