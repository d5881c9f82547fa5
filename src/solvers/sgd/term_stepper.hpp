#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "objective/objective.hpp"
#include "solvers/penalty_factors.hpp"
#include "solvers/sgd/sgd_config.hpp"
#include "solvers/sgd/shared_vector.hpp"
#include "solvers/sgd/stepper.hpp"

namespace stampede {

/// The state that Hogwild's workers share.
struct HogwildState {
    HogwildState(const Objective& objective, const SgdConfig& config, std::span<const double> start,
                 std::size_t worker_count, std::size_t replicated_feature_count);

    /// Required by `TermStepper`.
    void compute_penalty_factors(const Objective& objective);

    SharedVector weights;
    std::vector<SharedVector> rule_states;  ///< Those of replicated features are never merged.
    /// One element per feature for sparse terms, and one per weight for dense terms.
    PenaltyFactors<float> penalty_factors;
    Buffer<float> inverse_frequencies;  ///< Empty if it would equal `penalty_factors.l2`.

    /// For variance reduction: the mean of the terms' gradients at `snapshot` (SVRG), or of those that
    /// `stored_derivatives` represents (SAG and SAGA).
    std::optional<SharedVector> mean_gradient;
    std::optional<SharedVector> snapshot;
    Buffer<float> stored_derivatives;
};

/// The general update: gathers a term's weights, estimates the gradient, applies the update rule, and scatters.
class TermStepper final : public Stepper {
public:
    TermStepper(const Objective& objective, const SgdConfig& config, HogwildState& state, std::size_t worker);

    double process_range(RowRange range, RowRange next, const RuleSettings& rule, double weight_scale) override;
    bool consume_nonzero_gradient_flag() override { return std::exchange(evaluator_->has_nonzero_gradient, false); }

private:
    /// A shared vector, with scratch space for the elements of one sparse term.
    struct Operand {
        SplitVector source;
        Buffer<float> compact;
    };

    /// `term` is the i-th term of the open range.
    void apply_update(std::size_t i, RuleSettings& rule);
    float* gather_operand(Operand& operand);
    void scatter_operand(Operand& operand);
    const float* gather_factors(const Buffer<float>& factors, Buffer<float>& scratch);
    /// Writes the variance-reduced estimate to `gradient`, and returns the term's curvature bound.
    float estimate_gradient(std::size_t i, const RuleArrays<float>& arrays, float* gradient);

    const SgdConfig& config_;
    HogwildState& state_;
    WeightLayout layout_;
    float inverse_term_count_;
    bool prefetches_weights_;  ///< Without frequency order, any weight may be a cache miss.
    std::unique_ptr<TermEvaluator> evaluator_;
    std::span<const std::uint32_t> support_;
    std::size_t compact_size_ = 0;
    Operand weights_;
    std::vector<Operand> rule_states_;
    Operand mean_gradient_;
    Operand snapshot_;
    Buffer<float> gradient_;
    Buffer<float> snapshot_gradient_;
    Buffer<float> l2_;
    Buffer<float> l1_;
    Buffer<float> inverse_frequencies_;
};

}  // namespace stampede
