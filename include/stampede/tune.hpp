#pragma once

#include <cstddef>
#include <vector>

#include "stampede/train.hpp"
#include "stampede/tune_options.hpp"
#include "stampede/validation.hpp"

#pragma GCC visibility push(default)
namespace stampede {

struct Tuned {
    Fit fit;                      ///< What `train` gives for all the rows at the chosen penalty.
    std::vector<PathPoint> path;  ///< From the strongest penalty to the weakest.
    std::size_t chosen = 0;       ///< A position in `path`.
    double seconds = 0;
};

/// Chooses the penalty by cross-validation. Folds are views of `data`, and run side by side on `options.threads`.
/// `options.callback` and `options.history` apply to the last fit alone.
Tuned tune(const Dataset& data, const TrainOptions& options = {}, const TuneOptions& tuning = {});

}  // namespace stampede
#pragma GCC visibility pop
