#include "losses/softmax.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/exponentials.hpp"
#include "kernels/layout.hpp"

namespace stampede {
namespace {

class SoftmaxLoss final : public LossFunction {
public:
    explicit SoftmaxLoss(std::size_t class_count)
        : class_count_(class_count), row_stride_(WeightLayout{.output_count = class_count}.get_padded_output_count()) {}

    [[nodiscard]] LossTraits get_traits() const override {
        return {.smoothness = 0.5, .couples_outputs = true, .has_saturating_derivative = true};
    }

    [[nodiscard]] double compute_initial_score(double mean_target) const override {
        return std::log(mean_target * static_cast<double>(class_count_));
    }

    void evaluate(const ScoredRows& rows, double* losses, double* derivatives) const override {
        for (std::size_t row = 0; row < rows.count; ++row) {
            const std::size_t first = row * row_stride_;
            const std::size_t label_index = get_label_index(rows, row);
            losses[row] =
                compute_softmax(rows.scores + first, class_count_, derivatives + first) - rows.scores[label_index];
            derivatives[label_index] -= 1;
        }
    }

    void compute_derivatives(double target, const float* scores, float* derivatives) const override {
        compute_softmax(scores, class_count_, derivatives);
        derivatives[static_cast<std::size_t>(target)] -= 1;
    }

    void compute_curvatures(const ScoredRows& rows, const double* derivatives, double* curvatures) const override {
        write_distributions(rows, derivatives, curvatures);
    }

    void compute_conjugates(const ScoredRows& rows, const double* duals, double* conjugates,
                            double* scratch) const override {
        write_distributions(rows, duals, scratch);
        apply_x_log_x(scratch, rows.count * row_stride_);
        for (std::size_t row = 0; row < rows.count; ++row) {
            conjugates[row] = std::reduce(scratch + row * row_stride_, scratch + row * row_stride_ + class_count_);
        }
    }

    StepOutcome compute_dual_step(double target, const float* scores, const float* duals, StepLimits limits,
                                  float* changes) const override {
        // The threshold applies to each class, so the gap that a row may skip is capped at this multiple of it.
        constexpr float kMaxSkippedGapRatio = 10;
        limits.negligible_gap *= std::min(1.0F, kMaxSkippedGapRatio / static_cast<float>(class_count_));
        return compute_softmax_dual_step(static_cast<std::size_t>(target), scores, class_count_, duals, limits,
                                         changes);
    }

    void project_to_dual_domain(const ScoredRows& rows, double* duals) const override {
        for (std::size_t row = 0; row < rows.count; ++row) {
            double* row_duals = duals + row * row_stride_;
            duals[get_label_index(rows, row)] = 0;
            for (std::size_t k = 0; k < class_count_; ++k) row_duals[k] = std::max(row_duals[k], 0.0);
            const double other_classes = std::reduce(row_duals, row_duals + class_count_);
            for (std::size_t k = 0; other_classes > 1 && k < class_count_; ++k) row_duals[k] /= other_classes;
            duals[get_label_index(rows, row)] = -std::min(other_classes, 1.0);
        }
    }

    /// In every row, removes the same fraction of the probability of each class whose total is too high, and adds it
    /// to the classes whose totals are too low, in proportion to their deficits.
    void enforce_zero_sum(const ScoredRows& rows, const DerivativeTotals& totals, double* duals) const override {
        std::vector<double> removed_fractions(class_count_);
        std::vector<double> deficits(class_count_);
        for (std::size_t k = 0; k < class_count_; ++k) {
            const double excess = totals.positive[k] - totals.negative[k];
            removed_fractions[k] = excess > 0 ? excess / (totals.class_fractions[k] + excess) : 0;
            deficits[k] = std::max(-excess, 0.0);
        }
        const double total_deficit = std::reduce(deficits.begin(), deficits.end());
        for (std::size_t row = 0; total_deficit > 0 && row < rows.count; ++row) {
            double* row_duals = duals + row * row_stride_;
            const auto label = static_cast<std::size_t>(rows.targets[row]);
            const double removed = std::transform_reduce(removed_fractions.begin(), removed_fractions.end(), row_duals,
                                                         removed_fractions[label]);
            const double deficit_factor = removed / total_deficit;
            for (std::size_t k = 0; k < class_count_; ++k)
                row_duals[k] += deficit_factor * deficits[k] - removed_fractions[k] * row_duals[k];
            row_duals[label] -= removed_fractions[label];
        }
    }

private:
    [[nodiscard]] std::size_t get_label_index(const ScoredRows& rows, std::size_t row) const {
        return row * row_stride_ + static_cast<std::size_t>(rows.targets[row]);
    }

    void write_distributions(const ScoredRows& rows, const double* duals, double* distributions) const {
        std::copy_n(duals, rows.count * row_stride_, distributions);
        for (std::size_t row = 0; row < rows.count; ++row) distributions[get_label_index(rows, row)] += 1;
    }

    std::size_t class_count_;
    std::size_t row_stride_;
};

}  // namespace

std::unique_ptr<LossFunction> make_softmax_loss(std::size_t class_count) {
    return std::make_unique<SoftmaxLoss>(class_count);
}

}  // namespace stampede
