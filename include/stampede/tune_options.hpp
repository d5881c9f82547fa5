#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "stampede/model.hpp"
#include "stampede/option_table.hpp"
#include "stampede/options.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// Which rows are held out.
enum class Split {
    shuffled,  ///< Drawn by the seed, with each class in proportion.
    blocks,    ///< Runs of adjacent rows, so that near-copies stay together.
    ordered,   ///< Always later than the rows that are trained on, for data in order of time.
};

std::span<const std::string_view> names_of(Split kind);

struct ValidationOptions {
    /// Stops after this many epochs without a lower validation loss, and keeps the weights that had the lowest.
    std::optional<std::size_t> patience{};
    std::optional<Model> start{};
};

OptionTable<ValidationOptions> validation_option_table();

enum class PathPenalty { l2, l1, elastic_net };
enum class Metric { loss, accuracy, auc, average_precision, rmse, mae, r2 };

enum class Choice {
    best,
    one_standard_error,  ///< The strongest penalty whose score is within one standard error of the best.
};

std::span<const std::string_view> names_of(PathPenalty kind);
std::span<const std::string_view> names_of(Metric kind);
std::span<const std::string_view> names_of(Choice kind);
std::string_view name_of(Metric metric);

/// The folds' fits at one penalty.
struct PathPoint {
    double l1 = 0;
    double l2 = 0;
    double score = 0;  ///< The mean of the metric on the held-out rows.
    double standard_error = 0;
    double nonzeros = 0;          ///< Weights, as a mean.
    double epochs = 0;            ///< As a mean.
    Stop stop = Stop::converged;  ///< `converged` only if every fold did; else what ended one that did not.
};

struct TuneOptions {
    /// What varies. The other of `TrainOptions::l1` and `l2` may be set, and is then held fixed.
    PathPenalty penalty = PathPenalty::l2;
    std::optional<double> l1_ratio{};  ///< The elastic net's l1 / (l1 + l2); 0.5 by default.

    /// How many strengths to try, 20 by default. They are found from the data, and lie closest around the best.
    std::optional<std::size_t> points{};
    std::vector<double> values{};  ///< Strengths to try instead.

    std::size_t folds = 5;
    Split split = Split::shuffled;
    Metric metric = Metric::loss;
    Choice choose = Choice::best;

    /// Runs on the calling thread after each point, with the first fold's model, `done` counting up to `total`.
    std::function<void(const PathPoint& point, const Model& model, std::size_t done, std::size_t total)> callback{};
    /// Runs after each epoch of each fold, on any thread. An exception from it ends the search and reaches the caller.
    std::function<void()> after_epoch{};
};

OptionTable<TuneOptions> tune_option_table();

}  // namespace stampede
#pragma GCC visibility pop
