#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "data/samples.hpp"
#include "data/targets.hpp"
#include "stampede/options.hpp"

namespace stampede {

/// Encodes the labels of a stream batch by batch, with classes that are fixed in advance.
class StreamTargets {
public:
    /// `options.loss` must be set. If it is a classification loss and `classes` is empty, labels must be 0/1 or ±1.
    StreamTargets(const std::vector<std::string>& classes, const TrainOptions& options);

    /// Returns the loss and the classes, with one row for each class.
    [[nodiscard]] const Targets& get_class_targets() const { return class_targets_; }
    /// Whether the classes default to 0/1 or ±1 because none were listed.
    [[nodiscard]] bool has_implicit_classes() const { return has_implicit_classes_; }

    /// Sets only `values` and `weights`. Throws `DataError` for an invalid label; `first_row` is the batch's index in
    /// the stream.
    Targets encode_batch(const Labels& labels, std::span<const double> weights, std::size_t first_row);

private:
    void check_numeric_labels(const Samples& batch, std::size_t first_row);

    ThreadPool pool_{1};
    Targets class_targets_;  ///< Row k has class k.
    bool has_implicit_classes_ = false;
    bool is_negative_class_unknown_ = false;  ///< No row has shown yet whether it is 0 or −1.
};

}  // namespace stampede
