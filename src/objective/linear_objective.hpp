#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "data/samples.hpp"
#include "data/targets.hpp"
#include "losses/loss_registry.hpp"
#include "objective/conditioning.hpp"
#include "objective/objective.hpp"
#include "objective/shard_sums.hpp"

namespace stampede {

/// Adjacent rows during a pass, few enough to stay in the cache. Arrays are as in `ScoredRows`.
struct Chunk {
    std::size_t shard = 0;
    std::size_t first = 0;
    Rows rows;
    ScoredRows scored;
    const double* normalized_weights = nullptr;  ///< Row weights, normalized to sum to 1 over the pass.
    double* losses = nullptr;
    double* derivatives = nullptr;
    double* scratch = nullptr;  ///< Twice the size of `derivatives`.
};

/// Replaces the loss derivatives in a pass, with a dual solver's variables or the derivatives of a smoothed loss.
class DualVariableSource {
public:
    virtual ~DualVariableSource() = default;
    /// Writes `chunk.derivatives`. A smoothed loss returns its weighted value plus that of ℓ*(g).
    virtual double write_dual_variables(const Chunk& chunk) const = 0;
};

struct SweepOptions {
    std::size_t stride = 1;       ///< If above 1, reads a random sample of one row in `stride`.
    bool squares_values = false;  ///< Accumulates x² instead of x.
    bool needs_rows = false;      ///< Whether the visitor reads `Chunk::rows`.
    bool adds_score_offsets = true;
};

struct LinearObjectiveOptions {
    LossSettings loss;
    ConditioningOptions conditioning;
    bool is_thread_count_invariant = false;  ///< See `ShardSums`.
};

/// Σ sᵢ·ℓ(yᵢ, W·xᵢ + b + offsetᵢ) / Σ sᵢ, on conditioned rows.
class LinearObjective final : public Objective {
public:
    LinearObjective(const Samples& samples, Targets targets, Penalty penalty, const LinearObjectiveOptions& settings,
                    const ThreadPool& pool);

    [[nodiscard]] LinearObjective* get_linear_access() override { return this; }
    [[nodiscard]] const LinearObjective* get_linear_access() const override { return this; }
    Evaluation evaluate(const double* weights, double* gradient) override;
    /// The gradient and the dual loss use the variables of `source` instead of the loss derivatives, unless it is null.
    Evaluation evaluate(const double* weights, double* gradient, const DualVariableSource* source);
    /// A certified lower bound on F* from the results of `evaluate`. With an intercept it costs another pass.
    double compute_lower_bound(const double* weights, const double* gradient, const Evaluation& evaluation,
                               const DualVariableSource* source);
    [[nodiscard]] std::unique_ptr<TermEvaluator> make_term_evaluator() const override;
    /// An evaluator whose per-term gradient is the change since the term was last evaluated. `stored_derivatives` has
    /// the last loss derivative of each row and output, and is updated.
    [[nodiscard]] std::unique_ptr<TermEvaluator> make_difference_evaluator(float* stored_derivatives) const;
    [[nodiscard]] double estimate_term_curvature(const double* weights) const override;
    [[nodiscard]] double estimate_batch_curvature(const double* weights, std::size_t batch_size) const override;
    [[nodiscard]] std::vector<double> estimate_hessian_diagonal_sums(const double* weights,
                                                                     std::span<const std::size_t> ends) const override;
    [[nodiscard]] double estimate_coordinate_decrease(const double* weights, const double* subgradient) const override;
    [[nodiscard]] double get_residual_scale() const override { return residual_scale_; }
    void convert_to_user_weights(double* weights) const override;
    void convert_to_user_gradient(double* gradient) const override;
    void convert_from_user_weights(double* weights) const;
    [[nodiscard]] bool has_solver_units() const { return !conditioning_.is_identity() || target_shift_ != 0; }

    /// The loss at `weights`, and a lower bound on F* from dual variables that do not depend on the weights.
    /// For `is_thorough`, see `repair_dual_point`.
    std::pair<Evaluation, double> compute_certificate(const double* weights, const DualVariableSource& source,
                                                      bool is_thorough = false);

