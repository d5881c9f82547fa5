// Forward stagewise fitting, which approximates the path of min f(w) subject to ‖w‖ ≤ t as t grows:
//
//     w ← w + argmin ∇f(w)·d subject to ‖d‖ ≤ η,
//
// in the L2 or L1 norm, with f the unpenalized loss. Tibshirani, "A general framework for fast stagewise algorithms",
// 2015.

#include "solvers/full_batch/stagewise.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "kernels/length.hpp"
#include "solvers/full_batch/full_batch_optimizer.hpp"

namespace stampede {
namespace {

/// The default η is the length of the first gradient descent step divided by this.
constexpr double kStepsPerGradientStep = 50;

class StagewiseOptimizer final : public FullBatchOptimizer {
public:
    StagewiseOptimizer(Objective& objective, const StagewiseOptions& options, std::span<const double> start)
        : FullBatchOptimizer(objective, start), norm_(options.norm) {
        evaluate_iterate(current_);
        const double gradient_step_length =
            compute_norm(current_.gradient) /
            objective.estimate_batch_curvature(start.data(), objective.get_statistics().term_count);
        counters_.step_size = step_size_ = options.step_size.value_or(gradient_step_length / kStepsPerGradientStep);
    }

    void run_epoch() override {
        const WeightLayout& layout = objective_.get_layout();
        const Penalty& penalty = objective_.get_penalty();
        Buffer<double>& weights = current_.weights;
        // The norm is measured in the penalty's units.
        Buffer<double> direction(layout.size());
        for_all_weights(layout, objective_.get_pool(), [&](std::size_t j, std::size_t index) {
            direction[index] = current_.gradient[index] / penalty.get_feature_scale(j);
        });
        if (norm_ == Norm::l1) {
            const double* largest = std::ranges::max_element(direction, {}, [](double x) { return std::abs(x); });
            for (double& value : direction) value = &value == largest ? value : 0;
        }
        if (const double length = compute_norm(direction); length > 0) {
            for_all_weights(layout, objective_.get_pool(), [&](std::size_t j, std::size_t index) {
                weights[index] -= step_size_ * direction[index] / length / penalty.get_feature_scale(j);
            });
        }
        for (std::size_t k = 0; k < layout.output_count; ++k)
            weights[k] -= current_.gradient[k] / objective_.get_statistics().traits.smoothness;
        evaluate_iterate(current_);
        count_passes(1);
        ++counters_.iteration_count;
    }

    [[nodiscard]] std::string describe_settings() const override {
        return format_text("steps of {:.3g} in the {} norm", step_size_, name_of(norm_));
    }

    void serialize(StateArchive& archive) override {
        FullBatchOptimizer::serialize(archive);
        archive(step_size_);
    }

private:
    Norm norm_;
    double step_size_ = 0;
};

}  // namespace

std::unique_ptr<Optimizer> make_stagewise(Objective& objective, const StagewiseOptions& options,
                                          const StartPoint& start) {
    return std::make_unique<StagewiseOptimizer>(objective, options, start.weights);
}

}  // namespace stampede
