// The rows of a `LinearObjective` as the terms of a sum.

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "kernels/compact.hpp"
#include "kernels/linear.hpp"
#include "objective/linear_objective.hpp"

namespace stampede {
namespace {

class LinearTermEvaluator final : public TermEvaluator {
public:
    LinearTermEvaluator(const LinearObjective& objective, float* stored_derivatives)
        : objective_(objective),
          stored_derivatives_(stored_derivatives),
          layout_(objective.get_layout()),
          scores_(layout_.get_intercept_block_size()),
          derivatives_(layout_.get_intercept_block_size()) {}

    void open_range(RowRange range, RowRange next) override {
        first_ = range.first;
        rows_ = objective_.read_rows(range, next, scratch_);
    }

    [[nodiscard]] std::span<const std::uint32_t> get_support(std::size_t i) const override {
        return {rows_.columns + rows_.starts[i], rows_.columns + rows_.starts[i + 1]};
    }

    [[nodiscard]] std::span<const std::uint32_t> get_all_supports() const override {
        return {rows_.columns + rows_.starts[0], rows_.get_entry_count()};
    }

    float compute_gradient(std::size_t i, const float* weights, float* gradient) override {
        const Rows row = rows_.slice(i, 1);
        const float squared_norm = score_compact(row, layout_, weights, scores_.data());
        objective_.add_score_offsets({first_ + i, 1}, scores_.data());
        objective_.get_loss().compute_derivatives(objective_.get_target(first_ + i), scores_.data(),
                                                  derivatives_.data());
        const auto weight = static_cast<float>(objective_.get_row_weight(first_ + i));
        float* stored =
            stored_derivatives_ != nullptr ? stored_derivatives_ + (first_ + i) * layout_.output_count : nullptr;
        for (std::size_t k = 0; k < layout_.output_count; ++k) {
            const float derivative = weight > 0 ? derivatives_[k] : 0;
            has_nonzero_gradient = has_nonzero_gradient || derivative != 0;
            derivatives_[k] =
                weight * (stored != nullptr ? derivative - std::exchange(stored[k], derivative) : derivative);
        }
        write_compact_gradient(row, layout_, derivatives_.data(), gradient);
        const auto smoothness = static_cast<float>(objective_.get_statistics().traits.smoothness);
        return weight * smoothness * (squared_norm + (layout_.has_intercept ? 1.0F : 0.0F));
    }

    double add_gradients(const float* weights, float* sum) override {
        return add_range_gradients(rows_, weights, sum, float_factors_);
    }
    double add_gradients(const double* weights, double* sum) override {
        return add_range_gradients(objective_.get_conditioning().read_exact_rows({first_, rows_.count}, exact_scratch_),
                                   weights, sum, double_factors_);
    }

private:
    template <class Real>
    double add_range_gradients(const Rows& rows, const Real* weights, Real* sum, Buffer<Real>& scratch) {
        const std::size_t padded_output_count = layout_.get_padded_output_count();
        const std::size_t size = rows_.count * padded_output_count;
        Real* factors = scratch.scratch(size);
        score_rows(rows, layout_, weights, factors);
        double* scores = double_scores_.scratch(size);
        double* derivatives = double_derivatives_.scratch(size);
        std::copy_n(factors, size, scores);
        objective_.add_score_offsets({first_, rows_.count}, scores);
        const ScoredRows scored{rows_.count, &objective_.get_targets().values[first_], scores};
        objective_.get_loss().evaluate(scored, losses_.scratch(rows_.count), derivatives);
        double total = 0;
        for (std::size_t i = 0; i < rows_.count; ++i) {
            const double weight = objective_.get_row_weight(first_ + i);
            total += weight > 0 ? weight * losses_[i] : 0;
            for (std::size_t index = i * padded_output_count; index < (i + 1) * padded_output_count; ++index) {
                // Subnormal numbers are slow.
                const double derivative = weight > 0 ? weight * derivatives[index] : 0;
                factors[index] = std::abs(derivative) < 1e-20 ? 0 : static_cast<Real>(derivative);
                has_nonzero_gradient = has_nonzero_gradient || derivative != 0;
            }
        }
        if (sum != nullptr) add_rows(rows, layout_, factors, sum);
        return total;
    }

    const LinearObjective& objective_;
    float* stored_derivatives_;
    WeightLayout layout_;
    std::size_t first_ = 0;
    Rows rows_;
    Conditioning::Scratch scratch_;
    Conditioning::Scratch exact_scratch_;
    Buffer<float> scores_;
    Buffer<float> derivatives_;
    Buffer<float> float_factors_;
    Buffer<double> double_factors_;
    Buffer<double> double_scores_;
    Buffer<double> double_derivatives_;
    Buffer<double> losses_;
};

}  // namespace

std::unique_ptr<TermEvaluator> LinearObjective::make_term_evaluator() const {
    return std::make_unique<LinearTermEvaluator>(*this, nullptr);
}

std::unique_ptr<TermEvaluator> LinearObjective::make_difference_evaluator(float* stored_derivatives) const {
    return std::make_unique<LinearTermEvaluator>(*this, stored_derivatives);
}

}  // namespace stampede
