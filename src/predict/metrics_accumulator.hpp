#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "losses/loss_registry.hpp"
#include "parallel/thread_pool.hpp"
#include "predict/ranking.hpp"
#include "stampede/metrics.hpp"

namespace stampede {

/// The per-row values that the metrics are computed from.
struct RowEvaluation {
    double target = 0;
    double predicted = 0;  ///< A class index, or the predicted regression target.
    double loss = 0;
    double score = 0;        ///< For two classes, the score of the positive one.
    double probability = 0;  ///< For the positive one of two classes, and otherwise for the predicted class.
};

/// Computes `Metrics` in a single pass over the rows.
class MetricsAccumulator {
public:
    explicit MetricsAccumulator(const Model& model);

    /// Does the expensive per-row work. Thread-safe.
    [[nodiscard]] std::vector<RowEvaluation> evaluate_rows(std::span<const double> scores,
                                                           std::span<const double> targets) const;

    /// Call this in row order. An empty `weights` means that every weight is 1.
    void add(std::span<const RowEvaluation> evaluations, std::span<const double> weights);

    Metrics compute_metrics(const ThreadPool& pool);

private:
    static constexpr std::size_t kCalibrationBinCount = 10;

    void add_classification_row(const RowEvaluation& evaluation, double weight);
    void add_regression_row(const RowEvaluation& evaluation, double weight);
    void sample_residual(const RowEvaluation& evaluation);

    const Model& model_;
    const LossDescriptor& descriptor_ = get_loss_descriptor(model_.settings().loss);
    std::unique_ptr<LossFunction> loss_function_;  ///< Null for a custom loss.
    Metrics metrics_;
    double total_weight_ = 0;
    double total_loss_ = 0;

    std::vector<double> predicted_weights_;  ///< For each class, the weight of the rows predicted as it.
    std::vector<double> correct_weights_;    ///< For each class, the weight of its correctly predicted rows.
    std::array<CalibrationBin, kCalibrationBinCount> bins_{};
    std::array<std::vector<RankedRow>, 2> ranked_rows_;

    double squared_error_ = 0;
    double absolute_error_ = 0;
    double target_mean_ = 0;
    double squared_deviation_ = 0;
    std::size_t regression_row_count_ = 0;
    std::size_t residual_stride_ = 1;
};

}  // namespace stampede
