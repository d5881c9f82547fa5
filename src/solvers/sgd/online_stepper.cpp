// Normalized AdaGrad, which minimizes the mean loss of a stream in one pass. For row t, with loss derivative g:
//
//     sⱼ ← max(sⱼ, |xⱼ|),    Gⱼ ← Gⱼ + (g·xⱼ)²,    N ← N + Σ (xⱼ/sⱼ)²,    wⱼ ← wⱼ − η·√(t/N)·g·xⱼ/(sⱼ·√Gⱼ),
//
// and wⱼ is rescaled when sⱼ grows. Ross, Mineiro and Langford, "Normalized online learning", 2013. The intercept is an
// unpenalized column of ones. The stored intercept belongs to the centered columns: see `OnlineCentering`.

#include "solvers/sgd/online_stepper.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "losses/label_scale.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

constexpr double kDefaultStepSize = 0.75;
constexpr double kRecentRowCount = 10'000;
/// Squared derivatives are summed in float.
constexpr float kMaxDerivative = 1e15F;
/// Added to Gⱼ. Derivatives of a classification loss are at most about 1, so it can damp a new feature's first steps.
constexpr float kClassificationEpsilon = 1;
constexpr float kRegressionEpsilon = 1e-30F;
constexpr std::size_t kPrefetchDistance = 2;
constexpr std::size_t kLabelScaleSampleSize = 1024;

}  // namespace

OnlineStepper::OnlineStepper(OnlineSettings settings)
    : settings_(std::move(settings)),
      loss_(make_loss(settings_.loss)),
      output_count_(settings_.loss.outputs),
      score_stride_(WeightLayout{.output_count = output_count_}.get_padded_output_count()),
      is_residual_loss_(loss_->get_traits().is_residual_loss),
      uses_implicit_step_(get_loss_descriptor(settings_.loss.loss).uses_implicit_online_step),
      has_penalty_(settings_.l2 > 0 || settings_.l1 > 0),
      step_size_(settings_.step_size.value_or(kDefaultStepSize)),
      epsilon_(get_loss_descriptor(settings_.loss.loss).is_classification ? kClassificationEpsilon
                                                                          : kRegressionEpsilon),
      scores_(score_stride_),
      derivatives_(score_stride_),
      zeros_(score_stride_) {
    resize_columns(1);
}

void OnlineStepper::resize_columns(std::size_t column_count) {
    weights_.resize(column_count * output_count_);
    if (has_penalty_) penalized_step_sums_.resize(column_count);
}

void OnlineStepper::set_initial_weights(std::size_t column, const double* weights) {
    for (std::size_t k = 0; k < output_count_; ++k)
        weights_.data()[column * output_count_ + k].initial_weight = static_cast<float>(weights[k]);
}

void OnlineStepper::get_weights(std::size_t column, double* weights) const {
    for (std::size_t k = 0; k < output_count_; ++k) {
        weights[k] = get_penalized_weight(column, k).get_value();
        if (column != 0) continue;
        for (const auto& centered : centering_.get_centered_columns())
            weights[k] -= get_penalized_weight(centered.column, k).get_value() * centered.shift;
    }
}

// If centering ends, the column's values grow by its former shift. The scale grows first, so that a weight that was
// learned from small deviations is not extrapolated to that distance.
void OnlineStepper::compensate_shift(std::size_t column, double change) {
    for (std::size_t k = 0; k < output_count_; ++k) {
        AdaptiveWeight& weight = weights_.data()[column * output_count_ + k];
        if (weight.scale > 0 && weight.scale < std::abs(change)) {
            weight.squared_gradient_sum *= static_cast<float>(std::pow(weight.scale / change, 2));
            weight.scale = static_cast<float>(std::abs(change));
        }
        weights_.data()[k].initial_weight += static_cast<float>(weight.get_value() * change);
    }
}

AdaptiveWeight OnlineStepper::get_penalized_weight(std::size_t column, std::size_t output) const {
    AdaptiveWeight weight = weights_.data()[column * output_count_ + output];
    if (!has_penalty_ || column == 0 || weight.squared_gradient_sum == 0 || weight.get_value() == 0) return weight;
    const double step_size = (step_sum_ - penalized_step_sums_.data()[column]) /
                             (std::sqrt(double{weight.squared_gradient_sum} + epsilon_) * weight.scale * weight.scale);
    const double shrinkage =
        std::max(0.0, 1 - step_size * settings_.l1 / std::abs(weight.get_value())) / (1 + step_size * settings_.l2);
    weight.scaled_weight *= static_cast<float>(shrinkage);
    weight.initial_weight *= static_cast<float>(shrinkage);
    return weight;
}

