#include "stampede/tune.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/format.hpp"
#include "base/usage_errors.hpp"
#include "options/loss_options.hpp"
#include "solvers/solver_loop.hpp"
#include "solvers/solver_registry.hpp"
#include "stampede/error.hpp"
#include "stampede/metrics.hpp"
#include "train/folds.hpp"
#include "train/option_validation.hpp"
#include "train/path_search.hpp"
#include "train/penalty_range.hpp"
#include "train/setup.hpp"
#include "train/target_builder.hpp"
#include "train/warm_start.hpp"

namespace stampede {
namespace {

constexpr std::size_t kDefaultPointCount = 20;
constexpr double kDefaultL1Ratio = 0.5;

void validate_tune_options(const TrainOptions& options, const TuneOptions& tuning) {
    validate(options);
    check_options(tune_option_table(), tuning);
    require_usage(
        (!options.l2 || tuning.penalty == PathPenalty::l1) && (!options.l1 || tuning.penalty == PathPenalty::l2),
        "tune selects this penalty; `values` lists the strengths to try, and `penalty` names the one that varies");
    require_usage(!tuning.l1_ratio || tuning.penalty == PathPenalty::elastic_net,
                  "`l1_ratio` needs `penalty=elastic-net`");
    require_usage(!tuning.points || tuning.values.empty(), "`points` and `values` both define the path; give only one");
    require_usage(
        has_loss_optimum(options) && get_solver_descriptor(options.solver).has_optimum,
        "perceptron and stagewise have no penalty to tune; train stops them early with `valid` and `patience`");
}

void validate_metric(Metric metric, std::size_t class_count) {
    const bool is_regression_metric = metric == Metric::rmse || metric == Metric::mae || metric == Metric::r2;
    const bool is_ranking_metric = metric == Metric::auc || metric == Metric::average_precision;
    const auto require_task = [&](bool is_valid, std::string_view task, std::string_view alternatives) {
        require_usage(is_valid, format_text("`metric={}` is for {}; use {}", name_of(metric), task, alternatives));
    };
    require_task(!is_regression_metric || class_count == 0, "regression", "loss or accuracy");
    require_task(!is_ranking_metric || class_count == 2, "two classes", "loss");
    require_task(metric != Metric::accuracy || class_count > 0, "classification", "loss, rmse, mae or r2");
}

std::optional<double> get_metric_value(Metric metric, const Metrics& metrics) {
    switch (metric) {
        case Metric::loss:
            return metrics.loss;
        case Metric::accuracy:
            return metrics.accuracy;
        case Metric::auc:
            return metrics.auc;
        case Metric::average_precision:
            return metrics.average_precision;
        case Metric::rmse:
            return metrics.rmse;
        case Metric::mae:
            return metrics.mae;
        case Metric::r2:
            return metrics.r2;
    }
    return std::nullopt;
}

double convert_to_cost(Metric metric, double score) {
    return metric == Metric::loss || metric == Metric::rmse || metric == Metric::mae ? score : -score;
}

double get_l1_fraction(const TuneOptions& tuning) {
    if (tuning.penalty == PathPenalty::elastic_net) return tuning.l1_ratio.value_or(kDefaultL1Ratio);
    return tuning.penalty == PathPenalty::l1 ? 1 : 0;
}

/// The L2 strength is divided by `label_scale`, so that one path suits both penalties at any scale of the labels.
TrainOptions apply_strength(TrainOptions options, const TuneOptions& tuning, double strength, double label_scale) {
    if (tuning.penalty != PathPenalty::l2) options.l1 = strength * get_l1_fraction(tuning);
    if (tuning.penalty != PathPenalty::l1) options.l2 = strength * (1 - get_l1_fraction(tuning)) / label_scale;
    return options;
}

PathSearch make_path_search(const PenaltyRanges& ranges, const TuneOptions& tuning, double label_scale) {
    const auto& [l1, l2] = ranges;
    const std::size_t point_count = tuning.points.value_or(kDefaultPointCount);
    if (tuning.penalty != PathPenalty::elastic_net) return {tuning.penalty == PathPenalty::l1 ? l1 : l2, point_count};
    return {
        {l1.strongest / get_l1_fraction(tuning), std::min(l1.all_columns_active, l2.all_columns_active * label_scale),
         std::min(l1.weakest, l2.weakest * label_scale)},
        point_count};
}

/// The weights are Xᵀg divided by the penalty, so scaling the dual variables g with the penalty preserves the weights.
/// Only a reduction is sure to keep them feasible.
void scale_dual_variables(DualWarmStart& warm_start, double ratio) {
    for (float& dual : warm_start.dual_variables) dual *= static_cast<float>(std::min(ratio, 1.0));
}

/// Fits every fold at one penalty after another, each starting from its previous solution.
class CrossValidation {
public:
    CrossValidation(Folds folds, const TuneOptions& tuning, const ThreadPool& pool)
        : folds_(std::move(folds)),
          metric_(tuning.metric),
          pool_(pool),
          fits_(tuning.folds),
          warm_starts_(tuning.folds),
          scores_(tuning.folds) {}

