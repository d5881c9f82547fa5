// Every combination of solver, update rule, loss and penalty reaches its optimum or is rejected, as the manual states.

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include "base/format.hpp"
#include "losses/loss_registry.hpp"
#include "solvers/solver_registry.hpp"
#include "stampede/error.hpp"
#include "support/problem.hpp"
#include "support/reference_optimum.hpp"

namespace stampede::testing {
namespace {

/// In the order of the `Capability` enumerators.
constexpr auto kCapabilityLabels = std::to_array<std::string_view>({
    "`--update`, `--momentum`, `--average`, `--loss perceptron`",
    "`--step`",
    "`--search-step`",
    "`--schedule`, `--decay`",
    "`--schedule backtracking`",
    "`--order random`, `--batch-size 1`",
    "`--order shuffle` or `cyclic`",
    "`--batch-size` above 1, `--history-every`",
    "`--no-private-features`",
    "`--path-norm`",
    "the reference recurrence",
    "`--l2`, `--l1`, `--nonnegative`",
    "`--max-norm`, a proximal operator",
    "no penalty, or a loss without a conjugate",
    "`--loss hinge` or `quantile`",
    "a finite sum",
    "`--online`",
    "`--threads` above 1",
    "several ranks",
});
static_assert(kCapabilityLabels.size() == std::to_underlying(Capability::ranks) + 1);

std::string format_compatibility_table() {
    std::string table = "| capability |";
    std::string separator = "|---|";
    for (const SolverDescriptor& solver : get_solver_descriptors()) {
        table += format_text(" `{}` |", solver.name);
        separator += "---|";
    }
    table += "\n" + separator + "\n";
    for (std::size_t row = 0; row < kCapabilityLabels.size(); ++row) {
        table += format_text("| {} |", kCapabilityLabels[row]);
        for (const SolverDescriptor& solver : get_solver_descriptors())
            table += solver.supports(static_cast<Capability>(row)) ? " yes |" : " no |";
        table += "\n";
    }
    return table;
}

/// The table's cells, and the two rules that follow it in the manual.
bool is_accepted(const TrainOptions& options) {
    using enum Capability;
    const Solver solver = options.solver == Solver::automatic && options.max_norm ? Solver::gd : options.solver;
    const SolverDescriptor& descriptor = get_solver_descriptor(solver);
    const bool is_nonsmooth = options.loss == Loss::hinge || options.loss == Loss::quantile;
    if ((options.update && !descriptor.supports(update_rule)) || (is_nonsmooth && !descriptor.supports(nonsmooth_loss)))
        return false;
    if (!options.max_norm) return options.l2 != 0 || descriptor.supports(no_dual_bound);
    return descriptor.supports(nonseparable_penalty) && (options.update.value_or(Update::plain) == Update::plain ||
                                                         (options.update == Update::nesterov && solver == Solver::gd));
}

void check_fit(const Problem& problem, const Dataset& data, const TrainOptions& options, double optimum) {
    INFO("solver ", name_of(options.solver), ", update ", options.update ? name_of(*options.update) : "default");
    if (!is_accepted(options)) {
        CHECK_THROWS_AS(train(data, options), UsageError);
        return;
    }
    const auto [model, summary] = train(data, options);
    const bool has_slow_rate = get_solver_descriptor(options.solver).supports(Capability::update_rule);
    const double suboptimality = problem.compute_objective(model) / optimum - 1;
    CHECK(suboptimality < (has_slow_rate ? 2e-2 : 2e-3));
    CHECK(suboptimality > -1e-3);
    if (!has_slow_rate && !options.max_norm) CHECK(summary.stop != Stop::max_epochs);
    if (options.solver != Solver::automatic) CHECK_MESSAGE(summary.fallbacks.empty(), summary.method);
}

void check_every_solver(const Problem& problem) {
    const Dataset data = problem.make_dataset();
    const double optimum = compute_reference_optimum(problem);
    TrainOptions options = problem.options;
    options.threads = 1;
    options.tol = 2e-3;
    options.max_epochs = 200;
    for (const SolverDescriptor& solver : get_solver_descriptors()) {
        if (!solver.has_optimum) continue;
        options.solver = solver.solver;
        options.update.reset();
        check_fit(problem, data, options, optimum);
        for (std::size_t update = 0; update < names_of(Update{}).size(); ++update) {
            options.update = static_cast<Update>(update);
            check_fit(problem, data, options, optimum);
        }
    }
}

TEST_CASE("SolverRegistry: the manual has the compatibility table that the descriptors generate") {
    std::ifstream file(STAMPEDE_SOURCE_DIR "/docs/solvers.md");
    const std::string page(std::istreambuf_iterator<char>(file), {});
    const std::string table = format_compatibility_table();
    CHECK_MESSAGE(page.contains(table), "docs/solvers.md must contain:\n", table);
}

TEST_CASE("SolverRegistry: each solver, update rule, loss and penalty reaches the reference optimum or is rejected") {
    const std::vector<TrainOptions> penalties{{.l1 = 0.01}, {.l2 = 0.01, .l1 = 0.01}, {.l2 = 0},
                                              {.l2 = 0.01}, {.max_norm = 0.5},        {.nonnegative = true}};
    std::size_t case_index = 0;
    const std::array losses{Loss::hinge,   Loss::huber,         Loss::logistic, Loss::poisson, Loss::quantile,
                            Loss::squared, Loss::squared_hinge, Loss::gamma,    Loss::tweedie};
    REQUIRE(std::ssize(losses) == std::ranges::count_if(get_loss_descriptors(), [](const LossDescriptor& loss) {
                return loss.has_optimum && !loss.is_user_defined;
            }));
    for (const Loss loss : losses) {
        for (TrainOptions options : penalties) {
            ++case_index;
            INFO(name_of(loss), " loss, case ", case_index);
            options.loss = loss;
            // Sparsity and class count alternate, with a different phase for each loss.
            const bool is_sparse = case_index % 2 == 0;
            check_every_solver(generate({.rows = 192,
                                         .columns = is_sparse ? 12UL : 4UL,
                                         .density = is_sparse ? 0.25 : 1,
                                         .signal = 1.5,
                                         .classes = case_index % 3 == 0 ? 3UL : 2UL,
                                         .seed = case_index},
                                        options));
        }
        ++case_index;
    }
}

}  // namespace
}  // namespace stampede::testing
