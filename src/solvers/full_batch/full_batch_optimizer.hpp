#pragma once

#include <cmath>
#include <span>

#include "solvers/optimizer.hpp"

namespace stampede {

/// Weights with their loss and its gradient.
struct Iterate {
    Buffer<double> weights;
    Buffer<double> gradient;
    Evaluation evaluation{};

    explicit Iterate(std::span<const double> start)
        : weights(Buffer<double>::copy_from(start)), gradient(start.size()) {}

    void serialize(StateArchive& archive) {
        archive(weights, gradient, evaluation.loss, evaluation.surrogate, evaluation.dual_loss, evaluation.is_separated,
                evaluation.positive_sums, evaluation.negative_sums);
    }
};

/// An optimizer that has the full gradient at its iterate, which makes convergence checks cheap.
class FullBatchOptimizer : public Optimizer {
public:
    std::span<const double> get_weights() override { return current_.weights; }

    [[nodiscard]] bool should_check_convergence(double tol) const override {
        return !objective_.has_dual_bound() ||
               estimate_duality_gap(current_.weights.data(), current_.gradient.data(), current_.evaluation) <= tol;
    }

    ConvergenceMetrics compute_metrics(const MetricsRequest& request) override {
        return compute_metrics_from_gradient(current_.weights.data(), current_.gradient.data(), current_.evaluation,
                                             dual_source_, request);
    }

    [[nodiscard]] bool is_finite() const override { return std::isfinite(current_.evaluation.loss); }

    void serialize(StateArchive& archive) override {
        Optimizer::serialize(archive);
        archive(current_);
    }

protected:
    FullBatchOptimizer(Objective& objective, std::span<const double> start) : Optimizer(objective), current_(start) {}

    void evaluate_iterate(Iterate& iterate) {
        iterate.evaluation = evaluate(iterate.weights.data(), iterate.gradient.data(), dual_source_);
    }

    Iterate current_;
    const DualVariableSource* dual_source_ = nullptr;  ///< If set, replaces the loss derivatives.
};

}  // namespace stampede
