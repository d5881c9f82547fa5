#pragma once

#include "stampede/dataset.hpp"
#include "stampede/model.hpp"
#include "stampede/options.hpp"

namespace stampede {

/// Returns `options` for a fit on `data` that starts from `start`. If `options` select no loss, that of `start` and its
/// parameters apply. If `start` has a positive class that `data` also has, it stays positive.
TrainOptions inherit_training_options(TrainOptions options, const Model& start, const Dataset& data);

}  // namespace stampede
