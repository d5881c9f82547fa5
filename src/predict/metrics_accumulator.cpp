#include "predict/metrics_accumulator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/buffer.hpp"
#include "base/format.hpp"
#include "kernels/layout.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// The confusion matrix is quadratic in the class count, so it is omitted above this.
constexpr std::size_t kMaxConfusionClassCount = 2000;

double divide_or_zero(double numerator, double denominator) {
    return denominator > 0 ? numerator / denominator : 0;
}

void compute_losses(const LossFunction& loss, const Model& model, std::span<const double> scores,
                    std::vector<RowEvaluation>& evaluations) {
    const std::size_t output_count = model.outputs();
    const std::size_t padded_count = WeightLayout{.output_count = output_count}.get_padded_output_count();
    Buffer<double> targets(evaluations.size());
    Buffer<double> losses(evaluations.size());
    Buffer<double> padded_scores(evaluations.size() * padded_count);
    Buffer<double> derivatives(padded_scores.size());
    for (std::size_t row = 0; row < evaluations.size(); ++row) {
        targets[row] = model.classes().size() == 2 ? 2 * evaluations[row].target - 1 : evaluations[row].target;
        std::copy_n(&scores[row * output_count], output_count, &padded_scores[row * padded_count]);
    }
    loss.evaluate({evaluations.size(), targets.data(), padded_scores.data()}, losses.data(), derivatives.data());
    for (std::size_t row = 0; row < evaluations.size(); ++row) evaluations[row].loss = losses[row];
}

}  // namespace

MetricsAccumulator::MetricsAccumulator(const Model& model)
    : model_(model), predicted_weights_(model.classes().size()), correct_weights_(model.classes().size()) {
    if (!descriptor_.is_user_defined) loss_function_ = make_loss(get_loss_settings(model.settings(), model.outputs()));
    const std::size_t class_count = model.classes().size();
    for (const auto& name : model.classes()) metrics_.classes.push_back({name});
    if (class_count <= kMaxConfusionClassCount)
        metrics_.confusion.assign(class_count, std::vector<double>(class_count));
}

std::vector<RowEvaluation> MetricsAccumulator::evaluate_rows(std::span<const double> scores,
                                                             std::span<const double> targets) const {
    const std::size_t class_count = model_.classes().size();
    std::vector<RowEvaluation> evaluations(targets.size());
    std::vector<double> probabilities(class_count);
    for (std::size_t row = 0; row < targets.size(); ++row) {
        const auto row_scores = scores.subspan(row * model_.outputs(), model_.outputs());
        const double target = targets[row];
        if (std::ranges::any_of(row_scores, [](double score) { return std::isnan(score); }))
            throw DataError("a score is not a number");
        if (class_count > 0 &&
            (target < 0 || target >= static_cast<double>(class_count) || target != std::trunc(target))) {
            throw DataError(format_text("the target {} is not an index into {} classes", target, class_count));
        }
        const std::size_t predicted = model_.class_of(row_scores);
        evaluations[row] = {
            .target = target,
            .predicted = class_count > 0 ? static_cast<double>(predicted) : model_.quantity_of(row_scores[0]),
            .score = row_scores[0]};
        if (!descriptor_.has_probabilities()) continue;
        model_.probabilities_of(row_scores, probabilities);
        evaluations[row].probability = probabilities[class_count == 2 ? 1 : predicted];
    }
    if (loss_function_ && !evaluations.empty()) compute_losses(*loss_function_, model_, scores, evaluations);
    return evaluations;
}

void MetricsAccumulator::add(std::span<const RowEvaluation> evaluations, std::span<const double> weights) {
    const std::size_t first_row = std::exchange(metrics_.rows, metrics_.rows + evaluations.size());
    for (std::size_t row = 0; row < evaluations.size(); ++row) {
        const double weight = weights.empty() ? 1 : weights[row];
        if (weight == 0) continue;
        descriptor_.check_label(first_row + row, evaluations[row].target);
        total_weight_ += weight;
        total_loss_ += weight * evaluations[row].loss;
        correct_weights_.empty() ? add_regression_row(evaluations[row], weight)
                                 : add_classification_row(evaluations[row], weight);
    }
}

