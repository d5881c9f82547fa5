#include "objective/penalty.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/length.hpp"

namespace stampede {

double Penalty::compute_value(const WeightLayout& layout, const ThreadPool& pool, const double* weights) const {
    const double custom = custom_value ? custom_value({weights, layout.size()}) : 0;
    if (l1 == 0 && l2 == 0) return custom;
    return custom + sum_over_weights(layout, pool, [&](std::size_t j, std::size_t index) {
               const double size = std::abs(weights[index]) * get_feature_scale(j);
               return size * (l1 + l2 / 2 * size);
           });
}

double Penalty::compute_min_norm_subgradient(std::size_t feature, double weight, double derivative) const {
    const double threshold = get_l1(feature);
    if (weight != 0) return derivative + get_l2(feature) * weight + std::copysign(threshold, weight);
    if (derivative < 0) return std::min(derivative + threshold, 0.0);
    return nonnegative ? 0 : std::max(derivative - threshold, 0.0);
}

// The penalty's conjugate at v = −sums is Σ e²/(2·l2), where e is the part of v/a beyond l1. Any multiple θ ≤ 1 of the
// dual variables is feasible, with value at least θ·dual_loss − θ²·Σ e²/(2·l2), or θ·dual_loss if that leaves no
// excess.
double Penalty::compute_dual_bound(const WeightLayout& layout, const ThreadPool& pool, double dual_loss,
                                   const double* sums) const {
    const auto get_dual_magnitude = [&](std::size_t j, std::size_t index) {
        const double size = nonnegative ? -sums[index] : std::abs(sums[index]);
        return feature_scales.empty() ? size : size / feature_scales[j];
    };
    double bound = 0;
    if (l1 > 0) {
        double max_magnitude = l1;
        layout.for_each_weight(0, layout.feature_count, [&](std::size_t j, std::size_t /*output*/, std::size_t index) {
            max_magnitude = std::max(max_magnitude, get_dual_magnitude(j, index));
        });
        bound = std::max(bound, dual_loss * l1 / max_magnitude);
    }
    if (l2 == 0 && !max_norm) return bound;
    const double squares = sum_over_weights(layout, pool, [&](std::size_t j, std::size_t index) {
        const double excess = std::max(get_dual_magnitude(j, index) - l1, 0.0);
        return excess * excess;
    });
    if (max_norm && std::sqrt(squares) >= l2 * *max_norm) {
        return std::max(bound, dual_loss - *max_norm * (std::sqrt(squares) - l2 / 2 * *max_norm));
    }
    const double conjugate = squares / (2 * l2);
    const double theta = dual_loss >= 2 * conjugate ? 1 : std::max(dual_loss, 0.0) / (2 * conjugate);
    return std::max(bound, theta * (dual_loss - theta * conjugate));
}

template <class Real>
void Penalty::apply_nonseparable_prox(const WeightLayout& layout, Real* weights, double step) const {
    if (custom_prox) {
        auto copy = Buffer<double>::copy_from(std::span(weights, layout.size()));
        custom_prox(copy, step);
        std::copy(copy.begin(), copy.end(), weights);
    }
    if (!max_norm) return;
    const std::span<Real> bound(weights + layout.get_intercept_block_size(), weights + layout.size());
    const double norm = compute_norm(bound);
    if (norm <= *max_norm) return;
    for (Real& weight : bound) weight = static_cast<Real>(weight * (*max_norm / norm));
}

template void Penalty::apply_nonseparable_prox(const WeightLayout&, float*, double) const;
template void Penalty::apply_nonseparable_prox(const WeightLayout&, double*, double) const;

}  // namespace stampede
