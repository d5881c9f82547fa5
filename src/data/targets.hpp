#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "data/samples.hpp"
#include "parallel/thread_pool.hpp"
#include "stampede/model_settings.hpp"

namespace stampede {

/// The labels, encoded for a loss.
struct Targets {
    Loss loss = Loss::logistic;
    std::vector<std::string> classes;  ///< Empty for regression. Of two classes, the positive one is last.
    /// One per row: the regression target, ±1 for two classes, or the index in `classes` for more.
    Buffer<double> values;
    Buffer<double> weights;                 ///< Row weight times class weight; empty when all are 1.
    std::span<const double> score_offsets;  ///< Added to the score of each row; empty when all are 0.
    double total_weight = 0;                ///< Summed over the rows of all ranks.

    /// Returns an index in `classes`, or 0 for regression.
    [[nodiscard]] std::size_t get_class_index(std::size_t row) const {
        return classes.empty() || values[row] < 0 ? 0 : static_cast<std::size_t>(values[row]);
    }
};

bool is_classification_loss(Loss loss);

inline bool has_positive_weight(const Samples& samples, std::size_t row) {
    return samples.weights.empty() || samples.weights[row] > 0;
}

/// Returns the text of `label`, which is one of `labels.values`.
std::string format_label(const Labels& labels, double label);

/// Returns the index in `classes` of each row's label, or the label itself if `classes` is empty. Throws `DataError`
/// for an unknown label, unless its row has weight 0.
Buffer<double> encode_labels(const std::vector<std::string>& classes, const Samples& samples, const ThreadPool& pool);

}  // namespace stampede
