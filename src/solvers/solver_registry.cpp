#include "solvers/solver_registry.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "solvers/full_batch/gradient_descent.hpp"
#include "solvers/sgd/step_search.hpp"
#include "solvers/sgd/stochastic_optimizer.hpp"

namespace stampede {
namespace {

template <GradientEstimator kEstimator>
std::unique_ptr<Optimizer> make_gradient_optimizer(Objective& objective, const SolverOptions& options,
                                                   const StartPoint& start) {
    SgdConfig config = make_sgd_config(kEstimator, options.sgd, objective, start);
    if (options.sgd.searches_step) config.scale_step(search_step_scale(objective, config, start.weights));
    if (kEstimator == GradientEstimator::full) return make_gradient_descent(objective, config, start.weights);
    return (config.is_synchronous ? make_mini_batch : make_hogwild)(objective, config, start.weights);
}

/// Adapts a factory that takes one member of `SolverOptions`.
template <auto kFactory, auto kMember>
std::unique_ptr<Optimizer> make_with_options(Objective& objective, const SolverOptions& options,
                                             const StartPoint& start) {
    return kFactory(objective, options.*kMember, start);
}

using enum Capability;
constexpr CapabilitySet kAnyObjective{penalty, no_dual_bound, nonsmooth_loss, finite_sum};
constexpr CapabilitySet kStochastic{step_size, step_search, schedule, row_sampling};
constexpr CapabilitySet kSgd = kAnyObjective | kStochastic | CapabilitySet{update_rule, sampling_without_replacement};
constexpr CapabilitySet kSynchronous{reference_recurrence, nonseparable_penalty};
constexpr CapabilitySet kVarianceReduced = kStochastic | CapabilitySet{penalty, no_dual_bound};
constexpr CapabilitySet kDistributed{threads, ranks};

constexpr MemoryCost kReplicaMemory{28, 8};
constexpr MemoryCost kSdcaMemory{28, 8, sizeof(float)};
constexpr MemoryCost kMeanGradientMemory{44, 16, sizeof(float)};
constexpr MemoryCost kGradientDescentMemory{88, 8};
constexpr MemoryCost kQuasiNewtonMemory{152, 8};

/// Without variance reduction the gap falls as 1/epochs, so more epochs gain little.
constexpr std::size_t kSgdMaxEpochs = 20;

constexpr auto kSolvers = std::to_array<SolverDescriptor>({
    {.solver = Solver::automatic,
     .name = "auto",
     .capabilities = kAnyObjective | kDistributed | CapabilitySet{online},
     .memory = kSdcaMemory},
    {.solver = Solver::hogwild,
     .name = "hogwild",
     .capabilities = kSgd | CapabilitySet{replicas, threads},
     .memory = kReplicaMemory,
     .default_max_epochs = kSgdMaxEpochs,
     .make_optimizer = make_gradient_optimizer<GradientEstimator::term>},
    {.solver = Solver::minibatch,
     .name = "minibatch",
     .capabilities = kSgd | kSynchronous | kDistributed | CapabilitySet{batches},
     .memory = {52, 4},
     .default_max_epochs = kSgdMaxEpochs,
     .is_thread_count_invariant = true,
     .make_optimizer = make_gradient_optimizer<GradientEstimator::mini_batch>},
    {.solver = Solver::gd,
     .name = "gd",
     .capabilities =
         kAnyObjective | kSynchronous | kDistributed | CapabilitySet{update_rule, step_size, schedule, backtracking},
     .memory = kGradientDescentMemory,
     .defaults_to_one_thread = true,
     .is_thread_count_invariant = true,
     .make_optimizer = make_gradient_optimizer<GradientEstimator::full>},
    {.solver = Solver::sgd,
     .name = "sgd",
     .capabilities = kSgd | kSynchronous | CapabilitySet{batches, online},
     .memory = kReplicaMemory,
     .default_max_epochs = kSgdMaxEpochs,
     .make_optimizer = make_gradient_optimizer<GradientEstimator::term>},
    {.solver = Solver::sag,
     .name = "sag",
     .capabilities = kVarianceReduced,
     .memory = kMeanGradientMemory,
     .make_optimizer = make_gradient_optimizer<GradientEstimator::sag>},
    {.solver = Solver::saga,
     .name = "saga",
     .capabilities = kVarianceReduced | CapabilitySet{sampling_without_replacement, threads},
     .memory = kMeanGradientMemory,
     .make_optimizer = make_gradient_optimizer<GradientEstimator::saga>},
    {.solver = Solver::svrg,
     .name = "svrg",
     .capabilities = kVarianceReduced | CapabilitySet{sampling_without_replacement, finite_sum, threads},
     .memory = kMeanGradientMemory,
     .make_optimizer = make_gradient_optimizer<GradientEstimator::svrg>},
    {.solver = Solver::sdca,
     .name = "sdca",
     .capabilities = kDistributed | CapabilitySet{row_sampling, sampling_without_replacement, penalty, nonsmooth_loss},
     .memory = kSdcaMemory,
     .make_optimizer = make_with_options<make_sdca, &SolverOptions::sdca>},
    {.solver = Solver::newton,
     .name = "newton",
     .capabilities = kDistributed | CapabilitySet{penalty, no_dual_bound, nonsmooth_loss},
     .memory = kQuasiNewtonMemory,
     .make_optimizer = make_with_options<make_newton, &SolverOptions::quasi_newton>},
    {.solver = Solver::lbfgs,
     .name = "lbfgs",
     .capabilities = kAnyObjective | kDistributed,
     .memory = kQuasiNewtonMemory,
     .make_optimizer = make_with_options<make_lbfgs, &SolverOptions::quasi_newton>},
    {.solver = Solver::stagewise,
     .name = "stagewise",
     .capabilities = kDistributed | CapabilitySet{step_size, path_norm, no_dual_bound, nonsmooth_loss, finite_sum},
     .memory = kGradientDescentMemory,
     .is_thread_count_invariant = true,
     .has_optimum = false,
     .make_optimizer = make_with_options<make_stagewise, &SolverOptions::stagewise>},
});

static_assert(std::ranges::equal(kSolvers, std::views::iota(0, int{kSolvers.size()}), {},
                                 [](const SolverDescriptor& row) { return std::to_underlying(row.solver); }));

constexpr auto kSolverNames = [] {
    std::array<std::string_view, kSolvers.size()> names;
    std::ranges::transform(kSolvers, names.begin(), &SolverDescriptor::name);
    return names;
}();

}  // namespace

std::span<const SolverDescriptor> get_solver_descriptors() {
    return kSolvers;
}

const SolverDescriptor& get_solver_descriptor(Solver solver) {
    return kSolvers.at(std::to_underlying(solver));
}

std::span<const std::string_view> names_of(Solver /*kind*/) {
    return kSolverNames;
}

std::string_view name_of(Solver solver) {
    return get_solver_descriptor(solver).name;
}

}  // namespace stampede
