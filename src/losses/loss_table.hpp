#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "losses/loss.hpp"
#include "stampede/custom_loss.hpp"

namespace stampede {

/// A piecewise polynomial approximation of a user-defined loss for one label. On short rows, the `exp` and `log` calls
/// of a typical loss cost more than the rest of a pass.
class LossTable {
public:
    struct Entry {
        double value = std::numeric_limits<double>::quiet_NaN();
        double derivative = 0;

        [[nodiscard]] bool has_value() const { return !std::isnan(value); }
    };

    static constexpr double kMaxScore = 16;

    LossTable(const CustomLoss& loss, double label);

    /// The entry has no value if |score| ≥ kMaxScore, or if no polynomial matched the loss there to twelve digits.
    [[nodiscard]] Entry look_up(double score) const {
        if (!(std::abs(score) < kMaxScore)) return {};
        const auto index = static_cast<int>((score + kMaxScore) / kSegmentWidth);
        const Entry entry = segments_[static_cast<std::size_t>(index)].evaluate(score);
        return {entry.value, derivative_range_.clamp(entry.derivative)};
    }

private:
    static constexpr double kSegmentWidth = 1.0 / 16;
    static constexpr std::size_t kDegree = 6;

    /// A coefficient of the value and one of the derivative, so that one SIMD instruction evaluates both polynomials.
    using Pair [[gnu::vector_size(16)]] = double;

    struct alignas(64) Segment {
        double center = 0;
        std::array<Pair, kDegree + 1> coefficients{Pair{Entry{}.value, 0}};  ///< In order of increasing degree.

        [[nodiscard]] Entry evaluate(double score) const {
            Pair sum = coefficients[kDegree];
            for (std::size_t power = kDegree; power-- > 0;) sum = sum * (score - center) + coefficients[power];
            return {sum[0], sum[1]};
        }
    };

    static Segment fit_segment(const CustomLoss& loss, double label, double center);

    /// The last segment is empty: it is for a score whose index is rounded up to that of kMaxScore.
    std::vector<Segment> segments_{static_cast<std::size_t>(2 * kMaxScore / kSegmentWidth) + 1};
    /// The conjugate of a convex loss may be infinite outside this range, so rounding errors are clamped to it.
    Interval derivative_range_;
};

}  // namespace stampede
