#pragma once

#include <memory>
#include <span>

#include "losses/loss.hpp"
#include "losses/loss_descriptor.hpp"
#include "losses/squared.hpp"

namespace stampede {

/// Adapts the user-defined loss in `settings.custom`.
std::unique_ptr<LossFunction> make_custom_loss(const LossSettings& settings, std::span<const double> targets);

inline constexpr LossDescriptor kCustomLoss{
    .loss = Loss::custom,
    .name = "custom",
    .liblinear_solver = kSquaredLoss.liblinear_solver,
    .is_user_defined = true,
    .create = make_custom_loss,
};

}  // namespace stampede
