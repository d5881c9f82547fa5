#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "data/feature_space.hpp"
#include "stampede/model_metadata.hpp"
#include "stampede/model_settings.hpp"

namespace stampede {

class ModelType;

/// The fitted parameters, in the units of the user's data.
struct Coefficients {
    std::size_t outputs = 1;  ///< 1 for two classes or regression, and otherwise the class count.
    /// `outputs` weights for each column, followed by `outputs` intercepts.
    Buffer<double> values;
};

/// The contents of a `Model`.
struct ModelData {
    const ModelType* type = nullptr;
    ModelSettings settings;
    std::vector<std::string> classes;
    std::shared_ptr<const FeatureSpace> features;
    Coefficients coefficients;
    ModelMetadata metadata{};

    [[nodiscard]] const double* get_weights(std::size_t column) const {
        return coefficients.values.data() + column * coefficients.outputs;
    }
    [[nodiscard]] std::span<const double> get_intercepts() const {
        return {get_weights(features->keys.size()), coefficients.outputs};
    }
};

}  // namespace stampede
