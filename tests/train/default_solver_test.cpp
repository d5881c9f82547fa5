#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "base/format.hpp"
#include "support/problem.hpp"
#include "support/reference_optimum.hpp"

namespace stampede::testing {
namespace {

Problem generate_random_problem(std::uint64_t seed, std::string& description) {
    std::mt19937_64 random(seed);
    const auto pick = [&]<class T>(std::initializer_list<T> values) {
        return std::data(values)[random() % values.size()];
    };
    const bool sparse = pick({false, true});
    const Generator g{.rows = pick({12UL, 100UL, 400UL, 1500UL}),
                      .columns = sparse ? pick({30UL, 100UL, 400UL}) : pick({1UL, 5UL, 20UL, 60UL}),
                      .density = sparse ? pick({0.02, 0.1}) : 1,
                      .ones = sparse && pick({false, false, true}),
                      .decades = pick({0.0, 0.0, 1.0, 3.0}),
                      .offset = pick({0.0, 0.0, 3.0, 100.0}),
                      .correlation = pick({0.0, 0.5, 0.99}),
                      .row_decades = pick({0.0, 0.0, 1.0}),
                      .signal = pick({1.0, 3.0, 30.0}),
                      .bias = pick({0.0, 0.0, 4.0}),
                      .classes = pick({2UL, 2UL, 3UL, 9UL}),
                      .sorted = pick({false, true}),
                      .weighted = pick({false, false, true}),
                      .seed = seed};
    using enum Loss;
    TrainOptions o{
        .threads = pick({1, 2, 5}),
        .loss = pick({logistic, logistic, logistic, hinge, squared_hinge, squared, huber, quantile, poisson}),
        .nonnegative = pick({false, false, false, false, true}),
        .intercept = pick({true, true, false}),
        .standardize = pick({false, false, false, true}),
        .seed = seed};
    const int penalty = pick({0, 0, 1, 2, 3});
    if (penalty % 2 == 1) o.l2 = pick({1e-5, 1e-3, 1e-1});
    if (penalty >= 2) o.l1 = pick({1e-3, 1e-2});
    if (o.loss == quantile) o.quantile = pick({0.1, 0.5});
    description = format_text(
        "seed {}: {}x{} density {} ones {} decades {} offset {} correlation {} rows {} signal {} "
        "classes {} weighted {}; {} l2 {} l1 {} nonnegative {} intercept {} standardize {}",
        seed, g.rows, g.columns, g.density, g.ones, g.decades, g.offset, g.correlation, g.row_decades, g.signal,
        g.classes, g.weighted, name_of(*o.loss), o.l2.value_or(-1), o.l1.value_or(0), o.nonnegative, o.intercept,
        o.standardize);
    return generate(g, o);
}

/// The lowest objective after perturbing single weights, with the intercept adjusted for the column's mean, or scaling
/// all weights. An optimum has no descent direction.
double find_lowest_neighbor(const Problem& problem, const Coefficients& w, std::mt19937_64& random) {
    const std::size_t outputs = w.size() / (problem.get_column_count() + 1);
    const std::size_t weights = problem.get_column_count() * outputs;
    double best = problem.compute_objective(w);
    for (int probe = 0; probe < 6; ++probe) {
        const std::size_t index = random() % (problem.options.intercept ? w.size() : weights);
        const auto [mean, deviation] =
            index < weights ? problem.compute_column_moments(index / outputs) : std::pair(0.0, 1.0);
        for (const double step : {-0.1, -0.003, -1e-4, 1e-4, 0.003, 0.1}) {
            Coefficients neighbor = w;
            neighbor[index] += step / (deviation > 0 ? deviation : 1);
            if (index < weights && problem.options.nonnegative) neighbor[index] = std::max(neighbor[index], 0.0);
            if (problem.options.intercept) neighbor[weights + index % outputs] -= (neighbor[index] - w[index]) * mean;
            if (probe == 0)
                std::ranges::transform(w, neighbor.begin(), [&](double value) { return value * (1 + step); });
            best = std::min(best, problem.compute_objective(neighbor));
        }
    }
    return best;
}

TEST_CASE("Auto: converges on random problems, with a valid duality gap") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        std::string description;
        Problem problem = generate_random_problem(seed, description);
        INFO(description);
        const auto [model, summary] = problem.run_fit();
        CHECK(name_of(summary.stop) == "converged");
        const Coefficients w = problem.extract_coefficients(model);
        const double value = problem.compute_objective(w);
        CHECK(summary.objective == doctest::Approx(value).epsilon(1e-5).scale(1e-2));
        if (problem.options.nonnegative)
            CHECK(std::ranges::all_of(model.weights(), [](double weight) { return weight >= 0; }));

        std::mt19937_64 random(seed);
        problem.options.tol = 1e-7;
        problem.options.max_epochs = 10;
        const double lowest =
            std::min(find_lowest_neighbor(problem, w, random),
                     problem.compute_objective(train(problem.make_dataset(), problem.options, model).model));
        CHECK(value - lowest <= (summary.gap.value() + 1e-7) * lowest + 1e-12);
    }
}

TEST_CASE("Auto: without a penalty, reports no gap and the matching termination reason") {
    const auto fit = [](Loss loss, const Generator& g) {
        return generate(g, {.loss = loss, .l2 = 0}).run_fit().summary;
    };
    const Summary smooth = fit(Loss::logistic, {.decades = 3, .offset = 50, .correlation = 0.9});
    CHECK(smooth.stop == Stop::stationary);
    CHECK_FALSE(smooth.gap);
    CHECK(fit(Loss::quantile, {}).stop == Stop::stalled);
    CHECK(fit(Loss::logistic, {.rows = 20, .columns = 40}).stop == Stop::separable);
    CHECK(fit(Loss::hinge, {.rows = 20, .columns = 40, .classes = 3}).stop == Stop::separable);
}

TEST_CASE("Auto: reports max_epochs with a valid duality gap") {
    const Problem problem = generate({.rows = 2000, .columns = 3000, .density = 0.01}, {.max_epochs = 1});
    const Summary truncated = problem.run_fit().summary;
    const double optimum = compute_reference_optimum(problem);
    CHECK(truncated.stop == Stop::max_epochs);
    CHECK(truncated.objective > optimum * 1.001);
    CHECK(truncated.gap.value() >= truncated.objective / optimum - 1);
}

TEST_CASE("Solvers: an L1 penalty gives exact zeros") {
    for (const Solver solver : {Solver::sdca, Solver::saga, Solver::newton, Solver::lbfgs, Solver::gd}) {
        CAPTURE(name_of(solver));
        const Model model = generate({.columns = 60, .density = 0.1}, {.solver = solver, .l1 = 0.02}).run_fit().model;
        const auto zeros = std::ranges::count(model.weights(), 0.0);
        CHECK(zeros > 40);
        CHECK(zeros < std::ssize(model.weights()));
    }
}

}  // namespace
}  // namespace stampede::testing
