#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include "solvers/solver_loop.hpp"
#include "stampede/train.hpp"

namespace stampede {

/// The steps that `train` and `minimize` share: option validation, the thread pool, the solver loop and the summary.
class FitDriver {
public:
    using MakeModel = std::function<Model(std::span<const double> weights)>;

    /// Throws `UsageError` for invalid or incompatible options.
    explicit FitDriver(const TrainOptions& options, const Communicator& communicator = {});

    /// With the values that other options imply.
    [[nodiscard]] const TrainOptions& get_options() const { return options_; }
    /// That of `select_solver`, so possibly `auto`.
    [[nodiscard]] const SolverDescriptor& get_solver() const { return solver_; }
    [[nodiscard]] const ThreadPool& get_pool() const { return pool_; }
    [[nodiscard]] int get_thread_count() const { return thread_count_; }
    [[nodiscard]] bool has_optimum() const;
    [[nodiscard]] double get_fit_seconds() const { return get_elapsed_seconds(start_time_); }

    /// Completes `config` from the options and runs the solver loop. `make_model`, if set, serves `Progress::model`.
    /// The caller sets the summary's `loss` and `fit_seconds`.
    std::pair<std::unique_ptr<Optimizer>, Summary> run_solvers(Objective& objective, SolverLoopConfig config,
                                                               const MakeModel& make_model = {}) const;

private:
    std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
    TrainOptions options_;
    const SolverDescriptor& solver_;
    int thread_count_;
    ThreadPool pool_;
};

}  // namespace stampede
