// Fits of generalized linear models with offsets, against a reference that shares no code with the library.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include <doctest/doctest.h>

#include "stampede/error.hpp"
#include "stampede/metrics.hpp"
#include "stampede/online.hpp"
#include "stampede/train.hpp"

namespace stampede {
namespace {

using doctest::Approx;
using doctest::Contains;
using Doubles = std::vector<double>;

constexpr std::size_t kColumnCount = 12;
/// The weights, followed by the intercept.
using Parameters = std::array<double, kColumnCount + 1>;

struct Family {
    Loss loss;
    double power = 0;  ///< Of the variance function, under the log link.
    double mean = 1;

    /// From the textbook definitions; half the unit deviance under the log link.
    [[nodiscard]] double compute_loss(double y, double score) const {
        const double mu = std::exp(score);
        if (loss == Loss::logistic) return std::log1p(mu) - y * score;
        if (loss == Loss::hinge) return std::max(0.0, 1 - (2 * y - 1) * score);
        if (loss == Loss::squared) return (y - score) * (y - score) / 2;
        if (loss == Loss::poisson) return (y > 0 ? y * std::log(y / mu) : 0) - y + mu;
        if (loss == Loss::gamma) return std::log(mu / y) + y / mu - 1;
        return std::pow(y, 2 - power) / (1 - power) / (2 - power) - y * std::pow(mu, 1 - power) / (1 - power) +
               std::pow(mu, 2 - power) / (2 - power);
    }

    [[nodiscard]] double draw_label(double score, std::mt19937_64& random) const {
        if (loss == Loss::squared) return std::normal_distribution(score, 1.0)(random);
        if (power == 0) return std::bernoulli_distribution(1 / (1 + std::exp(-score)))(random) ? 1 : 0;
        if (loss == Loss::gamma) return std::gamma_distribution(1.0, mean * std::exp(score))(random);
        const int claim_count = std::poisson_distribution(std::exp(score) / 2)(random);
        if (loss == Loss::poisson || claim_count == 0) return claim_count;
        return std::gamma_distribution(1.0 * claim_count, 2 * mean)(random);
    }
};

constexpr std::array kFamilies{Family{Loss::poisson, 1},        Family{Loss::gamma, 2, 1e4},
                               Family{Loss::tweedie, 1.3, 100}, Family{Loss::tweedie, 1.7, 1e4},
                               Family{Loss::logistic},          Family{Loss::squared}};

/// Rows with two one-hot fields, a weight and an offset.
struct GlmProblem {
    static constexpr double kL2 = 1e-2;
    Family family;
    std::vector<std::array<std::size_t, 2>> columns;
    Doubles labels;
    Doubles weights;
    Doubles offsets;

    explicit GlmProblem(Family problem_family, std::size_t row_count = 600) : family(problem_family) {
        std::mt19937_64 random(1);
        for (std::size_t row = 0; row < row_count; ++row) {
            const auto [first, second] =
                columns.emplace_back(std::array<std::size_t, 2>{random() % 4, 4 + random() % 8});
            offsets.push_back(std::uniform_real_distribution(-2.0, 1.0)(random));
            weights.push_back(static_cast<double>(1 + random() % 2));
            labels.push_back(family.draw_label(std::sin(first) + std::cos(second) / 2 + offsets.back(), random));
        }
    }

    [[nodiscard]] Dataset make_dataset() const {
        Doubles values(labels.size() * kColumnCount);
        for (std::size_t row = 0; row < labels.size(); ++row) {
            for (const std::size_t column : columns[row]) values[row * kColumnCount + column] = 1;
        }
        return Dataset(DenseMatrix{labels.size(), kColumnCount, values}, labels)
            .with_offsets(offsets)
            .with_weights(weights);
    }

    [[nodiscard]] TrainOptions make_options(Solver solver, double tol) const {
        TrainOptions options{.solver = solver, .threads = 1, .loss = family.loss, .l2 = kL2, .tol = tol};
        if (family.loss == Loss::tweedie) options.tweedie_power = family.power;
        return options;
    }

