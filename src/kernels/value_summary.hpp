#pragma once

#include <cstddef>
#include <span>

namespace stampede {

/// Properties of feature values that determine how they are stored.
struct ValueSummary {
    std::size_t zero_count = 0;  ///< After rounding to float.
    bool are_all_ones = true;
    bool has_nan = false;
    double max_magnitude = 0;  ///< Of the values other than NaN.

    void merge(const ValueSummary& other);
};

ValueSummary summarize_values(std::span<const float> values);
ValueSummary summarize_values(std::span<const double> values);

}  // namespace stampede
