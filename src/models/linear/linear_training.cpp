// The training objective of the linear model, and warm starts from another linear model.

#include <algorithm>
#include <optional>
#include <utility>

#include "data/name_finder.hpp"
#include "models/linear/linear_model.hpp"
#include "models/model_objective.hpp"
#include "objective/linear_objective.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// A linear combination of a model's outputs, as (output, factor) pairs.
using OutputCombination = std::vector<std::pair<std::size_t, double>>;

/// The score of one class. A binary model's score z is equivalent to the two class scores −z/2 and z/2.
OutputCombination get_class_score(const ModelData& model, std::optional<std::size_t> class_index) {
    if (!class_index) return {};
    if (model.classes.size() == 2) return {{0, *class_index == 1 ? 0.5 : -0.5}};
    return {{*class_index, 1}};
}

/// Expresses each output of a model of `classes` in the outputs of `source`.
std::vector<OutputCombination> map_outputs(const ModelData& source, const std::vector<std::string>& classes) {
    if (source.classes.empty() != classes.empty()) {
        throw DataError(classes.empty()
                            ? "the initial model is a classifier, but this fit is a regression; check `loss`"
                            : "the initial model is a regression, but this fit is a classification; check `loss`");
    }
    if (classes.empty()) return {{{0, 1}}};
    const NameFinder finder(source.classes);
    std::vector<OutputCombination> class_scores;
    class_scores.reserve(classes.size());
    for (const auto& name : classes) class_scores.push_back(get_class_score(source, finder.find(name)));
    if (classes.size() > 2) return class_scores;
    for (const auto& [output, factor] : class_scores[0]) class_scores[1].emplace_back(output, -factor);
    return {class_scores[1]};
}

class LinearModelObjective final : public ModelObjective {
public:
    explicit LinearModelObjective(ObjectiveInputs inputs)
        : features_(*inputs.samples.features),
          objective_(inputs.samples, std::move(inputs.targets), std::move(inputs.penalty), inputs.settings,
                     inputs.pool) {}

    [[nodiscard]] Objective& get_objective() override { return objective_; }
    [[nodiscard]] const Targets& get_targets() const override { return objective_.get_targets(); }
    [[nodiscard]] Buffer<double> make_initial_parameters() const override { return objective_.make_initial_weights(); }

    [[nodiscard]] Buffer<double> import_parameters(const ModelData& earlier) const override {
        const Coefficients coefficients = transfer_linear_coefficients(earlier, features_, get_targets().classes);
        Buffer<double> parameters(objective_.get_layout().size());
        const std::size_t first_weight = objective_.get_layout().get_intercept_block_size();
        for_each_coefficient([&](std::size_t parameter, std::size_t coefficient) {
            const double value = coefficients.values[coefficient];
            parameters[parameter] =
                objective_.get_penalty().nonnegative && parameter >= first_weight ? std::max(value, 0.0) : value;
        });
        objective_.convert_from_user_weights(parameters.data());
        return parameters;
    }

    [[nodiscard]] Coefficients export_coefficients(std::span<const double> parameters) const override {
        const WeightLayout& layout = objective_.get_layout();
        Coefficients coefficients{layout.output_count, Buffer<double>(kLinearModel.count_coefficients(
                                                           layout.feature_count, layout.output_count))};
        Buffer<double> converted;
        if (objective_.has_solver_units()) {
            converted = Buffer<double>::copy_from(parameters);
            objective_.convert_to_user_weights(converted.data());
            parameters = converted;
        }
        for_each_coefficient([&](std::size_t parameter, std::size_t coefficient) {
            coefficients.values[coefficient] = parameters[parameter];
        });
        return coefficients;
    }

    [[nodiscard]] std::string describe_preconditioning() const override {
        return std::string(objective_.get_conditioning().is_centered() ? "; columns centered" : "") +
               (objective_.get_conditioning().is_scaled() ? "; columns scaled" : "");
    }

private:
    /// Calls visit(index in the solver's parameters, index in `Coefficients::values`) for every weight and intercept.
    template <class Visit>
    void for_each_coefficient(Visit visit) const {
        const WeightLayout& layout = objective_.get_layout();
        objective_.get_pool().for_each_range(layout.feature_count, [&](std::size_t first, std::size_t last) {
            layout.for_each_weight(first, last, [&](std::size_t feature, std::size_t output, std::size_t index) {
                visit(index, feature * layout.output_count + output);
            });
        });
        for (std::size_t output = 0; layout.has_intercept && output < layout.output_count; ++output)
            visit(output, layout.feature_count * layout.output_count + output);
    }

    const FeatureSpace& features_;
    LinearObjective objective_;
};

}  // namespace

std::unique_ptr<ModelObjective> LinearModel::make_objective(ObjectiveInputs inputs) const {
    return std::make_unique<LinearModelObjective>(std::move(inputs));
}

Coefficients transfer_linear_coefficients(const ModelData& source, const FeatureSpace& features,
                                          const std::vector<std::string>& classes) {
    const std::vector<OutputCombination> outputs = map_outputs(source, classes);
    std::vector<std::uint32_t> source_columns = source.features->match_columns(features);
    source_columns.push_back(static_cast<std::uint32_t>(source.features->keys.size()));  // The intercepts.

    Coefficients result{outputs.size(), Buffer<double>(source_columns.size() * outputs.size())};
    for (std::size_t column = 0; column < source_columns.size(); ++column) {
        if (source_columns[column] == FeatureSpace::kAbsent) continue;
        const double* source_weights = source.get_weights(source_columns[column]);
        for (std::size_t output = 0; output < outputs.size(); ++output) {
            for (const auto& [source_output, factor] : outputs[output])
                result.values[column * outputs.size() + output] += factor * source_weights[source_output];
        }
    }
    return result;
}

}  // namespace stampede