void OnlineStepper::process_rows(const OnlineRows& rows) {
    const std::size_t size = rows.count * score_stride_ + kPadding;
    double* scores = loss_scratch_.scratch(3 * size);
    const auto on_shift_change = [this](std::size_t column, double change) { compensate_shift(column, change); };
    for (std::size_t i = 0; i < rows.count; ++i) {
        const std::size_t prefetched = std::min(i + kPrefetchDistance, rows.count - 1);
        for (std::size_t t = rows.starts[prefetched]; t < rows.starts[prefetched + 1]; ++t)
            __builtin_prefetch(weights_.data() + rows.columns[t] * output_count_, 1);
        const std::span columns(rows.columns + rows.starts[i], rows.columns + rows.starts[i + 1]);
        float* values = centered_values_.scratch(columns.size());
        std::copy_n(rows.values + rows.starts[i], columns.size(), values);
        if (settings_.has_intercept)
            centering_.center_row(columns, rows.values + rows.starts[i], values, on_shift_change);
        if (settings_.make_scaled_loss) update_label_scale(rows.targets[i] - rows.score_offsets[i]);
        const bool initializes_intercept = settings_.initializes_intercept;
        const double previous_intercept = weights_.data()[0].initial_weight;
        if (initializes_intercept) initialize_intercept(rows.targets[i], rows.weights[i], rows.score_offsets[i]);
        if (!settings_.initializes_intercept) {
            process_row({columns.size(), columns.data(), values, weights_.data(), output_count_}, rows.targets[i],
                        rows.weights[i], rows.score_offsets[i], scores + i * score_stride_);
        }
        // The progressive loss needs the prediction from before the label was known.
        if (initializes_intercept) scores[i] = previous_intercept + rows.score_offsets[i];
    }
    double* losses = scores + size;
    loss_->evaluate({rows.count, rows.targets, scores}, losses, losses + size);
    for (std::size_t i = 0; i < rows.count; ++i) {
        losses_.add_value(losses[i], rows.weights[i]);
        recent_losses_.add_value(losses[i], rows.weights[i], 1 - 1 / kRecentRowCount);
    }
}

// With the log link, zero labels do not reveal the labels' scale, and the derivative at the first positive one could be
// large enough to suppress all later steps. Updates therefore start at that label. Until then, half an event is
// assumed.
void OnlineStepper::initialize_intercept(double target, double row_weight, double score_offset) {
    const bool has_log_link = get_loss_descriptor(settings_.loss.loss).link == Link::log;
    if (has_log_link) initial_exposure_ += row_weight * std::exp(score_offset);
    const double intercept = loss_->compute_initial_score(
        has_log_link ? (target > 0 ? target : 0.5) * row_weight / initial_exposure_ : target - score_offset);
    set_initial_weights(0, &intercept);
    settings_.initializes_intercept = has_log_link && target == 0;
}

// The scale changes only at powers of two, so it does not depend on batch boundaries.
void OnlineStepper::update_label_scale(double label) {
    if (label == 0 || first_labels_.size() == kLabelScaleSampleSize) return;
    first_labels_.push_back(label);
    if (!std::has_single_bit(first_labels_.size())) return;
    settings_.loss =
        settings_.make_scaled_loss(compute_label_scale({first_labels_}, settings_.has_intercept, ThreadPool(1)));
    loss_ = make_loss(settings_.loss);
}

void OnlineStepper::process_row(AdaptiveRow row, double target, double row_weight, double score_offset,
                                double* scores) {
    for (std::size_t t = 0; has_penalty_ && t < row.count; ++t) {
        const std::size_t column = row.columns[t];
        for (std::size_t k = 0; k < output_count_; ++k)
            row.weights[column * output_count_ + k] = get_penalized_weight(column, k);
        penalized_step_sums_.data()[column] = step_sum_;
    }
    const std::size_t scratch_size = get_adaptive_scratch_size(row.count);
    row.scratch = weight_scratch_.scratch(output_count_ * scratch_size);
    const auto select_output = [&](std::size_t k) {
        return AdaptiveRow{row.count,       row.columns,   row.values,
                           row.weights + k, output_count_, row.scratch + k * scratch_size};
    };
    AdaptiveScore result;
    for (std::size_t k = 0; k < output_count_; ++k) {
        result = score_adaptive_row(select_output(k));
        scores[k] = result.score + score_offset;
        scores_[k] = is_residual_loss_ ? result.score : static_cast<float>(scores[k]);
    }
    // A residual keeps more precision if the offset is applied to the target, which is a double.
    if (is_residual_loss_) target -= score_offset;
    loss_->compute_derivatives(target, scores_.data(), derivatives_.data());
    for (std::size_t k = 0; k < output_count_; ++k) {
        if (std::abs(derivatives_[k]) < kMaxDerivative && std::isfinite(scores_[k])) continue;
        throw DivergedError("a score or a loss derivative exceeds 1e15; reduce `step`, or scale the labels down");
    }

    // The step size is normalized so that the units of the row weights and of the labels do not affect the result.
    squared_norms_.add_value(result.squared_norm, row_weight);
    const double importance = row_weight * ++row_count_ / squared_norms_.total_weight;
    double step_size =
        squared_norms_.sum > 0 ? step_size_ * std::sqrt(squared_norms_.total_weight / squared_norms_.sum) : 0;
    if (is_residual_loss_) {
        squared_residuals_.add_value(std::pow(scores_[0] - target, 2), row_weight);
        step_size *= std::sqrt(squared_residuals_.sum / squared_residuals_.total_weight);
    }
    step_size *= importance;
    step_sum_ += step_size;

    float score_sensitivity = 0;
    for (std::size_t k = 0; k < output_count_; ++k) {
        const auto derivative = static_cast<float>(importance) * derivatives_[k];
        score_sensitivity = std::max(score_sensitivity,
                                     accumulate_squared_gradient(select_output(k), derivative * derivative, epsilon_));
    }
    // A dual step from zero gives the derivative at the updated score. That implicit update cannot overshoot.
    const auto curvature = static_cast<float>(step_size * score_sensitivity);
    if (uses_implicit_step_ && curvature > 0)
        loss_->compute_dual_step(target, scores_.data(), zeros_.data(), {curvature}, derivatives_.data());
    for (std::size_t k = 0; k < output_count_; ++k)
        apply_adaptive_step(select_output(k), static_cast<float>(-step_size) * derivatives_[k]);
}

}  // namespace stampede
