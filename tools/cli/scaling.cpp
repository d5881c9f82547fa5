#include "scaling.hpp"

#include <algorithm>
#include <limits>

namespace stampede::cli {
namespace {

/// The objective after each epoch, up to the first that reaches `target`.
std::vector<double> record_objectives(const Dataset& data, TrainOptions options, double target) {
    std::vector<double> objectives;
    options.history = true;
    options.callback = [&](const Progress& progress) {
        if (progress.epoch == 0) return true;
        objectives.push_back(progress.objective.value_or(std::numeric_limits<double>::infinity()));
        return objectives.back() > target;
    };
    const auto summary = train(data, options).summary;
    if (objectives.empty()) objectives.push_back(summary.objective);
    return objectives;
}

/// A lock-free run is nondeterministic, so it may miss `target` at `epochs`. It is then repeated with more epochs.
Summary run_to_target(const Dataset& data, TrainOptions options, double target, std::size_t epochs) {
    // A lower `max_epochs` could change the step size schedule, so the callback ends the fit.
    options.callback = [&](const Progress& progress) { return progress.epoch < epochs; };
    for (;; epochs += 1 + epochs / 8) {
        auto summary = train(data, options).summary;
        if (summary.objective <= target || summary.stop != Stop::cancelled || epochs >= options.max_epochs)
            return summary;
    }
}

}  // namespace

std::vector<TimedRun> measure_scaling(const Dataset& data, TrainOptions options, const ScalingPlan& plan,
                                      const std::function<void(int threads)>& on_fit_start) {
    options.tol = 0;
    double target = plan.target;
    std::vector<std::vector<double>> curves;
    for (const int threads : plan.threads) {
        on_fit_start(threads);
        options.threads = threads;
        curves.push_back(record_objectives(data, options, target));
        target = std::max(target, std::ranges::min(curves.back()));
    }

    std::vector<TimedRun> runs;
    runs.reserve(plan.threads.size());
    for (const int threads : plan.threads) runs.push_back({threads, target, {}});
    for (std::size_t index = 0; index < plan.repeats * runs.size(); ++index) {
        auto& run = runs[index % runs.size()];
        const auto& curve = curves[index % runs.size()];
        const auto reached = std::ranges::find_if(curve, [&](double value) { return value <= target; });
        on_fit_start(run.threads);
        options.threads = run.threads;
        run.repeats.push_back(
            run_to_target(data, options, target, static_cast<std::size_t>(reached - curve.begin()) + 1));
    }
    for (auto& run : runs) std::ranges::sort(run.repeats, {}, &Summary::fit_seconds);
    return runs;
}

}  // namespace stampede::cli
