#pragma once

#include <memory>
#include <optional>

#include "solvers/optimizer.hpp"
#include "stampede/enumerations.hpp"

namespace stampede {

struct StagewiseOptions {
    Norm norm = Norm::l2;
    std::optional<double> step_size{};
};

std::unique_ptr<Optimizer> make_stagewise(Objective& objective, const StagewiseOptions& options,
                                          const StartPoint& start);

}  // namespace stampede
