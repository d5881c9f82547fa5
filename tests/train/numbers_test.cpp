// Small problems with closed-form solutions, some at the limits of floating point.

#include <cmath>

#include <doctest/doctest.h>

#include "stampede/error.hpp"
#include "support/problem.hpp"
#include "support/reference_optimum.hpp"

namespace stampede::testing {
namespace {

/// Runs `check` on the solution of every solver that can reach a tight gap.
template <class Check>
void for_each_solver(Problem problem, Check check) {
    using enum Solver;
    for (const Solver solver : {automatic, newton, lbfgs, sdca, sag, saga, svrg, gd}) {
        if (solver == sdca && problem.options.l2 == 0) continue;
        CAPTURE(name_of(solver));
        problem.options.solver = solver;
        problem.options.tol = 1e-8;
        if (solver == gd) problem.options.max_epochs = 20000;
        check(problem.extract_coefficients(problem.run_fit().model));
    }
}

doctest::Approx approximate(double value) {
    return doctest::Approx(value).epsilon(1e-3).scale(0);
}

Problem make_large_column_problem() {
    return {.x = {{1e5}, {2e5}, {3e5}}, .y = {1, 2, 3}, .options = {.loss = Loss::squared}};
}

TEST_CASE("Solvers: fit a column of large values") {
    for_each_solver(make_large_column_problem(), [](const Coefficients& w) { CHECK(w[0] == approximate(1e-5)); });
}

TEST_CASE("Solvers: report divergence for a step size that is too large") {
    for (const Solver solver : {Solver::sgd, Solver::hogwild, Solver::minibatch, Solver::gd}) {
        Problem problem = make_large_column_problem();
        problem.options = {.solver = solver,
                           .update = Update::plain,
                           .loss = Loss::squared,
                           .step = 1e6,
                           .schedule = Schedule::constant};
        CHECK_THROWS_WITH_AS((void)problem.run_fit(), doctest::Contains("smaller `step`"), DivergedError);
    }
}

TEST_CASE("Solvers: values at the limits of float give a finite model no worse than zero") {
    for (const float value : {3e20F, 1e-30F, 3e38F}) {
        for (std::size_t solver = 0; solver < names_of(Solver{}).size(); ++solver) {
            CAPTURE(value);
            CAPTURE(names_of(Solver{})[solver]);
            const Problem problem{
                .x = {{value, 1}, {0, -1}}, .y = {1, 0}, .options = {.solver = static_cast<Solver>(solver)}};
            const Fit fit = problem.run_fit();
            CHECK(std::isfinite(problem.compute_objective(fit.model)));
            CHECK(fit.summary.objective <= std::log(2));
        }
    }
}

TEST_CASE("Solvers: empty rows do not end a lasso fit early") {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
        const Problem problem{.x = {{0}, {0}, {0}, {2}, {-2}},
                              .y = {0, 0, 0, 2, -2},
                              .options = {.loss = Loss::squared, .l1 = 0.1, .intercept = false, .seed = seed}};
        for_each_solver(problem, [](const Coefficients& w) { CHECK(w[0] == approximate(0.9375)); });
    }
}

TEST_CASE("Solvers: do not penalize the intercept") {
    Problem problem{.x = {10, {1}}, .y = std::vector<double>(10, 1), .options = {.l2 = 1e6}};
    problem.y[9] = 0;
    for_each_solver(problem, [](const Coefficients& w) { CHECK(w[1] == approximate(std::log(9))); });
}

TEST_CASE("Sgd: the step size schedule lets the intercept converge under a strong L2 penalty") {
    for (const Solver solver : {Solver::sgd, Solver::hogwild, Solver::minibatch}) {
        CAPTURE(name_of(solver));
        const TrainOptions options{.solver = solver, .update = Update::plain, .l2 = 100, .tol = 0, .max_epochs = 1000};
        const Problem tiny{.x = {4, {1}}, .y = {1, 0, 0, 0}, .options = options};
        CHECK(tiny.run_fit().model.intercepts()[0] == approximate(-std::log(3)));
        for (const Loss loss : {Loss::logistic, Loss::squared, Loss::hinge, Loss::quantile, Loss::poisson}) {
            for (const double l2 : {1.0, 1e4}) {
                CAPTURE(name_of(loss));
                CAPTURE(l2);
                const Problem problem = generate({.rows = 100, .columns = 20, .density = 0.2, .bias = 3, .classes = 3},
                                                 {.solver = solver, .loss = loss, .l2 = l2, .max_epochs = 200});
                CHECK(problem.run_fit().summary.objective < 1.002 * compute_reference_optimum(problem));
            }
        }
    }
}

TEST_CASE("Solvers: a row weight of k equals k copies of the row") {
    const Problem problem{
        .x = {{1}, {1}, {50}}, .y = {1, 0, 0}, .weights = {1000, 1, 0}, .options = {.l2 = 0, .intercept = false}};
    for_each_solver(problem, [](const Coefficients& w) { CHECK(w[0] == approximate(std::log(1000))); });
}

TEST_CASE("Solvers: a very large l1 gives exactly zero") {
    const Problem problem{.x = {{1}, {-1}}, .y = {1, 0}, .options = {.l1 = 1e6}};
    for_each_solver(problem, [](const Coefficients& w) { CHECK(w[0] == 0); });
}

TEST_CASE("Solvers: find an exact fit without a penalty") {
    const Problem problem{.x = {{1}, {2}, {3}}, .y = {3, 5, 7}, .options = {.loss = Loss::squared, .l2 = 0}};
    for_each_solver(problem, [](const Coefficients& w) {
        CHECK(w[0] == approximate(2));
        CHECK(w[1] == approximate(1));
    });
}

TEST_CASE("Solvers: fit the intercept when all rows are empty") {
    const Problem problem{.x = {4, {0}}, .y = {1, 1, 1, 0}};
    for_each_solver(problem, [](const Coefficients& w) { CHECK(w[1] == approximate(std::log(3))); });
}

TEST_CASE("Auto: fits a class and a feature that occur in one row of 100,000") {
    Problem problem{.x = {100000, {1, 0}}, .y = std::vector<double>(100000, 1), .options = {.l2 = 1e-9, .tol = 1e-8}};
    problem.x.push_back({0, 1});
    problem.y.push_back(0);
    const auto [model, summary] = problem.run_fit();
    const Coefficients w = problem.extract_coefficients(model);
    CHECK(summary.stop == Stop::converged);
    CHECK(w[1] + w[2] < 0);
}

TEST_CASE("Solvers: rows sorted by label give equal class probabilities") {
    Problem problem{.x = {10000, {1}}, .y = std::vector<double>(10000)};
    std::fill(problem.y.begin() + 5000, problem.y.end(), 1);
    for (std::size_t solver = 0; solver < names_of(Solver{}).size(); ++solver) {
        problem.options.solver = static_cast<Solver>(solver);
        CAPTURE(name_of(problem.options.solver));
        const Coefficients w = problem.extract_coefficients(problem.run_fit().model);
        CHECK(std::abs(w[0] + w[1]) < 0.08);
    }
}

}  // namespace
}  // namespace stampede::testing
