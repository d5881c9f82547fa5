#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "base/state_archive.hpp"
#include "kernels/update_rules/update_rule.hpp"
#include "solvers/optimizer.hpp"
#include "stampede/enumerations.hpp"

namespace stampede {

/// How an update estimates the gradient. `term` uses one term, or a batch if the user gives a size.
enum class GradientEstimator { term, mini_batch, full, sag, saga, svrg };

constexpr bool is_variance_reduced(GradientEstimator estimator) {
    using enum GradientEstimator;
    return estimator == sag || estimator == saga || estimator == svrg;
}

/// The ways in which an implementation may deviate from the published recurrence. The defaults are the fast choices.
struct RecurrenceSettings {
    bool uses_double = false;
    bool uses_lazy_penalty = true;     ///< Penalizes only the features that an update touches.
    bool adds_l2_to_gradient = false;  ///< Otherwise the L2 penalty is a proximal step.
    bool shuffles_row_ranges = true;   ///< Otherwise shuffles single rows.
    bool rescales_last_batch = false;  ///< Divides a partial batch by its own size.
    bool restarts_momentum = true;
    bool decays_per_update = false;      ///< The inverse schedules default to a decay of 1.
    bool averages_every_update = false;  ///< Otherwise averages a few snapshots per epoch.
    double averaging_power = 3;          ///< Iterate k has a weight of about k to this power.
};

inline constexpr RecurrenceSettings kReferenceRecurrence{.uses_double = true,
                                                         .uses_lazy_penalty = false,
                                                         .adds_l2_to_gradient = true,
                                                         .shuffles_row_ranges = false,
                                                         .rescales_last_batch = true,
                                                         .restarts_momentum = false,
                                                         .decays_per_update = true,
                                                         .averages_every_update = true,
                                                         .averaging_power = 0};

/// The user's options for the solvers that take gradient steps. Empty ones are derived from the objective.
struct SgdOptions {
    std::optional<Update> update{};
    std::optional<double> step_size{};
    bool searches_step = false;
    std::optional<Schedule> schedule{};
    std::optional<double> decay{};
    std::optional<double> backtracking_factor{};
    std::optional<double> momentum{};
    std::optional<std::size_t> batch_size{};
    std::optional<bool> is_averaged{};
    std::optional<Order> order{};
    std::uint64_t seed = 0;
    bool uses_replicas = true;
    bool reports_updates = false;  ///< `Optimizer::after_update` will be set.
    RecurrenceSettings recurrence{};

    [[nodiscard]] bool is_step_derived() const { return !step_size && schedule != Schedule::backtracking; }
};

/// `SgdOptions` with every value resolved.
struct SgdConfig {
    GradientEstimator estimator = GradientEstimator::term;
    RuleSettings rule{};  ///< With the initial step size.
    Schedule schedule = Schedule::constant;
    double decay = 0;
    double backtracking_factor = 0.8;
    std::size_t batch_size = 1;
    Order order = Order::shuffle;
    std::size_t range_length = 1;  ///< Number of adjacent rows that are shuffled as a unit.
    std::uint64_t seed = 0;
    bool uses_replicas = true;
    bool is_step_derived = true;
    bool is_averaged = false;
    bool is_accelerated = false;         ///< Gradient descent extrapolates, as in FISTA.
    bool is_synchronous = false;         ///< Needs the mini-batch optimizer instead of Hogwild.
    bool has_per_feature_steps = false;  ///< A batch divides a feature's gradient by its expected nonzero count.
    /// A term's step size is reduced so that its product with the term's curvature is at most this.
    double max_step_curvature_product = std::numeric_limits<double>::infinity();
    double equivalent_step_size = 0;  ///< The vanilla SGD step size that moves the weights about as fast as `rule`.
    RecurrenceSettings recurrence{};

    /// The rule for the update with this zero-based index.
    [[nodiscard]] RuleSettings get_rule(std::size_t update_index) const;
    [[nodiscard]] EpochOrder make_epoch_order(const ProblemStatistics& statistics, std::size_t epoch) const {
        return {statistics.get_local_term_count(), range_length, order, seed, epoch, statistics.pager};
    }
    [[nodiscard]] std::string describe_settings() const;

    /// Only the values that depend on the start point or change during a fit.
    void serialize(StateArchive& archive) {
        archive(rule.step_size, rule.epsilon, equivalent_step_size, max_step_curvature_product, decay);
    }

    void scale_step(double factor) {
        rule.step_size *= factor;
        equivalent_step_size *= factor;
        max_step_curvature_product *= factor;
    }
};

SgdConfig make_sgd_config(GradientEstimator estimator, const SgdOptions& options, const Objective& objective,
                          const StartPoint& start);

}  // namespace stampede
