#pragma once

#include <string_view>

#include "models/model_type.hpp"

namespace stampede {

/// The type that `train` fits, and that of every version 1 model file.
const ModelType& get_default_model_type();

/// Null if no type has this name.
const ModelType* find_model_type(std::string_view name);

}  // namespace stampede
