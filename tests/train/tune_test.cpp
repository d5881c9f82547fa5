#include "stampede/tune.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <doctest/doctest.h>
#include <Eigen/Dense>

#include "stampede/error.hpp"
#include "stampede/metrics.hpp"
#include "train/path_search.hpp"

namespace stampede {
namespace {

/// Few rows for their width, so that too weak a penalty overfits. Only the first three features matter.
struct NoisyProblem {
    Eigen::MatrixXd x;
    Eigen::VectorXd y;

    explicit NoisyProblem(Eigen::Index rows = 60, Eigen::Index columns = 20, std::uint64_t seed = 1) {
        std::mt19937_64 random(seed);
        std::normal_distribution<float> normal;
        const auto draw = [&] { return static_cast<double>(normal(random)); };
        x = Eigen::MatrixXd::NullaryExpr(rows, columns, draw);
        y = x.leftCols(3).rowwise().sum() + 1.5 * Eigen::VectorXd::NullaryExpr(rows, draw);
    }

    [[nodiscard]] Dataset make_regression_dataset() const { return make_dataset(y); }
    [[nodiscard]] Dataset make_binary_dataset() const { return make_dataset(y.cwiseSign()); }

    [[nodiscard]] Dataset make_dataset(const Eigen::VectorXd& labels) const {
        const auto rows = static_cast<std::size_t>(x.rows());
        const auto columns = static_cast<std::size_t>(x.cols());
        return {DenseMatrix{rows, columns, std::span(x.data(), rows * columns), Layout::column_major},
                std::span(labels.data(), rows)};
    }

