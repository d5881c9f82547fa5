#pragma once

#include <span>
#include <string_view>

#pragma GCC visibility push(default)
namespace stampede {

enum class Solver { automatic, hogwild, minibatch, gd, sgd, sag, saga, svrg, sdca, newton, lbfgs, stagewise };
enum class Update { plain, momentum, nesterov, adagrad, adam, adamax, ftrl };
enum class Loss {
    logistic,
    hinge,
    squared_hinge,
    perceptron,
    squared,
    huber,
    quantile,
    poisson,
    gamma,
    tweedie,
    custom
};
enum class Schedule { constant, inverse, inverse_sqrt, exponential, backtracking };
enum class Order { shuffle, random, cyclic };
enum class Norm { l2, l1 };

/// Why a fit ended.
enum class Stop {
    converged,       ///< The duality gap is at most `tol`.
    stationary,      ///< A gradient or step test passed; no bound on the gap is claimed.
    stalled,         ///< The objective stopped decreasing.
    separable,       ///< The weights classify every row and there is no penalty, so no minimizer exists.
    max_epochs,      ///< The epoch limit was reached.
    early_stopping,  ///< The validation loss stopped decreasing.
    cancelled,       ///< The callback returned false.
};

/// The names that the command line, JSON and model files use: "auto", "squared-hinge", "max_epochs".
std::string_view name_of(Solver solver);
std::string_view name_of(Update update);
std::string_view name_of(Loss loss);
std::string_view name_of(Schedule schedule);
std::string_view name_of(Order order);
std::string_view name_of(Norm norm);
std::string_view name_of(Stop stop);

/// All the names of the argument's enumeration, in the order of its values.
std::span<const std::string_view> names_of(Solver kind);
std::span<const std::string_view> names_of(Update kind);
std::span<const std::string_view> names_of(Loss kind);
std::span<const std::string_view> names_of(Schedule kind);
std::span<const std::string_view> names_of(Order kind);
std::span<const std::string_view> names_of(Norm kind);
std::span<const std::string_view> names_of(Stop kind);

}  // namespace stampede
#pragma GCC visibility pop
