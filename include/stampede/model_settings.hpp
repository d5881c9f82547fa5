#pragma once

#include <string_view>
#include <vector>

#include "stampede/enumerations.hpp"

#pragma GCC visibility push(default)
namespace stampede {

struct NamedParameter {
    std::string_view name;  ///< Such as "huber_delta"; valid for the life of the program.
    double value = 0;
};

/// The problem that a model was fitted to, with every default resolved.
struct ModelSettings {
    Loss loss = Loss::logistic;
    double huber_delta = 1;
    double quantile = 0.5;
    double l2 = 0;
    double l1 = 0;
    bool intercept = true;
    Solver solver = Solver::automatic;
    double tweedie_power = 1.5;

    /// The members that are parameters of `loss`.
    [[nodiscard]] std::vector<NamedParameter> get_loss_parameters() const;
};

}  // namespace stampede
#pragma GCC visibility pop
