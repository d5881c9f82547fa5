#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "solvers/full_batch/quasi_newton.hpp"
#include "solvers/full_batch/stagewise.hpp"
#include "solvers/optimizer.hpp"
#include "solvers/sdca/sdca.hpp"
#include "solvers/sgd/sgd_config.hpp"
#include "stampede/enumerations.hpp"

namespace stampede {

/// An option, problem type or execution mode that only some solvers support. Each is one row of the compatibility table
/// in docs/solvers.md.
enum class Capability {
    update_rule,
    step_size,
    step_search,
    schedule,
    backtracking,
    row_sampling,
    sampling_without_replacement,
    batches,
    replicas,
    path_norm,
    reference_recurrence,
    penalty,
    nonseparable_penalty,
    no_dual_bound,
    nonsmooth_loss,
    finite_sum,
    online,
    threads,
    ranks,
};

class CapabilitySet {
public:
    constexpr CapabilitySet(std::initializer_list<Capability> capabilities) {
        for (const Capability capability : capabilities) bits_ |= 1U << std::to_underlying(capability);
    }

    constexpr CapabilitySet operator|(CapabilitySet other) const {
        other.bits_ |= bits_;
        return other;
    }
    [[nodiscard]] constexpr bool contains(Capability capability) const {
        return (bits_ >> std::to_underlying(capability) & 1U) != 0;
    }

private:
    std::uint32_t bits_ = 0;
};

/// The options of every solver. Each solver receives only its own member.
struct SolverOptions {
    SgdOptions sgd;
    SdcaOptions sdca;
    QuasiNewtonOptions quasi_newton;
    StagewiseOptions stagewise;
};

/// Peak memory of a fit, including the returned model and excluding any Hessian and smoothing.
struct MemoryCost {
    double bytes_per_weight = 0;
    double bytes_per_weight_and_thread = 0;
    double bytes_per_score = 0;  ///< For each row and output.
};

inline constexpr std::size_t kDefaultMaxEpochs = 1000;

/// All that option validation, memory estimation and fit setup know about a solver.
struct SolverDescriptor {
    Solver solver;
    std::string_view name;
    CapabilitySet capabilities;
    MemoryCost memory;
    std::size_t default_max_epochs = kDefaultMaxEpochs;
    bool defaults_to_one_thread = false;     ///< Applies when the solver is requested by name.
    bool is_thread_count_invariant = false;  ///< Its results are bitwise equal for any thread count.
    bool has_optimum = true;                 ///< False if it traces a path instead of minimizing.
    /// Null for `auto`, which solver selection replaces.
    std::unique_ptr<Optimizer> (*make_optimizer)(Objective&, const SolverOptions&, const StartPoint&) = nullptr;

    [[nodiscard]] bool supports(Capability capability) const { return capabilities.contains(capability); }
};

/// In the order of the `Solver` enumerators.
std::span<const SolverDescriptor> get_solver_descriptors();
const SolverDescriptor& get_solver_descriptor(Solver solver);

}  // namespace stampede
