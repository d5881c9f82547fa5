#pragma once

#include <optional>

#include "losses/loss_descriptor.hpp"
#include "stampede/model_settings.hpp"
#include "stampede/options.hpp"

/// The connection between the parameters of the losses and the members of `TrainOptions`.

namespace stampede {

std::optional<double>& get_loss_option(TrainOptions& options, const LossParameter& parameter);
std::optional<double> get_loss_option(const TrainOptions& options, const LossParameter& parameter);

/// Throws `UsageError` if `options` set a parameter of another loss than `loss`, or misuse `custom_loss`.
void validate_loss_options(Loss loss, const TrainOptions& options);

/// If `options` name the loss of the `earlier` model, sets each parameter that they leave empty to that model's value.
void inherit_loss_parameters(TrainOptions& options, const ModelSettings& earlier);

}  // namespace stampede
