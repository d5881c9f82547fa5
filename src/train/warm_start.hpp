#pragma once

#include <cstddef>

#include "solvers/sdca/sdca.hpp"
#include "stampede/train.hpp"

namespace stampede {

/// One of a sequence of fits with the same rows and loss. It starts from `earlier`, if not null, and SDCA also starts
/// from the dual variables that the previous fit left in `warm_start`. The memory limit is divided among
/// `concurrent_fit_count` fits.
Fit train_warm_started(const Dataset& data, const TrainOptions& options, const Model* earlier,
                       DualWarmStart& warm_start, std::size_t concurrent_fit_count = 1);

}  // namespace stampede
