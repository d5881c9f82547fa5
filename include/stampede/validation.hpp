#pragma once

#include <cstddef>

#include "stampede/train.hpp"
#include "stampede/tune_options.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// Two views of one copy of the rows, in which the other's rows have weight 0.
struct HoldOut {
    Dataset train;
    Dataset valid;
};

/// Holds out `fraction` of the rows: the last ones, unless shuffled. `options` gives the seed and settles the classes.
HoldOut hold_out(const Dataset& data, double fraction, const TrainOptions& options = {}, Split split = Split::shuffled);

struct ValidatedFit {
    /// Its objective and gap are those of the returned weights. If they are not the last, `stop` is `early_stopping`.
    Fit fit;
    std::size_t kept_epoch = 0;
    double valid_loss = 0;  ///< Of the returned weights, as `evaluate` gives it.
};

/// Trains, and measures the loss on `valid` after every epoch. The callback and the history see it.
ValidatedFit train_validated(const Dataset& data, const Dataset& valid, const TrainOptions& options = {},
                             const ValidationOptions& validation = {});

}  // namespace stampede
#pragma GCC visibility pop
