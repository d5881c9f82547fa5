#pragma once

#include <cstddef>

#include "base/buffer.hpp"
#include "base/function_ref.hpp"
#include "kernels/layout.hpp"
#include "kernels/rows.hpp"

namespace stampede {

/// The map from dual variables to weights. Dual ascent maintains u = −Σ (factor of row i)·xᵢ·scale, elementwise, and
/// the weights are u after soft thresholding.
struct DualMetric {
    const float* coordinate_scales = nullptr;  ///< One a feature.
    const float* thresholds = nullptr;         ///< One a feature; null if the weights are u itself.
    bool nonnegative = false;
    float intercept_scale = 0;
    /// After the first `individual_scale_count` features, those below `frequent_feature_count` share one scale and the
    /// rest another, and all share one threshold. That saves a scattered load for each entry of a sparse row.
    std::size_t individual_scale_count = 0;
    std::size_t frequent_feature_count = 0;
};

/// Given a row's scores and Σ scale·x², writes the change in the row's factors. Returns false if there is none.
using DualStep = FunctionRef<bool(std::size_t row, const float* scores, float curvature, float* changes)>;

/// For each row in turn: scores it, calls `step` for a change, and applies that to `sums`, which is u above.
void apply_dual_steps(const Rows& rows, const WeightLayout& layout, const DualMetric& metric, DualStep step,
                      float* sums, Buffer<float>& scratch);

}  // namespace stampede