    /// For each chunk: scores it (unless `weights` is null), calls `visit`, and then adds the weighted sum of
    /// derivative·x to `gradient` (unless that is null).
    void sweep(const double* weights, double* gradient, SweepOptions options, FunctionRef<void(const Chunk&)> visit);
    [[nodiscard]] std::size_t get_shard_count() const { return shards_->get_shard_count(); }

    /// Zero weights, with the best constant scores as intercepts.
    [[nodiscard]] Buffer<double> make_initial_weights() const;

    /// The conditioned rows of `range` in float. Prefetches `next`.
    [[nodiscard]] Rows read_rows(RowRange range, RowRange next, Conditioning::Scratch& scratch) const;
    void prefetch_row_starts(RowRange range) const override {
        if (!samples_.rows.is_dense()) prefetch(samples_.rows.starts + range.first, range.count + 1);
    }
    [[nodiscard]] double get_target(std::size_t row) const { return targets_.values[row]; }
    /// Offsets require a single output.
    [[nodiscard]] bool has_score_offsets() const { return !targets_.score_offsets.empty(); }
    [[nodiscard]] double get_score_offset(std::size_t row) const {
        return has_score_offsets() ? targets_.score_offsets[row] : 0;
    }
    template <class Real>
    void add_score_offsets(RowRange range, Real* scores) const {
        if (!has_score_offsets()) return;
        for (std::size_t i = 0; i < range.count; ++i)
            scores[i] += static_cast<Real>(targets_.score_offsets[range.first + i]);
    }
    /// Scaled to a mean of 1.
    [[nodiscard]] double get_row_weight(std::size_t row) const {
        return targets_.weights.empty() ? weight_scale_ : targets_.weights[row] * weight_scale_;
    }
    [[nodiscard]] const Targets& get_targets() const { return targets_; }
    [[nodiscard]] const LossFunction& get_loss() const { return *loss_; }
    [[nodiscard]] const Conditioning& get_conditioning() const { return conditioning_; }
    /// The mean of ‖xᵢ‖², from a sample.
    [[nodiscard]] double get_mean_squared_norm() const { return mean_squared_norm_; }
    /// The upper quartile of ‖xᵢ‖², which outliers do not affect.
    [[nodiscard]] double get_upper_quartile_squared_norm() const { return upper_quartile_squared_norm_; }
    /// The rarer class's fraction of the total weight if there are two classes, and otherwise 0.5.
    [[nodiscard]] double get_minority_class_fraction() const {
        return targets_.classes.size() == 2 ? std::min(target_means_[0], 1 - target_means_[0]) : 0.5;
    }
    /// The few features, if any, whose L2 penalty in the solver's units is far weaker than the median: typically a
    /// table's large numeric columns among indicator columns. Dual solvers treat them like intercepts.
    [[nodiscard]] const std::vector<std::size_t>& get_weakly_regularized_features() const {
        return weakly_regularized_features_;
    }
    /// The local rows in a random sample of up to `count` rows of positive weight.
    [[nodiscard]] std::vector<RowRange> sample_rows(std::size_t count) const;

private:
    Evaluation run_pass(const double* weights, double* gradient, const DualVariableSource* source,
                        const Evaluation* previous_pass);
    void prepare_score_offsets();
    void compute_target_means();
    void estimate_row_statistics();

    const Samples& samples_;
    Targets targets_;
    double weight_scale_;
    double target_shift_ = 0;  ///< Subtracted from every target, so that residuals are accurate in float.
    double mean_score_offset_ = 0;
    std::vector<double> target_means_;
    std::unique_ptr<LossFunction> loss_;
    Conditioning conditioning_;
    std::unique_ptr<ShardSums> shards_;
    std::vector<std::size_t> weakly_regularized_features_;
    Buffer<double> dual_sums_;
    double mean_squared_norm_ = 0;
    double upper_quartile_squared_norm_ = 0;
    double residual_scale_ = 1;
    double mean_squared_weight_ = 1;
};

}  // namespace stampede
