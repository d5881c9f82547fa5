#pragma once

#include <cstddef>
#include <span>

#include "input.hpp"
#include "stampede/metrics.hpp"
#include "stampede/online.hpp"
#include "stampede/train.hpp"
#include "value.hpp"

// Converts the library's results to records. Text, JSON, CSV and reports use the same field names.

namespace stampede::cli {

inline constexpr std::size_t kDefaultLargestWeightCount = 20;

Record describe_data(const Dataset& data);
Record describe_fit(const LoadedDataset& loaded, const Fit& fit);
Record describe_online_fit(const OnlineProgress& progress, const Model& model, bool cancelled, double seconds);
Record describe_model(const Model& model);
Record describe_metrics(const Metrics& metrics);
List describe_history(std::span<const Progress> history);
List describe_largest_weights(const Model& model, std::size_t count = kDefaultLargestWeightCount);

/// The data of a report's charts: the ROC curve and the confusion matrix, or the residuals.
Record describe_curves(const Metrics& metrics);

}  // namespace stampede::cli
