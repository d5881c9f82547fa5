#pragma once

#include <cstddef>

#include "stampede/metrics.hpp"
#include "stampede/model.hpp"
#include "stampede/predict_options.hpp"
#include "stampede/read.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// Writes one line for each record of the files, in order and in constant memory, and returns the record count. A
/// record that `skip_bad_rows` skips has an empty prediction. The model stores a table's schema, so `reading` only
/// needs to describe the layout of these files.
std::size_t predict(const Model& model, const Paths& paths, const TextSink& sink, const PredictOptions& options = {},
                    const ReadOptions& reading = {});

/// Evaluates the model on labeled files, without storing their rows.
Metrics evaluate(const Model& model, const Paths& paths, const ReadOptions& reading = {});

}  // namespace stampede
#pragma GCC visibility pop
