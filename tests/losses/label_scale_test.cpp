#include "losses/label_scale.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <span>
#include <vector>

#include <doctest/doctest.h>

#include "stampede/online.hpp"
#include "stampede/train.hpp"
#include "stampede/tune.hpp"

namespace stampede {
namespace {

using doctest::Approx;
using Doubles = std::vector<double>;

double compute_scale(const Doubles& labels, const Doubles& weights = {}, bool has_intercept = true) {
    return compute_label_scale({labels, weights}, has_intercept, ThreadPool(2));
}

/// y = factor·(3 + x + noise), where one label in twenty is an outlier.
Dataset make_regression_dataset(double factor, std::size_t row_count = 400) {
    std::mt19937_64 random(1);
    std::normal_distribution<double> normal;
    Doubles x(row_count);
    Doubles y(row_count);
    for (std::size_t row = 0; row < row_count; ++row) {
        x[row] = normal(random);
        y[row] = factor * (3 + x[row] + (row % 20 == 19 ? 100 : 0.1) * normal(random));
    }
    return {DenseMatrix{row_count, 1, x}, y};
}

/// Checks that the model that fit(data, loss) returns is near the true line, and scales with the labels.
template <class FitModel>
void check_equivariance(FitModel fit, std::size_t row_count = 400) {
    for (const Loss loss : {Loss::huber, Loss::quantile}) {
        const Model unscaled = fit(make_regression_dataset(1, row_count), loss);
        CHECK(std::abs(unscaled.weights()[0] - 1) < 0.1);
        for (const double factor : {0x1p-17, 0x1p17}) {  // Powers of two scale without rounding.
            INFO(name_of(loss), ", factor ", factor);
            const Model scaled = fit(make_regression_dataset(factor, row_count), loss);
            CHECK(scaled.weights()[0] / factor == Approx(unscaled.weights()[0]).epsilon(1e-3));
            CHECK(scaled.intercepts()[0] / factor == Approx(unscaled.intercepts()[0]).epsilon(1e-3));
        }
    }
}

TEST_CASE("LabelScale: equals the median absolute deviation found by sorting") {
    std::mt19937_64 random(1);
    Doubles labels(70'001);
    std::ranges::generate(labels, [&] { return std::cauchy_distribution(-5.0, 3.0)(random); });
    Doubles sorted = labels;
    std::ranges::sort(sorted);
    const double median = sorted[35'000];
    for (double& value : sorted) value = std::abs(value - median);
    std::ranges::sort(sorted);
    CHECK(compute_scale(labels) == sorted[35'000]);
}

TEST_CASE("LabelScale: a weight counts as copies, and degenerate labels give a positive scale") {
    CHECK(compute_scale({1, 2, 9, 30, 1e9}, {1, 1, 2, 3, 0}) == 21);
    CHECK(compute_scale({1, 2, 9, 9, 30, 30, 30}) == 21);
    CHECK(compute_scale({0, 0, 0, 0, 0, 40, 700, 900}) == 700);
    CHECK(compute_scale({101, 102, 103}, {}, false) == 102);
    CHECK(compute_scale({-7, -7}) == 7);
    CHECK(compute_scale({0, 0}) == 1);
}

TEST_CASE("LabelScale: default Huber and quantile fits converge, and scale with the labels") {
    for (const Solver solver : {Solver::automatic, Solver::sdca, Solver::lbfgs}) {
        check_equivariance([&](const Dataset& data, Loss loss) {
            const Fit fit = train(data, {.solver = solver, .loss = loss, .tol = 1e-8});
            CHECK(fit.summary.stop == Stop::converged);
            return fit.model;
        });
    }
}

TEST_CASE("LabelScale: the derived step sizes of stochastic solvers scale with the labels") {
    for (const Solver solver : {Solver::sgd, Solver::minibatch}) {
        check_equivariance([&](const Dataset& data,
                               Loss loss) { return train(data, {.solver = solver, .threads = 1, .loss = loss}).model; },
                           4000);
    }
}

TEST_CASE("LabelScale: tuned fits scale with the labels") {
    for (const PathPenalty penalty : {PathPenalty::l2, PathPenalty::l1, PathPenalty::elastic_net}) {
        check_equivariance([&](const Dataset& data, Loss loss) {
            return tune(data, {.threads = 1, .loss = loss, .tol = 1e-8}, {.penalty = penalty, .points = 4, .folds = 2})
                .fit.model;
        });
    }
}

TEST_CASE("LabelScale: online fits scale with the labels") {
    const auto fit_online = [](const Dataset& data, Loss loss) {
        OnlineLearner learner({.loss = loss});
        learner.update(data);
        return learner.model();
    };
    check_equivariance(fit_online, 20'000);
}

TEST_CASE("LabelScale: explicit options are used unchanged") {
    const ModelSettings settings =
        train(make_regression_dataset(1e5), {.loss = Loss::huber, .huber_delta = 2, .l2 = 0.5}).model.settings();
    CHECK(settings.huber_delta == 2);
    CHECK(settings.l2 == 0.5);
}

}  // namespace
}  // namespace stampede
