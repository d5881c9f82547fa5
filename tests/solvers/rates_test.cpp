// The rates that docs/choosing.md claims, measured against optima from an independent solver.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/reference_solvers.hpp"

namespace stampede::test {
namespace {

struct SolvedProblem {
    Problem problem;
    Vector optimum;

    SolvedProblem(const Problem& base, const Design& design, double step)
        : problem(generate(base, design)), optimum(problem.compute_minimizer(step)) {}

    /// F − F* after each epoch, as the mean over some seeds.
    [[nodiscard]] std::vector<double> compute_gaps(TrainOptions options, int seeds = 1) const {
        const Dataset data = problem.make_dataset();
        const double min_objective = problem.compute_objective(optimum);
        options.threads = 1;
        options.tol = 0;
        options.history = true;
        std::vector<double> mean(options.max_epochs.value_or(0));
        for (int seed = 0; seed < seeds; ++seed) {
            options.seed = seed;
            for (const Progress& progress : train(data, problem.apply_to_options(options)).summary.history) {
                mean.at(progress.epoch - 1) += (progress.objective.value_or(NAN) - min_objective) / seeds;
            }
        }
        return mean;
    }
};

const SolvedProblem& get_ridge_logistic() {
    static const SolvedProblem solved({.l2 = 0.1}, {.rows = 200, .columns = 5}, 1);
    return solved;
}

TrainOptions make_options(Solver solver, double step, std::size_t epochs) {
    const bool has_update_rules = solver == Solver::gd || solver == Solver::sgd || solver == Solver::minibatch;
    return {.solver = solver,
            .update = has_update_rules ? std::optional(Update::plain) : std::nullopt,
            .max_epochs = epochs,
            .step = step,
            .schedule = Schedule::constant,
            .order = solver == Solver::gd ? std::nullopt : std::optional(Order::random)};
}

/// The number of epochs until the gap is at most `level`.
double count_epochs_to_gap(const std::vector<double>& gaps, double level) {
    const auto reached = std::ranges::find_if(gaps, [=](double gap) { return gap <= level; });
    REQUIRE(reached != gaps.end());
    return static_cast<double>(reached - gaps.begin() + 1);
}

double compute_mean(const std::vector<double>& gaps, int first, int last) {
    return std::accumulate(gaps.begin() + first, gaps.begin() + last, 0.0) / (last - first);
}

doctest::Approx approximate(double tolerance, double value) {
    return doctest::Approx(value).epsilon(tolerance).scale(0);
}

TEST_CASE("GradientDescent: converges at the linear rate (1 − ημ)²") {
    const auto& [problem, optimum] = get_ridge_logistic();
    // Power iteration on I − ηH, with the Hessian's products taken as differences of gradients.
    Vector direction = problem.make_zero() + 1.0;
    double contraction = 0;
    for (int round = 0; round < 300; ++round) {
        direction -=
            0.5 * (problem.compute_gradient(optimum + 1e-6 * direction) - problem.compute_gradient(optimum)) / 1e-6;
        direction /= contraction = norm(direction);
    }
    const auto gaps = get_ridge_logistic().compute_gaps(make_options(Solver::gd, 0.5, 100));
    CHECK(std::log(gaps[99] / gaps[79]) / 20 == approximate(0.03, 2 * std::log(contraction)));
    CHECK(std::log(gaps[79] / gaps[59]) / 20 == approximate(0.05, 2 * std::log(contraction)));
}

TEST_CASE("VarianceReduction: SAG, SAGA and SVRG converge linearly at a step size where SGD stalls") {
    for (const Solver solver : {Solver::sag, Solver::saga, Solver::svrg}) {
        INFO(name_of(solver));
        const auto gaps = get_ridge_logistic().compute_gaps(make_options(solver, 0.01, 60), 8);
        // The second three digits cost what the first three did; at a rate of 1/k they would cost 1,000 times as much.
        const double first = count_epochs_to_gap(gaps, 1e-6) - count_epochs_to_gap(gaps, 1e-3);
        const double second = count_epochs_to_gap(gaps, 1e-9) - count_epochs_to_gap(gaps, 1e-6);
        CHECK(second == approximate(0.35, first));
    }
    CHECK(std::ranges::min(get_ridge_logistic().compute_gaps(make_options(Solver::sgd, 0.01, 60), 8)) > 1e-4);
}

TEST_CASE("Sgd: a 1/k step size gives a 1/k gap") {
    TrainOptions options = make_options(Solver::sgd, 0.5, 64);
    options.schedule = Schedule::inverse;
    options.decay = 0.05;
    const auto gaps = get_ridge_logistic().compute_gaps(options, 32);
    CHECK(std::log(gaps[63] / gaps[0]) / std::log(64) == approximate(0.12, -1));
    CHECK(std::log(gaps[63] / gaps[7]) / std::log(8) == approximate(0.2, -1));
}

TEST_CASE("Sgd: a constant step size gives an asymptotic gap of ησ²/4") {
    const auto& [problem, optimum] = get_ridge_logistic();
    for (const double step : {0.02, 0.08}) {
        const auto gaps = get_ridge_logistic().compute_gaps(make_options(Solver::sgd, step, 420));
        const double expected_gap = step * problem.compute_gradient_variance(optimum) / 4;
        CHECK(compute_mean(gaps, 20, 220) == approximate(0.2, expected_gap));
        CHECK(compute_mean(gaps, 220, 420) == approximate(0.2, expected_gap));
    }
}

TEST_CASE("MiniBatch: the gradient variance is σ²/b") {
    const Problem& problem = get_ridge_logistic().problem;
    const Vector full_gradient = problem.compute_gradient(problem.make_zero());
    for (const std::size_t batch : {1, 10, 100}) {
        // With a negligible step size, every gradient is evaluated at the origin and equals a difference of iterates.
        constexpr double kStep = 1e-9;
        TrainOptions options = make_options(Solver::minibatch, kStep, 5 * batch);
        options.batch_size = batch;
        options.history_every = 1;
        const auto path = record_iterates(problem, options);
        REQUIRE(path.size() == 1000);
        double variance = 0;
        for (std::size_t k = 1; k < 1000; ++k)
            variance += std::pow(norm((path[k - 1] - path[k]) / kStep - full_gradient), 2) / 999;
        CHECK(variance ==
              approximate(0.08, problem.compute_gradient_variance(problem.make_zero()) / static_cast<double>(batch)));
    }
}

TEST_CASE("GradientDescent: only the accelerated method stays below 2‖w*‖²/(η·(k + 1)²)") {
    constexpr double kStep = 0.04;
    const SolvedProblem lasso({.loss = Loss::squared, .l1 = 0.01}, {.rows = 40, .columns = 16, .correlation = 0.9},
                              kStep);
    TrainOptions options = make_options(Solver::gd, kStep, 5000);
    const auto slow = lasso.compute_gaps(options);
    options.update = Update::nesterov;
    const auto fast = lasso.compute_gaps(options);
    const auto compute_max_bound_ratio = [&](const std::vector<double>& gaps) {
        double max_ratio = 0;
        for (std::size_t k = 1; k <= gaps.size(); ++k) {
            max_ratio =
                std::max(max_ratio, gaps[k - 1] * kStep * std::pow(k + 1, 2) / (2 * dot(lasso.optimum, lasso.optimum)));
        }
        return max_ratio;
    };
    CHECK(compute_max_bound_ratio(fast) < 1);
    CHECK(compute_max_bound_ratio(slow) > 5);
    CHECK(count_epochs_to_gap(slow, 1e-4) > 8 * count_epochs_to_gap(fast, 1e-4));
}

TEST_CASE("Stagewise: stays near the ridge path") {
    Problem problem = generate({}, {.rows = 200, .columns = 8, .correlation = 0.3});
    const auto path = record_iterates(problem, {.solver = Solver::stagewise, .max_epochs = 400, .step = 0.01});
    for (const double l2 : {1.0, 0.1, 0.01}) {
        problem.l2 = l2;
        const Vector ridge = problem.compute_minimizer(0.5);
        double nearest = INFINITY;
        for (const Vector& w : path) nearest = std::min(nearest, norm(w - ridge));
        CHECK(nearest < 0.08 * norm(ridge));
    }
}

}  // namespace
}  // namespace stampede::test
