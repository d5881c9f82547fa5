#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "stampede/enumerations.hpp"

#pragma GCC visibility push(default)
namespace stampede {

class Model;

/// The state of a fit after an epoch. The metrics cost a pass over the data, so they are present only for the epochs
/// that were checked; `TrainOptions::history` checks every one.
struct Progress {
    std::size_t epoch = 0;
    std::size_t max_epochs = 0;
    std::size_t iteration = 0;  ///< Updates of the weights so far.
    double seconds = 0;
    double operations = 0;  ///< Floating-point operations spent on steps so far, excluding checks.
    std::optional<double> step;
    std::optional<double> objective;
    std::optional<double> gap;  ///< The duality gap: an upper bound on (F − F*)/F*.
    std::optional<double> gradient_norm;
    std::optional<double> valid_loss;
    /// Builds the current model. Set only during the callback, and only for linear models.
    std::function<Model()> model;
};

/// A switch to another solver after the previous one stalled.
struct Fallback {
    Solver solver = Solver::automatic;
    std::size_t epoch = 0;  ///< The first epoch that `solver` ran.

    bool operator==(const Fallback&) const = default;
};

}  // namespace stampede
#pragma GCC visibility pop
