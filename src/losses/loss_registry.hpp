#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "losses/loss.hpp"
#include "losses/loss_descriptor.hpp"
#include "stampede/model_settings.hpp"

namespace stampede {

/// In the order of the `Loss` enumeration.
std::span<const LossDescriptor> get_loss_descriptors();
const LossDescriptor& get_loss_descriptor(Loss loss);

/// The loss that options select: the named one, or else the adapter of a user-defined loss if they supply one.
std::optional<Loss> get_requested_loss(std::optional<Loss> named_loss, bool has_custom_loss);

/// The loss for labels of this kind when the options select none.
Loss get_default_loss(bool is_classification);

/// `targets`, unless empty, are the only ones that the function will be evaluated on.
std::unique_ptr<LossFunction> make_loss(const LossSettings& settings, std::span<const double> targets = {});

/// The loss that a model was fitted with.
LossSettings get_loss_settings(const ModelSettings& model, std::size_t output_count);

}  // namespace stampede
