#pragma once

#include <algorithm>
#include <cstddef>

#include "objective/objective.hpp"

namespace stampede {

/// Converts a per-feature factor to `Real`, clamped so that it cannot overflow float.
template <class Real>
Real clamp_factor(double factor) {
    return static_cast<Real>(std::min(factor, 1e30));
}

/// compute_factor(j) for each feature j.
template <class Real>
Buffer<Real> tabulate_features(const Objective& objective, auto compute_factor) {
    Buffer<Real> factors(objective.get_layout().feature_count);
    objective.get_pool().for_each_range(factors.size(), [&](std::size_t begin, std::size_t end) {
        for (std::size_t j = begin; j < end; ++j) factors[j] = clamp_factor<Real>(compute_factor(j));
    });
    return factors;
}

/// compute_factor(j) for each weight of the first `feature_count` features, in the layout of the weights.
template <class Real>
Buffer<Real> tabulate_weights(const WeightLayout& layout, std::size_t feature_count, auto compute_factor,
                              Real intercept_factor = 0) {
    Buffer<Real> factors(round_up(layout.get_prefix_size(feature_count), kPadding));
    std::fill_n(factors.data(), layout.output_count, intercept_factor);
    layout.for_each_weight(0, feature_count, [&](std::size_t j, std::size_t /*output*/, std::size_t index) {
        factors[index] = clamp_factor<Real>(compute_factor(j));
    });
    return factors;
}

/// Multipliers of the penalty strengths: sⱼ·aⱼ for L1 and sⱼ·aⱼ² for L2, where aⱼ is the penalty's feature scale and
/// sⱼ the solver's own scale.
template <class Real>
struct PenaltyFactors {
    Buffer<Real> l2;
    Buffer<Real> l1;  ///< Empty if it would equal `l2`.

    PenaltyFactors() = default;
    /// `tabulate` maps a function of the feature to a `Buffer<Real>`.
    PenaltyFactors(const Penalty& penalty, auto compute_scale, auto tabulate)
        : l2(tabulate([&](std::size_t j) {
              return compute_scale(j) * penalty.get_feature_scale(j) * penalty.get_feature_scale(j);
          })) {
        if (!penalty.feature_scales.empty())
            l1 = tabulate([&](std::size_t j) { return compute_scale(j) * penalty.get_feature_scale(j); });
    }

    [[nodiscard]] const Buffer<Real>& get_l1() const { return l1.empty() ? l2 : l1; }
};

}  // namespace stampede
