#pragma once

#include "models/model_data.hpp"
#include "stampede/model.hpp"

namespace stampede {

/// Makes the `Model` of a fit, without copying its coefficients.
Model assemble_model(ModelData data);

}  // namespace stampede
