#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stampede/dataset.hpp"
#include "stampede/model.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// A ratio whose denominator is 0 is 0.
struct ClassMetrics {
    std::string name;
    double precision = 0;
    double recall = 0;
    double f1 = 0;
    double support = 0;  ///< The weight of the rows of this class.
};

struct RocPoint {
    double false_positive_rate = 0;
    double true_positive_rate = 0;
};

/// The rows whose probability fell in one tenth of [0, 1].
struct CalibrationBin {
    double predicted = 0;  ///< Their mean probability.
    double observed = 0;   ///< The observed frequency of the event.
    double weight = 0;
};

struct Residual {
    double predicted = 0;
    double residual = 0;  ///< The label minus the prediction.
};

/// Prediction quality, with row weights and ties handled as in scikit-learn. Metrics that do not apply are empty.
struct Metrics {
    std::size_t rows = 0;
    std::optional<double> loss;  ///< The mean of the model's loss, without the penalty. Empty for a custom loss.

    std::optional<double> accuracy;
    std::vector<ClassMetrics> classes;
    std::vector<std::vector<double>> confusion;  ///< confusion[actual][predicted], as weights; up to 2,000 classes.
    /// Of the positive one of two classes, and otherwise of the predicted class. For the logistic loss only.
    std::vector<CalibrationBin> calibration;

    /// For two classes, when both occur.
    std::optional<double> auc;
    std::optional<double> average_precision;
    std::vector<RocPoint> roc;  ///< Downsampled to a few hundred points, for plotting.

    std::optional<double> rmse;
    std::optional<double> mae;
    std::optional<double> r2;
    std::optional<double> deviance;   ///< The mean deviance, for the Poisson, Gamma and Tweedie losses.
    std::vector<Residual> residuals;  ///< Of at most 2,000 evenly spaced rows, for plotting.
};

/// Evaluates scores of `model`, model.outputs() per row. A target is an index in model.classes() or a regression
/// target.
Metrics measure(const Model& model, std::span<const double> scores, std::span<const double> targets,
                std::span<const double> weights = {});

/// Scores and evaluates a data set. Throws `DataError` for a label that is not one of the model's classes.
Metrics evaluate(const Model& model, const Dataset& data, std::optional<int> threads = {});

}  // namespace stampede
#pragma GCC visibility pop
