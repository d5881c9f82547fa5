// The solvers on problems large enough for several workers, with skewed feature frequencies.

#include <doctest/doctest.h>

#include "support/problem.hpp"
#include "support/reference_optimum.hpp"

namespace stampede::testing {
namespace {

std::vector<Problem> make_large_problems() {
    static const std::vector<Problem> problems{
        generate({.rows = 6000, .columns = 800, .density = 0.03}, {.l2 = 1e-3}),
        generate({.rows = 6000, .columns = 800, .density = 0.03, .ones = true, .sorted = true}, {.l2 = 1e-3}),
        generate({.rows = 3000, .columns = 600, .density = 0.03, .classes = 5}, {.l2 = 3e-3}),
        generate({.rows = 3000, .columns = 40, .decades = 1, .offset = 2, .classes = 9}, {.l2 = 1e-2})};
    return problems;
}

TEST_CASE("Threads: each parallel solver reaches the optimum with 2 and 7 workers") {
    for (Problem& problem : make_large_problems()) {
        const Dataset data = problem.make_dataset();
        const double optimum = compute_reference_optimum(problem);
        problem.options.max_epochs = 40;
        for (const Solver solver : {Solver::hogwild, Solver::minibatch, Solver::saga, Solver::svrg, Solver::sdca}) {
            for (const int threads : {2, 7}) {
                CAPTURE(problem.get_column_count());
                CAPTURE(name_of(solver));
                CAPTURE(threads);
                problem.options.solver = solver;
                problem.options.threads = threads;
                const auto [model, summary] = train(data, problem.options);
                const bool has_gradient_noise = solver == Solver::hogwild || solver == Solver::minibatch;
                CHECK(problem.compute_objective(model) / optimum - 1 < (has_gradient_noise ? 1e-2 : 1e-4));
                if (!has_gradient_noise) CHECK(summary.stop == Stop::converged);
                CHECK(problem.compute_objective(model) / optimum - 1 > -1e-6);
                CHECK(summary.fallbacks.empty());
            }
        }
    }
}

TEST_CASE("Hogwild: reaches the optimum without replicas, and with a stateful update rule") {
    Problem problem = make_large_problems()[0];
    const double optimum = compute_reference_optimum(problem);
    problem.options = {.solver = Solver::hogwild, .threads = 2, .l2 = 1e-3, .private_features = false};
    CHECK(problem.run_fit().summary.objective / optimum - 1 < 1e-2);
    problem.options = {.solver = Solver::hogwild, .update = Update::adagrad, .threads = 2, .l2 = 1e-3};
    CHECK(problem.run_fit().summary.objective / optimum - 1 < 1e-2);
}

TEST_CASE("Threads: minibatch and gd are bitwise independent of the thread count") {
    for (const Problem& problem : make_large_problems()) {
        const Dataset data = problem.make_dataset();
        for (const Solver solver : {Solver::minibatch, Solver::gd}) {
            const auto train_to_bytes = [&](int threads) {
                TrainOptions options{.solver = solver, .threads = threads, .l1 = 1e-4, .max_epochs = 3};
                if (solver == Solver::minibatch) options.batch_size = 2000;
                return train(data, options).model.to_bytes();
            };
            const std::string expected = train_to_bytes(1);
            CHECK((train_to_bytes(2) == expected));
            CHECK((train_to_bytes(7) == expected));
        }
    }
}

TEST_CASE("Auto: is reproducible for a seed and thread count") {
    for (Problem& problem : make_large_problems()) {
        problem.options.threads = 3;
        CHECK((problem.run_fit().model.to_bytes() == problem.run_fit().model.to_bytes()));
    }
}

}  // namespace
}  // namespace stampede::testing
