#pragma once

#include <cstddef>
#include <memory>

#include "losses/loss.hpp"

namespace stampede {

/// ℓ = log Σ e^z − z_label. Its dual variables are p − e_label for a distribution p, and its conjugate is Σ p·log p.
std::unique_ptr<LossFunction> make_softmax_loss(std::size_t class_count);

}  // namespace stampede
