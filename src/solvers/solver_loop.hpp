#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "solvers/solver_registry.hpp"
#include "stampede/progress.hpp"

namespace stampede {

/// The solvers to run and their options.
struct SolverPlan {
    std::vector<Solver> sequence;  ///< The first solver, then the fallback for each one that stalls.
    SolverOptions options;
};

struct StoppingCriteria {
    double tol = 0;  ///< Relative duality gap; 0 disables convergence checks and fallbacks.
    std::optional<double> gradient_tol{};
    std::optional<double> step_tol{};
    bool stops_at_tol = true;  ///< False if `gradient_tol` or `step_tol` replaces the default `tol`.
    std::size_t max_epochs = 0;
};

/// The loop's serialized state from a checkpoint file of the given format version.
struct SavedState {
    std::string_view bytes;
    std::uint32_t version = 0;
};

struct SolverLoopConfig {
    SolverPlan plan;
    StoppingCriteria stopping{};
    StartPoint start{};
    std::span<const double> origin{};  ///< The cold start. Relative tests use its objective and gradient as the scale.
    bool has_optimum = true;           ///< False for the perceptron and stagewise, which report no gap.
    std::chrono::steady_clock::time_point start_time{};

    /// Called after each epoch, and every `report_interval` updates. Returning false cancels the fit.
    std::function<bool(Progress, Optimizer&)> report_progress{};
    std::optional<std::size_t> report_interval{};
    bool checks_every_epoch = false;

    std::function<void(std::span<const double> weights, std::string_view state)> save_checkpoint{};
    double checkpoint_seconds = 0;
    std::optional<SavedState> saved_state{};
};

struct SolverResult {
    std::unique_ptr<Optimizer> optimizer;  ///< Holds the final weights.
    Solver first_solver = Solver::automatic;
    std::vector<Fallback> fallbacks;
    std::string description;
    std::size_t epoch_count = 0;
    double objective = 0;
    std::optional<double> gap;
    Stop termination_reason = Stop::max_epochs;
};

double get_elapsed_seconds(std::chrono::steady_clock::time_point start_time);

/// The outer loop of every solver: termination, divergence handling, fallbacks, progress reports and checkpoints.
SolverResult run_solver_loop(Objective& objective, const SolverLoopConfig& config);

}  // namespace stampede