void MetricsAccumulator::add_classification_row(const RowEvaluation& evaluation, double weight) {
    const auto actual = static_cast<std::size_t>(evaluation.target);
    const auto predicted = static_cast<std::size_t>(evaluation.predicted);
    metrics_.classes[actual].support += weight;
    predicted_weights_[predicted] += weight;
    correct_weights_[actual] += actual == predicted ? weight : 0;
    if (!metrics_.confusion.empty()) metrics_.confusion[actual][predicted] += weight;
    const bool is_binary = correct_weights_.size() == 2;
    if (is_binary) ranked_rows_.at(actual).push_back({evaluation.score, weight});
    // A bin includes its upper edge.
    CalibrationBin& bin =
        bins_.at(static_cast<std::size_t>(std::max(std::ceil(evaluation.probability * kCalibrationBinCount) - 1, 0.0)));
    bin.weight += weight;
    bin.predicted += weight * evaluation.probability;
    bin.observed += actual == (is_binary ? 1 : predicted) ? weight : 0;
}

void MetricsAccumulator::add_regression_row(const RowEvaluation& evaluation, double weight) {
    const double error = evaluation.predicted - evaluation.target;
    squared_error_ += weight * error * error;
    absolute_error_ += weight * std::abs(error);
    // West's update, which avoids cancellation when the targets are far from zero.
    const double deviation = evaluation.target - target_mean_;
    target_mean_ += weight / total_weight_ * deviation;
    squared_deviation_ += weight * deviation * (evaluation.target - target_mean_);
    sample_residual(evaluation);
}

// The row count is not known in advance, so a full sample drops every second residual and doubles its stride.
void MetricsAccumulator::sample_residual(const RowEvaluation& evaluation) {
    constexpr std::size_t kMaxResidualCount = 2000;
    if (regression_row_count_++ != metrics_.residuals.size() * residual_stride_) return;
    auto& sample = metrics_.residuals;
    if (sample.size() == kMaxResidualCount) {
        for (std::size_t index = 0; index < kMaxResidualCount / 2; ++index) sample[index] = sample[2 * index];
        sample.resize(kMaxResidualCount / 2);
        residual_stride_ *= 2;
    }
    sample.push_back({evaluation.predicted, evaluation.target - evaluation.predicted});
}

Metrics MetricsAccumulator::compute_metrics(const ThreadPool& pool) {
    if (total_weight_ == 0) throw DataError("there is no row with a positive weight to evaluate");
    if (loss_function_) metrics_.loss = total_loss_ / total_weight_;
    if (descriptor_.reports_deviance) metrics_.deviance = 2 * total_loss_ / total_weight_;
    if (correct_weights_.empty()) {
        metrics_.rmse = std::sqrt(squared_error_ / total_weight_);
        metrics_.mae = absolute_error_ / total_weight_;
        metrics_.r2 =
            squared_deviation_ > 0 ? 1 - squared_error_ / squared_deviation_ : static_cast<double>(squared_error_ == 0);
        return metrics_;
    }
    metrics_.accuracy = std::accumulate(correct_weights_.begin(), correct_weights_.end(), 0.0) / total_weight_;
    for (std::size_t index = 0; index < correct_weights_.size(); ++index) {
        ClassMetrics& class_metrics = metrics_.classes[index];
        class_metrics.precision = divide_or_zero(correct_weights_[index], predicted_weights_[index]);
        class_metrics.recall = divide_or_zero(correct_weights_[index], class_metrics.support);
        class_metrics.f1 =
            divide_or_zero(2 * correct_weights_[index], predicted_weights_[index] + class_metrics.support);
    }
    for (const CalibrationBin& bin : bins_) {
        if (bin.weight == 0 || !descriptor_.has_probabilities()) continue;
        metrics_.calibration.push_back({bin.predicted / bin.weight, bin.observed / bin.weight, bin.weight});
    }
    compute_ranking_metrics(ranked_rows_, pool, metrics_);
    return metrics_;
}

}  // namespace stampede
