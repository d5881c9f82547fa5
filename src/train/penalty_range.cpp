#include "train/penalty_range.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "objective/linear_objective.hpp"
#include "train/target_builder.hpp"

namespace stampede {
namespace {

// An L2 penalty is a prior under which scores have a variance of mean ‖x‖² / (rows·l2), in units of the
// dispersion. The path covers this range of that variance.
constexpr double kMinScoreVariance = 1e-2;
constexpr double kMaxScoreVariance = 1e4;

/// The ratio of the weakest L1 strength to the strongest, for columns of one scale.
constexpr double kL1Span = 1e-4;

/// If the data determines no positive strength, all strengths are equivalent.
double replace_zero_with_one(double strength) {
    return strength > 0 ? strength : 1;
}

}  // namespace

PenaltyRanges find_penalty_ranges(const Samples& samples, Targets targets, const ResolvedLoss& loss,
                                  const TrainOptions& options, const ThreadPool& pool) {
    const double total_weight = targets.total_weight;
    const LinearObjectiveOptions settings{loss.settings,
                                          {.intercept = options.intercept, .standardize = options.standardize}};
    LinearObjective objective(samples, std::move(targets), {}, settings, pool);

    // The first weight becomes nonzero when l1 falls below the largest derivative of the intercept-only model.
    const WeightLayout& layout = objective.get_layout();
    Buffer<double> gradient(layout.size());
    const double initial_loss = objective.evaluate(objective.make_initial_weights().data(), gradient.data()).loss;
    double max_derivative = 0;
    layout.for_each_weight(
        0, layout.feature_count, [&](std::size_t feature, std::size_t /*output*/, std::size_t index) {
            max_derivative = std::max(max_derivative,
                                      std::abs(gradient[index]) / objective.get_penalty().get_feature_scale(feature));
        });
    const double l1 = replace_zero_with_one(max_derivative);
    // The mean deviance estimates the dispersion, which for monetary amounts can be many orders of magnitude above 1.
    const double dispersion = get_loss_descriptor(loss.settings.loss).reports_deviance ? 2 * initial_loss : 1;
    const double l2 =
        replace_zero_with_one(objective.get_mean_squared_norm() * dispersion * loss.l2_factor) / total_weight;

    // The objective has scaled the columns to one magnitude, so a small factor belongs to a large column.
    const auto& scales = objective.get_penalty().feature_scales;
    const double min_scale = scales.empty() ? 1 : std::ranges::min(scales);
    const double max_scale = scales.empty() ? 1 : std::ranges::max(scales);
    const double small_column_l1 = l1 * min_scale / max_scale;
    const double small_column_l2 = l2 / (max_scale * max_scale);
    return {.l1 = {l1, small_column_l1, small_column_l1 * kL1Span},
            .l2 = {l2 / (min_scale * min_scale) / kMinScoreVariance, small_column_l2 / kMinScoreVariance,
                   small_column_l2 / kMaxScoreVariance}};
}

}  // namespace stampede
