#include "losses/loss_table.hpp"

#include <algorithm>
#include <numbers>

namespace stampede {
namespace {

/// Replaces a polynomial's values at the nodes with its coefficients (Björck and Pereyra, 1970).
template <std::size_t kCount>
void interpolate_polynomial(const std::array<double, kCount>& nodes, std::array<double, kCount>& values) {
    for (std::size_t order = 1; order < kCount; ++order) {
        for (std::size_t i = kCount - 1; i >= order; --i) {
            values[i] = (values[i] - values[i - 1]) / (nodes[i] - nodes[i - order]);
        }
    }
    for (std::size_t node = kCount - 1; node-- > 0;) {
        for (std::size_t i = node; i + 1 < kCount; ++i) values[i] -= nodes[node] * values[i + 1];
    }
}

/// The nodes that minimize the interpolation error on [−width/2, width/2].
template <std::size_t kCount>
std::array<double, kCount> compute_chebyshev_nodes(double width) {
    std::array<double, kCount> nodes{};
    for (std::size_t i = 0; i < kCount; ++i) {
        nodes[i] = width / 2 * std::cos(std::numbers::pi * (static_cast<double>(i) + 0.5) / kCount);
    }
    return nodes;
}

bool is_close(double fitted, double exact) {
    constexpr double kRelativeTolerance = 1e-12;
    return std::isfinite(exact) && std::abs(fitted - exact) <= kRelativeTolerance * std::abs(exact);
}

}  // namespace

LossTable::LossTable(const CustomLoss& loss, double label) {
    if (loss.conjugate(label, 0)) derivative_range_ = {loss.slope(label, -kMaxScore), loss.slope(label, kMaxScore)};
    for (std::size_t index = 0; index + 1 < segments_.size(); ++index) {
        const double center = (static_cast<double>(index) + 0.5) * kSegmentWidth - kMaxScore;
        const Segment segment = fit_segment(loss, label, center);
        // The error is largest at the ends and the center. A jump of the derivative between them changes the values.
        const auto matches = [&](double offset) {
            const double score = center + offset;
            const Entry entry = segment.evaluate(score);
            return is_close(entry.derivative, loss.slope(label, score)) &&
                   is_close(entry.value, loss.value(label, score));
        };
        if (std::ranges::all_of(std::array{-kSegmentWidth / 2, 0.0, kSegmentWidth / 2}, matches))
            segments_[index] = segment;
    }
}

/// Interpolates the derivative and integrates it, because differentiating an interpolant would lose digits.
LossTable::Segment LossTable::fit_segment(const CustomLoss& loss, double label, double center) {
    static const auto kNodes = compute_chebyshev_nodes<kDegree>(kSegmentWidth);
    std::array<double, kDegree> derivative{};
    std::ranges::transform(kNodes, derivative.begin(),
                           [&](double offset) { return loss.slope(label, center + offset); });
    interpolate_polynomial(kNodes, derivative);
    Segment segment{center};
    segment.coefficients[0][0] = loss.value(label, center);
    for (std::size_t power = 0; power < kDegree; ++power) {
        segment.coefficients[power][1] = derivative[power];
        segment.coefficients[power + 1][0] = derivative[power] / static_cast<double>(power + 1);
    }
    return segment;
}

}  // namespace stampede
