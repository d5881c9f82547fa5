#include "solvers/full_batch/dual_refinement.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/linear.hpp"

namespace stampede {
namespace {

/// ℓ′(X·w) − Σ ℓ″(X·w)·X·d over the corrections d. They are multiplied separately, so that each can cancel the rounding
/// error of the earlier products.
class LinearizedDerivatives final : public DualVariableSource {
public:
    LinearizedDerivatives(const LinearObjective& objective, const SmoothedLoss* smoothing)
        : objective_(objective), smoothing_(smoothing) {}

    double write_dual_variables(const Chunk& chunk) const override {
        write_curvatures(objective_, smoothing_, chunk);
        for (const Buffer<double>& correction : corrections) apply_correction(chunk, correction.data());
        objective_.get_loss().project_to_dual_domain(chunk.scored, chunk.derivatives);
        return 0;
    }

    std::vector<Buffer<double>> corrections;

private:
    void apply_correction(const Chunk& chunk, const double* correction) const {
        const WeightLayout& layout = objective_.get_layout();
        const bool is_coupled = objective_.get_statistics().traits.couples_outputs;
        const std::size_t size = chunk.rows.count * layout.get_padded_output_count();
        const double* curvatures = chunk.scratch;
        double* changes = chunk.scratch + size;
        score_rows(chunk.rows, layout, correction, changes);
        for (std::size_t first = 0; first < size; first += layout.get_padded_output_count()) {
            const std::size_t end = first + layout.output_count;
            const double mean =
                is_coupled ? std::inner_product(curvatures + first, curvatures + end, changes + first, 0.0) : 0;
            for (std::size_t index = first; index < end; ++index)
                chunk.derivatives[index] -= curvatures[index] * (changes[index] - mean);
        }
    }

    const LinearObjective& objective_;
    const SmoothedLoss* smoothing_;
};

}  // namespace

double refine_lower_bound(LinearObjective& objective, const HessianApproximation& hessian,
                          const SmoothedLoss* smoothing, const double* weights) {
    constexpr int kRefinementStepCount = 4;
    LinearizedDerivatives source(objective, smoothing);
    double bound = -std::numeric_limits<double>::infinity();
    for (int iteration = 0; iteration < kRefinementStepCount; ++iteration) {
        Buffer<double> gradient(objective.get_layout().size());
        const Evaluation evaluation = objective.evaluate(weights, gradient.data(), &source);
        bound = std::max(bound, objective.compute_lower_bound(weights, gradient.data(), evaluation, &source));
        for_all_weights(objective.get_layout(), objective.get_pool(), [&](std::size_t j, std::size_t index) {
            double weight = weights[index];
            for (const Buffer<double>& correction : source.corrections) weight -= correction[index];
            gradient[index] += objective.get_penalty().get_l2(j) * weight;
        });
        hessian.solve(gradient.data());
        source.corrections.push_back(std::move(gradient));
    }
    return bound;
}

}  // namespace stampede
