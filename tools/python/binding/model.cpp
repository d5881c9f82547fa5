#include "stampede/model.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "bindings.hpp"
#include "gil.hpp"
#include "stampede/error.hpp"
#include "stampede/model_metadata.hpp"

namespace stampede::python {
namespace {

NumpyArray<std::uint64_t> get_feature_indices(const Model& model) {
    std::vector<std::uint64_t> indices(model.features());
    for (std::size_t feature = 0; feature < indices.size(); ++feature) indices[feature] = model.feature_index(feature);
    return move_to_numpy(std::move(indices));
}

std::vector<std::string> get_feature_names(const Model& model) {
    std::vector<std::string> names(model.features());
    for (std::size_t feature = 0; feature < names.size(); ++feature) names[feature] = model.feature_name(feature);
    return names;
}

nb::ndarray<nb::numpy, const double> get_weights(const Model& model) {
    return {model.weights().data(), {model.features(), model.outputs()}};
}

std::vector<std::pair<std::string, std::string_view>> get_column_roles(const Model& model) {
    std::vector<std::pair<std::string, std::string_view>> roles;
    for (const auto& column : model.columns()) roles.emplace_back(column.name, name_of(column.role));
    return roles;
}

nb::dict get_settings(const Model& model) {
    const ModelSettings& settings = model.settings();
    nb::dict result;
    result["loss"] = name_of(settings.loss);
    result["l2"] = settings.l2;
    result["l1"] = settings.l1;
    result["fit_intercept"] = settings.intercept;
    for (const auto& [name, value] : settings.get_loss_parameters()) result[nb::str(name.data(), name.size())] = value;
    return result;
}

void compute_scores(const Model& model, const MatrixArrays& rows, const MutableArray<double>& scores,
                    std::optional<int> threads) {
    model.score(make_matrix_view(rows), make_span(scores), threads);
}

void predict_classes(const Model& model, const MutableArray<const double>& scores,
                     const MutableArray<std::int64_t>& class_indices) {
    const std::size_t outputs = model.outputs();
    if (scores.size() != class_indices.size() * outputs)
        throw UsageError("class_indices must have one element for each row of scores");
    for (std::size_t row = 0; row < class_indices.size(); ++row) {
        const std::size_t class_index = model.class_of(make_span(scores).subspan(row * outputs, outputs));
        class_indices.data()[row] = static_cast<std::int64_t>(class_index);
    }
}

void apply_inverse_link(const Model& model, const MutableArray<double>& scores) {
    for (double& score : make_span(scores)) score = model.quantity_of(score);
}

void compute_probabilities(const Model& model, const MutableArray<const double>& scores,
                           const MutableArray<double>& probabilities) {
    model.probabilities_of(make_span(scores), make_span(probabilities));
}

nb::bytes serialize_model(const Model& model) {
    const std::string bytes = model.to_bytes();
    return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

void bind_model(nb::module_& module) {
    using nb::literals::operator""_a;
    const nb::call_guard<ScopedGilRelease> release_gil;
    nb::class_<Model>(module, "Model")
        .def_static("load", &Model::load, release_gil)
        .def("save", &Model::save, release_gil)
        .def("__getstate__", serialize_model)
        .def("__setstate__",
             [](Model& model, const nb::bytes& bytes) {
                 new (&model) Model(Model::from_bytes({bytes.c_str(), bytes.size()}));
             })
        .def_prop_ro("output_count", &Model::outputs)
        .def("get_classes", &Model::classes)
        .def("get_column_roles", get_column_roles)
        .def("get_settings", get_settings)
        .def("get_feature_indices", get_feature_indices)
        .def("get_feature_names", get_feature_names)
        .def("get_weights", get_weights, nb::rv_policy::reference_internal)
        .def("get_intercepts",
             [](const Model& model) { return std::vector(model.intercepts().begin(), model.intercepts().end()); })
        .def("get_column_names", [](const Model& model) { return get_metadata(model).column_names; })
        .def("get_label_type", [](const Model& model) { return get_metadata(model).label_type; })
        .def("replace_metadata",
             [](const Model& model, std::vector<std::string> column_names, std::string label_type) {
                 return replace_metadata(model, {std::move(column_names), std::move(label_type)});
             })
        .def("relabel_classes",
             [](const Model& model, std::vector<std::string> names, const std::vector<std::size_t>& source_indices) {
                 return relabel_classes(model, std::move(names), source_indices);
             })
        .def("compute_scores", compute_scores, "rows"_a.noconvert(), "scores"_a.noconvert(), "threads"_a.none(),
             release_gil)
        .def("predict_classes", predict_classes, "scores"_a, "class_indices"_a.noconvert(), release_gil)
        .def("apply_inverse_link", apply_inverse_link, "scores"_a.noconvert(), release_gil)
        .def("compute_probabilities", compute_probabilities, "scores"_a, "probabilities"_a.noconvert(), release_gil);
}

}  // namespace stampede::python
