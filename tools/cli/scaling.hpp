#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "stampede/train.hpp"

namespace stampede::cli {

/// One solver at one thread count, timed to `target`.
struct TimedRun {
    int threads = 1;
    double target = 0;
    std::vector<Summary> repeats;  ///< From the fastest to the slowest.

    [[nodiscard]] const Summary& get_median() const { return repeats[repeats.size() / 2]; }
};

struct ScalingPlan {
    std::vector<int> threads;
    double target = 0;
    std::size_t repeats = 1;
};

/// Times `options` at each thread count, to one objective: the plan's target, or else the lowest that every count
/// reaches within `max_epochs`. `on_fit_start` is called before each fit.
///
/// A first run measures every epoch to find how many are needed. The timed runs stop there without measuring, so they
/// include setup and steps, as a user's run does. They are interleaved, so that changes in load affect all equally.
std::vector<TimedRun> measure_scaling(const Dataset& data, TrainOptions options, const ScalingPlan& plan,
                                      const std::function<void(int threads)>& on_fit_start);

}  // namespace stampede::cli
