#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/layout.hpp"

// The three phases of a normalized AdaGrad update for one row and one output. They share a compact copy of the weights.

namespace stampede {

/// The state of one weight, in 16 bytes. `scaled_weight` and `squared_gradient_sum` refer to the feature divided by
/// `scale`, so they do not depend on its units.
struct AdaptiveWeight {
    float scaled_weight = 0;
    float squared_gradient_sum = 0;
    float scale = 0;           ///< The largest magnitude that the feature has had.
    float initial_weight = 0;  ///< In the feature's units, so a change of `scale` does not affect it.

    [[nodiscard]] double get_value() const { return initial_weight + (scale > 0 ? double{scaled_weight} / scale : 0); }
};

struct AdaptiveRow {
    std::size_t count = 0;
    const std::uint32_t* columns = nullptr;
    const float* values = nullptr;
    AdaptiveWeight* weights = nullptr;  ///< Column c has weights[c · stride].
    std::size_t stride = 1;
    float* scratch = nullptr;  ///< Of `get_adaptive_scratch_size(count)` elements.
};

/// Per nonzero, five floats in SIMD layout and four for transposing `AdaptiveWeight` records.
constexpr std::size_t get_adaptive_scratch_size(std::size_t count) {
    return (5 + 4) * (count + kOutputLanes);
}

struct AdaptiveScore {
    float score = 0;
    float squared_norm = 0;  ///< Of the row, in units of the scales.
};

/// Gathers the row's weights into `scratch`, and raises their scales to the magnitudes of its values.
AdaptiveScore score_adaptive_row(const AdaptiveRow& row);

/// Returns the change in the score that a step of 1 would cause.
float accumulate_squared_gradient(const AdaptiveRow& row, float squared_derivative, float epsilon);

/// Adds `step` times the normalized direction to the weights, and scatters them.
void apply_adaptive_step(const AdaptiveRow& row, float step);

}  // namespace stampede