    [[nodiscard]] double compute_mean_loss(const Parameters& w) const {
        double sum = 0;
        for (std::size_t row = 0; row < labels.size(); ++row)
            sum += weights[row] *
                   family.compute_loss(labels[row], w[columns[row][0]] + w[columns[row][1]] + w.back() + offsets[row]);
        return sum / std::reduce(weights.begin(), weights.end());
    }

    [[nodiscard]] double compute_objective(const Parameters& w) const {
        return compute_mean_loss(w) + kL2 / 2 * std::inner_product(w.begin(), w.end() - 1, w.begin(), 0.0);
    }

    /// Coordinate descent with finite-difference Newton steps. Moving the mean weight of a field into the intercept
    /// changes no score and lowers the penalty.
    [[nodiscard]] Parameters find_optimum() const {
        constexpr double kIncrement = 1e-4;
        Parameters w{};
        w.back() = std::log(family.mean);
        for (int sweep = 0; sweep < 15; ++sweep) {
            for (double& parameter : w) {
                const double start = parameter;
                const auto evaluate_at = [&](double value) {
                    parameter = value;
                    return compute_objective(w);
                };
                const double above = evaluate_at(start + kIncrement);
                const double below = evaluate_at(start - kIncrement);
                const double second_difference = above - 2 * evaluate_at(start) + below;
                parameter -= std::clamp(kIncrement * (above - below) / 2 / second_difference, -0.5, 0.5);
            }
            for (const auto field : {std::span(w).subspan(0, 4), std::span(w).subspan(4, 8)}) {
                const double mean = std::reduce(field.begin(), field.end()) / static_cast<double>(field.size());
                for (double& weight : field) weight -= mean;
                w.back() += mean;
            }
        }
        return w;
    }
};

Parameters get_parameters(const Model& model) {
    Parameters w{};
    for (std::size_t feature = 0; feature < model.features(); ++feature)
        w.at(model.feature_index(feature)) = model.weights()[feature];
    w.back() = model.intercepts()[0];
    return w;
}

TEST_CASE("Glm: the default solver finds the reference coefficients, and evaluate reports the deviance") {
    for (const Family& family : kFamilies) {
        INFO(name_of(family.loss), " ", family.power);
        const GlmProblem problem(family);
        const Parameters expected = problem.find_optimum();
        const Fit fit = train(problem.make_dataset(), problem.make_options(Solver::automatic, 1e-12));
        const Model model = Model::from_bytes(fit.model.to_bytes());
        const Parameters actual = get_parameters(model);
        for (std::size_t index = 0; index < actual.size(); ++index)
            CHECK(actual[index] == Approx(expected[index]).epsilon(1e-4));
        const Metrics metrics = evaluate(model, problem.make_dataset());
        CHECK(metrics.loss.value() == Approx(problem.compute_mean_loss(actual)).epsilon(1e-10));
        CHECK(metrics.deviance == (family.power > 0 ? std::optional(2 * metrics.loss.value()) : std::nullopt));
        if (family.power > 0) CHECK(model.quantity_of(2) == std::exp(2));
    }
}

TEST_CASE("Glm: every solver approaches the reference optimum, and its certificate is valid") {
    using enum Solver;
    for (const Family& family : kFamilies) {
        const GlmProblem problem(family);
        const double optimum = problem.compute_objective(problem.find_optimum());
        for (const Solver solver : {newton, lbfgs, sdca, saga, svrg, sag, gd, sgd, hogwild, minibatch}) {
            INFO(name_of(family.loss), " ", family.power, " ", name_of(solver));
            const auto [model, summary] = train(problem.make_dataset(), problem.make_options(solver, 1e-4));
            const double objective = problem.compute_objective(get_parameters(model));
            const bool reaches_tolerance = solver != sgd && solver != hogwild && solver != minibatch;
            CHECK(summary.objective == Approx(objective).epsilon(1e-9));
            CHECK(objective / optimum - 1 <= summary.gap.value() + 1e-9);
            CHECK(objective / optimum - 1 <= (reaches_tolerance ? 1e-4 : 2e-2));
            CHECK((summary.stop == Stop::converged || !reaches_tolerance));
        }
    }
}

TEST_CASE("Glm: the smoothed and the dual solver certify the same hinge optimum with offsets") {
    const GlmProblem problem({Loss::hinge});
    const Fit smoothed = train(problem.make_dataset(), problem.make_options(Solver::newton, 1e-6));
    const Fit dual = train(problem.make_dataset(), problem.make_options(Solver::sdca, 1e-6));
    CHECK(smoothed.summary.stop == Stop::converged);
    CHECK(dual.summary.stop == Stop::converged);
    CHECK(problem.compute_objective(get_parameters(smoothed.model)) == Approx(dual.summary.objective).epsilon(1e-6));
}

TEST_CASE("Glm: one online pass comes within 3% of the batch fit's loss") {
    for (const Family& family : kFamilies) {
        INFO(name_of(family.loss), " ", family.power);
        const GlmProblem problem(family, 20'000);
        TrainOptions options = problem.make_options(Solver::automatic, TrainOptions{}.tol);
        options.l2 = 0;
        OnlineLearner learner(options);
        learner.update(problem.make_dataset());
        const double batch_loss =
            problem.compute_mean_loss(get_parameters(train(problem.make_dataset(), options).model));
        CHECK(problem.compute_mean_loss(get_parameters(learner.model())) < 1.03 * batch_loss);
    }
}

TEST_CASE("Glm: a label outside the domain is rejected with its row, unless the row has weight 0") {
    const Doubles values{1, 2, 3, 4};
    const auto make_dataset = [&](double label) { return Dataset(DenseMatrix{4, 1, values}, Doubles{1, 2, label, 5}); };
    for (const Loss loss : {Loss::poisson, Loss::gamma, Loss::tweedie}) {
        const Dataset invalid = make_dataset(loss == Loss::gamma ? 0 : -0.5);
        const Model model = train(invalid.with_weights(Doubles{1, 1, 0, 1}), {.loss = loss}).model;
        CHECK_THROWS_WITH_AS(train(invalid, {.loss = loss}), Contains("row 3 has the label"), DataError);
        CHECK_THROWS_WITH_AS(evaluate(model, invalid), Contains("row 3 has the label"), DataError);
        CHECK_THROWS_WITH_AS(OnlineLearner({.loss = loss}).update(invalid), Contains("row 3 has the label"), DataError);
    }
    CHECK_THROWS_WITH_AS(train(make_dataset(1), {.loss = Loss::gamma, .tweedie_power = 1.2}), Contains("loss=tweedie"),
                         UsageError);
    CHECK_THROWS_AS(train(make_dataset(1), {.loss = Loss::tweedie, .tweedie_power = 2}), UsageError);
    CHECK_THROWS_WITH_AS(train(make_dataset(1).with_offsets(values), {.loss = Loss::logistic}), Contains("3 classes"),
                         UsageError);
}

TEST_CASE("Softmax: the intercepts are the centered logarithms of the class counts") {
    const Doubles labels{0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2};
    const Dataset data(DenseMatrix{labels.size(), 1, Doubles(labels.size(), 1)}, labels);
    const Model model = train(data, {.tol = 1e-12}).model;
    const double mean = std::log(1 * 2 * 8) / 3;
    CHECK(model.intercepts()[0] == Approx(-mean));
    CHECK(model.intercepts()[1] == Approx(std::log(2) - mean));
    CHECK(model.intercepts()[2] == Approx(std::log(8) - mean));

    OnlineLearner learner({.loss = Loss::logistic}, {.classes = {"0", "1", "2"}});
    learner.update(data);
    const Model online = learner.model();
    CHECK(std::abs(std::reduce(online.intercepts().begin(), online.intercepts().end())) < 1e-12);
}

}  // namespace
}  // namespace stampede
