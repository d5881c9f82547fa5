#include "models/model_registry.hpp"

#include <algorithm>
#include <array>

#include "models/linear/linear_model.hpp"

namespace stampede {
namespace {

constexpr std::array<const ModelType*, 1> kRegistry{&kLinearModel};

}  // namespace

const ModelType& get_default_model_type() {
    return kLinearModel;
}

const ModelType* find_model_type(std::string_view name) {
    const auto found = std::ranges::find(kRegistry, name, &ModelType::get_name);
    return found != kRegistry.end() ? *found : nullptr;
}

}  // namespace stampede
