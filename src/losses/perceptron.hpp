#pragma once

#include <span>

#include "losses/hinge.hpp"
#include "losses/loss_descriptor.hpp"
#include "losses/separable_loss.hpp"

namespace stampede {

/// ℓ = max(0, −y·z) for y = ±1: the hinge loss with a margin of 0.
inline constexpr LossDescriptor kPerceptronLoss{
    .loss = Loss::perceptron,
    .name = "perceptron",
    .is_classification = true,
    .liblinear_solver = kHingeLoss.liblinear_solver,
    .has_optimum = false,
    .uses_implicit_online_step = false,
    .create =
        [](const LossSettings& settings, std::span<const double> /*targets*/) {
            return make_separable_loss(HingeFormulas{.margin = 0}, settings);
        },
};

}  // namespace stampede
