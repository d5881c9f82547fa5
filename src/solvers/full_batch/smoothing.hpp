#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "base/state_archive.hpp"
#include "objective/linear_objective.hpp"

namespace stampede {

/// The augmented Lagrangian of a nonsmooth loss, ℓ_μ(z) = max over g of (g·z − ℓ*(g) − μ/2·‖g − a‖²), with multipliers
/// a and width μ. Setting a ← ℓ_μ′(z) is a proximal step on the dual, so the minimizer converges to that of ℓ while μ
/// stays positive, and the derivatives are a feasible dual point.
class SmoothedLoss final : public DualVariableSource {
public:
    explicit SmoothedLoss(const LinearObjective& objective)
        : loss_(objective.get_loss()),
          row_stride_(objective.get_layout().get_padded_output_count()),
          width_(objective.get_residual_scale()),
          min_width_(width_ * kMinRelativeWidth),
          multipliers_(objective.get_statistics().get_local_term_count() * row_stride_),
          last_derivatives_(multipliers_.size()) {}

    /// Writes ℓ_μ′ as the chunk's derivatives, and ℓ_μ″ to `chunk.scratch`.
    void evaluate(const Chunk& chunk) const {
        loss_.compute_smoothed_derivatives(chunk.scored, &multipliers_[chunk.first * row_stride_], width_,
                                           chunk.derivatives, chunk.scratch);
    }

    double write_dual_variables(const Chunk& chunk) const override {
        evaluate(chunk);
        const std::size_t first = chunk.first * row_stride_;
        std::copy_n(chunk.derivatives, chunk.rows.count * row_stride_, &last_derivatives_[first]);
        double sum = 0;
        for (std::size_t row = 0; row < chunk.rows.count; ++row) {
            for (std::size_t i = row * row_stride_; i < (row + 1) * row_stride_; ++i) {
                const double change = chunk.derivatives[i] - multipliers_[first + i];
                sum += chunk.normalized_weights[row] *
                       (chunk.derivatives[i] * chunk.scored.scores[i] - width_ / 2 * change * change);
            }
        }
        return sum;
    }

    /// Sets the multipliers to the derivatives of the last pass, and reduces the width.
    void update_multipliers() {
        std::swap(multipliers_, last_derivatives_);
        width_ = std::max(width_ / kWidthReductionFactor, min_width_);
    }

    void serialize(StateArchive& archive) { archive(width_, multipliers_, last_derivatives_); }

private:
    static constexpr double kWidthReductionFactor = 3;
    static constexpr double kMinRelativeWidth = 1e-7;

    const LossFunction& loss_;
    std::size_t row_stride_;
    double width_;
    double min_width_;
    Buffer<double> multipliers_;
    mutable Buffer<double> last_derivatives_;
};

}  // namespace stampede
