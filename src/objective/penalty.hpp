#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "base/buffer.hpp"
#include "kernels/layout.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// Σ l2/2·(aⱼwⱼ)² + l1·|aⱼwⱼ| over the weights, where aⱼ converts the solver's units to the penalized units, and the
/// constraints on the weights.
struct Penalty {
    double l2 = 0;
    double l1 = 0;
    bool nonnegative = false;
    Buffer<double> feature_scales{};  ///< aⱼ; empty when all are 1.
    std::optional<double> max_norm{};
    /// A user-defined penalty and its proximal operator, on a whole parameter vector.
    std::function<double(std::span<const double> weights)> custom_value{};
    std::function<void(std::span<double> weights, double step)> custom_prox{};

    [[nodiscard]] double get_feature_scale(std::size_t feature) const {
        return feature_scales.empty() ? 1 : feature_scales[feature];
    }
    [[nodiscard]] double get_l2(std::size_t feature) const {
        return l2 * get_feature_scale(feature) * get_feature_scale(feature);
    }
    [[nodiscard]] double get_l1(std::size_t feature) const { return l1 * get_feature_scale(feature); }

    /// Whether the proximal operator sets weights to exactly zero.
    [[nodiscard]] bool has_threshold() const { return l1 > 0 || nonnegative; }
    /// Whether the penalty couples the weights, so that every step must update all of them.
    [[nodiscard]] bool is_nonseparable() const { return max_norm || custom_prox; }
    /// Whether the optimal weights are bounded for any data.
    [[nodiscard]] bool bounds_weights() const { return l2 > 0 || l1 > 0 || is_nonseparable(); }

    [[nodiscard]] double compute_value(const WeightLayout& layout, const ThreadPool& pool, const double* weights) const;

    /// The minimum-norm subgradient of loss + penalty at one weight, given the loss's derivative there.
    [[nodiscard]] double compute_min_norm_subgradient(std::size_t feature, double weight, double derivative) const;

    /// A lower bound on F* by weak duality, from dual variables g with `dual_loss` = −mean ℓ*(g) and `sums` = mean g·x.
    [[nodiscard]] double compute_dual_bound(const WeightLayout& layout, const ThreadPool& pool, double dual_loss,
                                            const double* sums) const;

    /// Applies the proximal operator of the nonseparable part, for the step size `step`.
    template <class Real>
    void apply_nonseparable_prox(const WeightLayout& layout, Real* weights, double step) const;
};

/// Sums term(feature, index) over the weights.
template <class Term>
double sum_over_weights(const WeightLayout& layout, const ThreadPool& pool, Term term) {
    return pool.sum(layout.feature_count, [&](std::size_t first, std::size_t last) {
        double sum = 0;
        layout.for_each_weight(
            first, last, [&](std::size_t j, std::size_t /*output*/, std::size_t index) { sum += term(j, index); });
        return sum;
    });
}

/// Calls visit(feature, index) for every weight, in parallel.
template <class Visit>
void for_all_weights(const WeightLayout& layout, const ThreadPool& pool, Visit visit) {
    pool.for_each_range(layout.feature_count, [&](std::size_t first, std::size_t last) {
        layout.for_each_weight(first, last,
                               [&](std::size_t j, std::size_t /*output*/, std::size_t index) { visit(j, index); });
    });
}

}  // namespace stampede
