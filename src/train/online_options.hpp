#pragma once

#include "stampede/online.hpp"

namespace stampede {

/// Returns `options` with the loss resolved. Throws `UsageError` for an option that online learning does not support.
TrainOptions resolve_online_options(TrainOptions options, const OnlineOptions& online);

}  // namespace stampede