    /// Separate fits scale better than the threads of one, so only the remainder of the folds use several threads each.
    PathPoint evaluate_penalty(const TrainOptions& options) {
        const std::size_t remainder_count = fits_.size() % pool_.get_worker_count();
        pool_.for_each_queued(fits_.size() - remainder_count, [&](std::size_t task, std::size_t /*thread*/) {
            fit_fold(remainder_count + task, options, 1);
        });
        pool_.for_each(remainder_count, [&](std::size_t fold) {
            const std::size_t threads = pool_.get_worker_count() * (fold + 1) / remainder_count -
                                        pool_.get_worker_count() * fold / remainder_count;
            fit_fold(fold, options, is_sequential(options.solver) ? 1 : static_cast<int>(threads));
        });
        return summarize_folds();
    }

    [[nodiscard]] const Model& get_first_model() const { return fits_.front()->model; }

private:
    void fit_fold(std::size_t fold, TrainOptions options, int threads) {
        options.threads = threads;
        options.history = false;
        const auto rows = folds_[fold];
        auto& latest = fits_[fold];
        if (latest) {
            const double strength = options.l1.value_or(0) + options.l2.value_or(0);
            scale_dual_variables(warm_starts_[fold], strength / (latest->summary.l1 + latest->summary.l2));
        }
        latest = train_warm_started(rows.train, options, latest ? &latest->model : nullptr, warm_starts_[fold],
                                    std::min(fits_.size(), pool_.get_thread_count()));
        const auto score = get_metric_value(metric_, evaluate(latest->model, rows.valid, threads));
        if (!score) {
            throw DataError(format_text("{} has no value on fold {}; lower `folds`, or select another `metric`",
                                        name_of(metric_), fold + 1));
        }
        scores_[fold] = *score;
    }

    [[nodiscard]] PathPoint summarize_folds() const {
        const auto count = static_cast<double>(fits_.size());
        PathPoint point{.l1 = fits_.front()->summary.l1, .l2 = fits_.front()->summary.l2};
        for (const auto& fit : fits_) {
            point.nonzeros += static_cast<double>(fit->model.nonzero_weights());
            point.epochs += static_cast<double>(fit->summary.epochs);
            if (point.stop != Stop::max_epochs && fit->summary.stop != Stop::converged) point.stop = fit->summary.stop;
        }
        point.nonzeros /= count;
        point.epochs /= count;
        for (const double score : scores_) point.score += score / count;
        double squared_deviation = 0;
        for (const double score : scores_) squared_deviation += (score - point.score) * (score - point.score);
        point.standard_error = std::sqrt(squared_deviation / (count - 1) / count);
        return point;
    }

    Folds folds_;
    Metric metric_;
    const ThreadPool& pool_;
    std::vector<std::optional<Fit>> fits_;
    std::vector<DualWarmStart> warm_starts_;
    std::vector<double> scores_;
};

/// Resolves the loss and its parameters from all rows, because the labels of one fold could resolve differently.
ResolvedLoss resolve_common_loss(const Targets& targets, TrainOptions& options, const ThreadPool& pool) {
    options.loss = targets.loss;
    TrainOptions default_penalty = options;
    default_penalty.l1 = default_penalty.l2 = default_penalty.max_norm = std::nullopt;
    default_penalty.proximal = nullptr;
    const ResolvedLoss loss = resolve_loss(targets, default_penalty, pool, {});
    inherit_loss_parameters(options, make_model_settings(loss.settings, 0, 0, options.intercept, options.solver));
    return loss;
}

/// Fills `path`, and returns the index of the selected point.
std::size_t search_path(const Dataset& data, TrainOptions options, const TuneOptions& tuning,
                        std::vector<PathPoint>& path) {
    const ThreadPool pool(options.threads.value_or(available_threads()));
    Targets targets = make_targets(data.samples(), options, pool);
    validate_metric(tuning.metric, targets.classes.size());
    CrossValidation validation(Folds(data, targets, tuning.folds, tuning.split, options.seed), tuning, pool);
    const ResolvedLoss loss = resolve_common_loss(targets, options, pool);
    const bool generates_path = tuning.values.empty();
    const double label_scale = generates_path && tuning.penalty == PathPenalty::elastic_net ? loss.label_scale : 1;
    PathSearch search =
        generates_path ? make_path_search(find_penalty_ranges(data.samples(), std::move(targets), loss, options, pool),
                                          tuning, label_scale)
                       : PathSearch(tuning.values);
    options.callback = [&](const Progress& /*progress*/) {
        if (tuning.after_epoch) tuning.after_epoch();
        return true;
    };
    while (const auto strength = search.propose_strength()) {
        const PathPoint point = validation.evaluate_penalty(apply_strength(options, tuning, *strength, label_scale));
        const auto index =
            search.record_trial({*strength, convert_to_cost(tuning.metric, point.score), point.standard_error});
        path.insert(path.begin() + static_cast<std::ptrdiff_t>(index), point);
        if (tuning.callback)
            tuning.callback(point, validation.get_first_model(), path.size(), search.get_point_count());
    }
    return tuning.choose == Choice::best ? search.find_best() : search.find_strongest_within_standard_error();
}

}  // namespace

Tuned tune(const Dataset& data, const TrainOptions& options, const TuneOptions& tuning) {
    const auto start_time = std::chrono::steady_clock::now();
    validate_tune_options(options, tuning);
    std::vector<PathPoint> path;
    const std::size_t chosen = search_path(data, options, tuning, path);

    auto best = options;
    best.l1 = path[chosen].l1;
    best.l2 = path[chosen].l2;
    if (is_sequential(options.solver)) best.threads = 1;
    auto fit = train(data, best);
    return {std::move(fit), std::move(path), chosen, get_elapsed_seconds(start_time)};
}

}  // namespace stampede
