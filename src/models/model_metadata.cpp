#include "stampede/model_metadata.hpp"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "base/format.hpp"
#include "models/model_data.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

std::shared_ptr<ModelData> copy_model_data(const ModelData& model) {
    Coefficients coefficients{model.coefficients.outputs, Buffer<double>::copy_from(model.coefficients.values)};
    return std::make_shared<ModelData>(model.type, model.settings, model.classes, model.features,
                                       std::move(coefficients), model.metadata);
}

}  // namespace

const ModelMetadata& get_metadata(const Model& model) {
    return model.data().metadata;
}

Model replace_metadata(const Model& model, ModelMetadata metadata) {
    auto copy = copy_model_data(model.data());
    copy->metadata = std::move(metadata);
    return Model(std::move(copy));
}

Model relabel_classes(const Model& model, std::vector<std::string> names, std::span<const std::size_t> source_indices) {
    const std::size_t class_count = model.classes().size();
    if (names.size() != class_count ||
        !std::ranges::is_permutation(source_indices, std::views::iota(std::size_t{0}, class_count))) {
        throw UsageError(format_text("relabel_classes needs {0} names and a permutation of {0} indices", class_count));
    }
    auto copy = copy_model_data(model.data());
    copy->classes = std::move(names);
    if (std::ranges::is_sorted(source_indices)) return Model(std::move(copy));

    // A binary model stores only the second class's score, so exchanging its classes negates that score.
    const Buffer<double>& source = model.data().coefficients.values;
    for (std::size_t index = 0; index < source.size(); ++index) {
        const std::size_t output = index % class_count;
        copy->coefficients.values[index] =
            class_count == 2 ? -source[index] : source[index - output + source_indices[output]];
    }
    return Model(std::move(copy));
}

}  // namespace stampede