    /// The exact held-out loss of ridge regression for each third of the rows.
    [[nodiscard]] Eigen::Array3d compute_held_out_losses(double l2) const {
        const Eigen::Index third = x.rows() / 3;
        Eigen::Array3d losses;
        for (Eigen::Index fold = 0; fold < 3; ++fold) {
            const Eigen::MatrixXd held = x.middleRows(fold * third, third);
            const Eigen::VectorXd held_labels = y.segment(fold * third, third);
            Eigen::MatrixXd gram = x.transpose() * x - held.transpose() * held;
            gram.diagonal().array() += l2 * static_cast<double>(2 * third);
            const Eigen::VectorXd weights = gram.llt().solve(x.transpose() * y - held.transpose() * held_labels);
            losses[fold] = (held * weights - held_labels).squaredNorm() / static_cast<double>(2 * third);
        }
        return losses;
    }
};

TEST_CASE("Tune: an exception in after_epoch ends the search") {
    const TuneOptions tuning{.after_epoch = [] { throw DataError("cancelled"); }};
    CHECK_THROWS_WITH_AS(tune(NoisyProblem().make_regression_dataset(), {}, tuning), "cancelled", DataError);
}

TEST_CASE("Tune: the path matches exact cross-validated ridge regression, and finds its minimum") {
    const NoisyProblem problem;
    const auto tuned = tune(problem.make_regression_dataset(), {.intercept = false, .tol = 1e-10},
                            {.folds = 3, .split = Split::blocks});
    REQUIRE(tuned.path.size() == 20);
    CHECK(std::ranges::is_sorted(tuned.path, [](auto& a, auto& b) { return a.l2 > b.l2; }));
    for (const auto& point : tuned.path) {
        const auto losses = problem.compute_held_out_losses(point.l2);
        CHECK(point.score == doctest::Approx(losses.mean()).epsilon(1e-3));
        CHECK(point.standard_error ==
              doctest::Approx(std::sqrt((losses - losses.mean()).square().sum() / 6)).epsilon(1e-3));
        CHECK(point.stop == Stop::converged);
    }
    double lowest = INFINITY;
    for (int step = -200; step < 200; ++step)
        lowest = std::min(lowest, problem.compute_held_out_losses(std::pow(1.05, step)).mean());
    CHECK(tuned.path[tuned.chosen].score <= lowest * 1.002);
}

TEST_CASE("Tune: the result equals a fit at the selected penalty") {
    const auto data = NoisyProblem().make_binary_dataset();
    const auto tuned = tune(data, {.threads = 2}, {.points = 6});
    CHECK(tuned.fit.model.to_bytes() ==
          train(data, {.threads = 2, .l2 = tuned.path[tuned.chosen].l2}).model.to_bytes());
}

TEST_CASE("Tune: the strengths follow the scale of the features") {
    NoisyProblem problem;
    const auto unscaled = tune(problem.make_regression_dataset());
    problem.x *= 1024;
    const auto scaled = tune(problem.make_regression_dataset());
    CHECK(std::abs(std::log2(scaled.path[scaled.chosen].l2 / unscaled.path[unscaled.chosen].l2) - 20) < 1);
    CHECK(scaled.path[scaled.chosen].score == doctest::Approx(unscaled.path[unscaled.chosen].score).epsilon(0.01));
}

TEST_CASE("Tune: large-scale noise columns do not end the path before a small-scale signal column is active") {
    NoisyProblem problem(90, 30);
    problem.y = 3 * problem.x.col(0) + 0.1 * problem.y;
    problem.x.col(0) *= 1e-6;
    const auto tuned = tune(problem.make_regression_dataset());
    CHECK(tuned.path[tuned.chosen].score < 0.1 * tuned.path.front().score);
}

TEST_CASE("Tune: an L1 path starts where the first weight becomes nonzero") {
    const auto data = NoisyProblem(200).make_binary_dataset();
    for (const Loss loss : {Loss::logistic, Loss::squared_hinge}) {
        const auto tuned = tune(data, {.loss = loss}, {.penalty = PathPenalty::l1, .points = 10});
        const auto count_nonzero_weights = [&](double l1) {
            return train(data, {.loss = loss, .l1 = l1, .tol = 1e-8}).model.largest_weights(20).size();
        };
        CHECK(count_nonzero_weights(tuned.path.front().l1 * 1.02) == 0);
        CHECK(count_nonzero_weights(tuned.path.front().l1 * 0.95) > 0);
        CHECK(tuned.path.back().nonzeros > tuned.path[tuned.chosen].nonzeros);
        CHECK(tuned.fit.summary.l2 == 0);
    }
}

TEST_CASE("Tune: the other penalty stays fixed, and the elastic net preserves l1_ratio") {
    const auto data = NoisyProblem().make_binary_dataset();
    CHECK(tune(data, {.l2 = 0.5}, {.penalty = PathPenalty::l1, .values = {0.01}}).fit.summary.l2 == 0.5);
    const auto elastic_net = tune(data, {}, {.penalty = PathPenalty::elastic_net, .l1_ratio = 0.25, .values = {0.5}});
    CHECK(elastic_net.fit.summary.l1 == 0.125);
    CHECK(elastic_net.fit.summary.l2 == 0.375);
}

TEST_CASE("Tune: AUC is maximized, and the one-standard-error rule selects a stronger penalty") {
    const auto data = NoisyProblem(200).make_binary_dataset();
    const auto by_auc = tune(data, {}, {.penalty = PathPenalty::l1, .points = 8, .metric = Metric::auc});
    for (const auto& point : by_auc.path) CHECK(point.score <= by_auc.path[by_auc.chosen].score);

    const auto best = tune(data);
    const auto one_se = tune(data, {}, {.choose = Choice::one_standard_error});
    const double threshold = best.path[best.chosen].score + best.path[best.chosen].standard_error;
    CHECK(one_se.chosen < best.chosen);
    CHECK(one_se.path[one_se.chosen].score <= threshold);
    CHECK(one_se.path[one_se.chosen - 1].score > threshold);
}

TEST_CASE("Tune: incompatible options are rejected") {
    const auto data = NoisyProblem().make_binary_dataset();
    CHECK_THROWS_AS(tune(data, {.l2 = 1}), UsageError);
    CHECK_THROWS_AS(tune(data, {.loss = Loss::perceptron}), UsageError);
    CHECK_THROWS_AS(tune(data, {}, {.l1_ratio = 0.5}), UsageError);
    CHECK_THROWS_AS(tune(data, {}, {.points = 5, .values = {1}}), UsageError);
    CHECK_THROWS_AS(tune(data, {}, {.metric = Metric::rmse}), UsageError);
    CHECK_THROWS_AS(tune(data, {}, {.folds = 1}), UsageError);
}

TEST_CASE("PathSearch: abandons the grid after the minimum, and bisects near it") {
    PathSearch search({1e6, 1e6, 1e-24}, 20);
    std::vector<double> tried;
    while (const auto strength = search.propose_strength()) {
        const auto position = search.record_trial({*strength, std::pow(std::log(*strength / 3), 2), 0.1});
        tried.insert(tried.begin() + static_cast<std::ptrdiff_t>(position), *strength);
    }
    CHECK(tried.size() == 20);
    CHECK(tried.back() > 1e-5);
    CHECK(tried[search.find_best()] == doctest::Approx(3).epsilon(0.15));
}

TEST_CASE("EarlyStopping: returns the epoch with the lowest validation loss") {
    const auto data = NoisyProblem(40, 30).make_regression_dataset();
    const auto valid = NoisyProblem(200, 30, 2).make_regression_dataset();
    const TrainOptions options{
        .solver = Solver::gd, .l2 = 0, .step = 0.05, .schedule = Schedule::constant, .history = true};
    const auto result = train_validated(data, valid, options, {.patience = 3});
    const auto& summary = result.fit.summary;
    const auto lowest =
        std::ranges::min_element(summary.history, [](auto& a, auto& b) { return a.valid_loss < b.valid_loss; });
    CHECK(summary.stop == Stop::early_stopping);
    CHECK(result.kept_epoch == lowest->epoch);
    CHECK(summary.epochs == lowest->epoch + 3);
    CHECK(evaluate(result.fit.model, valid).loss == result.valid_loss);
    CHECK(summary.objective == doctest::Approx(evaluate(result.fit.model, data).loss.value()));

    const auto full_run = train_validated(data, valid, options);
    CHECK(full_run.kept_epoch == full_run.fit.summary.epochs);
    CHECK(full_run.valid_loss > result.valid_loss);
}

}  // namespace
}  // namespace stampede
