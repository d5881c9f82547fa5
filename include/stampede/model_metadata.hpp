#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "stampede/model.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// Describes the in-memory arrays that a model was trained on. It is stored in the model file, and does not affect
/// scores.
struct ModelMetadata {
    std::vector<std::string> column_names{};  ///< One per matrix column; empty if the columns had no names.
    std::string label_type{};                 ///< The labels' NumPy type string, such as "<i8"; empty if unknown.
};

const ModelMetadata& get_metadata(const Model& model);

/// Returns a copy of `model` with the given metadata.
Model replace_metadata(const Model& model, ModelMetadata metadata);

/// Returns a copy of `model` whose class k is the original's class `source_indices[k]`, renamed to `names[k]`. Throws
/// `UsageError` unless `source_indices` is a permutation of the class indices and there is one name for each.
Model relabel_classes(const Model& model, std::vector<std::string> names, std::span<const std::size_t> source_indices);

}  // namespace stampede
#pragma GCC visibility pop
