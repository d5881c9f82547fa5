#include "models/assemble.hpp"

#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include "losses/loss_registry.hpp"

namespace stampede {

Model assemble_model(ModelData data) {
    const std::size_t output_count = data.coefficients.outputs;
    if (output_count > 1 && get_loss_descriptor(data.settings.loss).has_probabilities()) {
        // Softmax is invariant to a constant added to every intercept, so the model stores those that sum to zero.
        const std::span intercepts(&data.coefficients.values[data.features->keys.size() * output_count], output_count);
        const double mean = std::reduce(intercepts.begin(), intercepts.end()) / static_cast<double>(output_count);
        for (double& intercept : intercepts) intercept -= mean;
    }
    return Model(std::make_shared<ModelData>(std::move(data)));
}

}  // namespace stampede
