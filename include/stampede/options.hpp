#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "stampede/enumerations.hpp"
#include "stampede/progress.hpp"

#pragma GCC visibility push(default)
namespace stampede {

class CustomLoss;
class ProximalOperator;

/// The objective and the solver's settings:
///
///     F(w, b) = Σ sᵢ·loss(yᵢ, w·xᵢ + b) / Σ sᵢ  +  l2/2·‖w‖²  +  l1·‖w‖₁
///
/// An empty option is derived from the data. One that the solver does not support is rejected, never ignored.
struct TrainOptions {
    Solver solver = Solver::automatic;
    std::optional<Update> update{};
    /// By default the CPUs that the process may use; one for the sequential solvers and for `gd`.
    std::optional<int> threads{};

    /// By default `logistic` for labels that are classes, and `squared` for regression targets.
    std::optional<Loss> loss{};
    /// By default the label scale s: the median distance of the labels from their median.
    std::optional<double> huber_delta{};
    std::optional<double> quantile{};       ///< 0.5 by default.
    std::optional<double> tweedie_power{};  ///< Above 1 and below 2; 1.5 by default.
    /// By default 1/Σsᵢ, which is C = 1 in LIBLINEAR and scikit-learn; 0 when only `l1` is given. The quantile
    /// loss multiplies that default by 1/s, and the Huber loss by min(1, huber_delta/s).
    std::optional<double> l2{};
    std::optional<double> l1{};
    std::optional<double> max_norm{};  ///< Keeps ‖w‖₂ at or below this.
    bool nonnegative = false;
    bool intercept = true;
    bool standardize = false;  ///< Penalizes each weight in units of its feature's standard deviation.

    double tol = 1e-4;  ///< The relative gap (F − F*)/F* to reach; 0 runs every epoch.
    std::optional<double> gradient_tol{};
    std::optional<double> step_tol{};
    /// By default 1,000; 20 for `sgd`, `hogwild` and `minibatch`, which cannot reach a tight gap.
    std::optional<std::size_t> max_epochs{};

    std::optional<double> step{};
    bool search_step = false;  ///< Tries step sizes on a small sample before the full run.
    std::optional<Schedule> schedule{};
    std::optional<double> decay{};
    std::optional<double> shrink{};  ///< Multiplier of the step size in backtracking; 0.8 by default.
    std::optional<double> momentum{};
    std::optional<std::size_t> batch_size{};
    std::optional<bool> average{};
    std::uint64_t seed = 0;
    std::optional<Order> order{};
    /// False disables the thread-local replicas of frequent features in `hogwild`.
    bool private_features = true;
    /// The penalty whose path `stagewise` approximates; L2 by default.
    std::optional<Norm> path_norm{};

    std::optional<std::string> positive{};  ///< The positive one of two classes; by default the last.
    bool balance_classes = false;           ///< Gives every class the same total weight.
    std::map<std::string, double> class_weight{};

    std::shared_ptr<const CustomLoss> custom_loss{};
    std::shared_ptr<const ProximalOperator> proximal{};

    /// Saves the whole state here every `checkpoint_seconds` (60), when cancelled, and at the end.
    std::optional<std::filesystem::path> checkpoint{};
    std::optional<double> checkpoint_seconds{};
    /// Resumes from a checkpoint of the same data and problem; `max_epochs` counts the epochs before it too.
    std::optional<std::filesystem::path> resume{};

    bool history = false;  ///< Checks convergence every epoch, and records the metrics in the summary.
    /// Also checks, and calls `callback`, at this interval in updates of `sgd` or `minibatch`.
    std::optional<std::size_t> history_every{};
    /// Runs on the calling thread after every epoch. Returning false ends the fit with `Stop::cancelled`.
    std::function<bool(const Progress&)> callback{};
};

/// Throws `UsageError`, naming the option, its value and the constraint, if a value is out of range.
void validate(const TrainOptions& options);

}  // namespace stampede
#pragma GCC visibility pop
