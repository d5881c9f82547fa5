#pragma once

#include <cstddef>

#include "kernels/rows.hpp"

namespace stampede {

/// The outputs of one feature are padded to a multiple of this, so that kernels process whole vectors.
inline constexpr std::size_t kOutputLanes = 8;

/// The index of each parameter in the solver's flat vector. Padding is always zero.
///
/// The intercepts come first, next to the most frequent features. For sparse rows a feature's outputs are adjacent, so
/// that a nonzero touches few cache lines. For dense rows an output's features are adjacent, so that vectors are full.
struct WeightLayout {
    std::size_t feature_count = 0;
    std::size_t output_count = 1;
    bool is_dense = true;
    bool has_intercept = false;

    /// The number of elements in a row's scores or derivatives.
    [[nodiscard]] std::size_t get_padded_output_count() const {
        return output_count == 1 ? 1 : round_up(output_count, kOutputLanes);
    }
    /// The number of elements before the first weight.
    [[nodiscard]] std::size_t get_intercept_block_size() const { return round_up(output_count, kPadding); }
    [[nodiscard]] std::size_t get_output_stride() const { return is_dense ? round_up(feature_count, kPadding) : 1; }
    [[nodiscard]] std::size_t get_feature_stride() const { return is_dense ? 1 : get_padded_output_count(); }

    [[nodiscard]] std::size_t get_index(std::size_t feature, std::size_t output) const {
        return get_intercept_block_size() + feature * get_feature_stride() + output * get_output_stride();
    }
    /// The number of elements up to the end of the first `count` features; for dense rows, of all features.
    [[nodiscard]] std::size_t get_prefix_size(std::size_t count) const {
        return get_intercept_block_size() +
               (is_dense ? output_count * get_output_stride() : count * get_padded_output_count());
    }
    [[nodiscard]] std::size_t size() const { return round_up(get_prefix_size(feature_count), kPadding); }

    /// Calls visit(feature, output, index) for every weight of features [first, last).
    template <class Visit>
    void for_each_weight(std::size_t first, std::size_t last, Visit visit) const {
        const std::size_t stride = get_output_stride();
        for (std::size_t feature = first; feature < last; ++feature) {
            const std::size_t start = get_index(feature, 0);
            for (std::size_t output = 0; output < output_count; ++output)
                visit(feature, output, start + output * stride);
        }
    }
};

}  // namespace stampede
