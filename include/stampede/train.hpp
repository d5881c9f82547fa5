#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "stampede/dataset.hpp"
#include "stampede/model.hpp"
#include "stampede/options.hpp"
#include "stampede/parallel.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// The resolved settings and the result of a fit.
struct Summary {
    Loss loss = Loss::logistic;
    double l2 = 0;
    double l1 = 0;
    Solver solver = Solver::automatic;  ///< The first solver that ran; never `automatic` after a fit.
    std::string method;                 ///< Describes the preconditioner, batch size and step size.
    int threads = 1;
    std::size_t epochs = 0;
    double objective = 0;       ///< F at the returned weights, summed in double.
    std::optional<double> gap;  ///< The duality gap: an upper bound on (F − F*)/F*, where one exists.
    Stop stop = Stop::max_epochs;
    double fit_seconds = 0;  ///< Setup, shuffling and convergence checks included.
    std::vector<Progress> history;
    std::vector<Fallback> fallbacks;  ///< The solvers that replaced `solver`, in order.
};

struct Fit {
    Model model;
    Summary summary;
};

/// Fits a linear model. Throws `UsageError`, `DataError` or `DivergedError`, or whatever a callback throws.
Fit train(const Dataset& data, const TrainOptions& options = {});

/// The same, starting from the weights of an earlier model. Features and classes that it lacks start at zero.
Fit train(const Dataset& data, const TrainOptions& options, const Model& start);

/// Whether the solver can use only one thread.
bool is_sequential(Solver solver);

}  // namespace stampede
#pragma GCC visibility pop
