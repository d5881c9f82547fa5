#include "stampede/online.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "stampede/error.hpp"
#include "stampede/metrics.hpp"
#include "stampede/train.hpp"

namespace stampede {
namespace {

using doctest::Approx;
using doctest::Contains;

constexpr std::size_t kWidth = 11;

/// Dense rows whose labels follow a fixed linear rule, with noise.
struct Stream {
    std::vector<double> values;
    std::vector<double> labels;

    Stream(std::size_t rows, Loss loss, unsigned seed, bool three_classes = false) {
        std::mt19937 random(seed);
        std::normal_distribution<double> normal;
        for (std::size_t row = 0; row < rows; ++row) {
            double score = 0.5;
            for (std::size_t j = 0; j < kWidth; ++j)
                score += values.emplace_back(normal(random)) * (static_cast<double>(j % 3) - 1) * 0.4;
            const double noisy = score + 0.5 * normal(random);
            if (loss == Loss::poisson) {
                labels.push_back(std::poisson_distribution<>(std::exp(score))(random));
            } else if (loss < Loss::squared) {
                labels.push_back((noisy > 0 ? 1 : 0) + (three_classes && noisy > 1 ? 1 : 0));
            } else {
                labels.push_back(noisy);
            }
        }
    }

    [[nodiscard]] Dataset make_batch(std::size_t first, std::size_t count) const {
        return {DenseMatrix{count, kWidth, std::span(values).subspan(first * kWidth, count * kWidth)},
                std::span(labels).subspan(first, count), 1};
    }
    [[nodiscard]] Dataset make_dataset() const { return make_batch(0, labels.size()); }
};

Model train_online(const Dataset& data, const TrainOptions& options, const OnlineOptions& online = {}) {
    OnlineLearner learner(options, online);
    learner.update(data);
    return learner.model();
}

double compute_loss(const Model& model, const Dataset& data) {
    return evaluate(model, data).loss.value_or(NAN);
}

double get_weight(const Model& model, std::uint64_t index) {
    return model.weights()[model.find_feature(index).value_or(0)];
}

Dataset make_single_row(std::int64_t index, double value, double label) {
    const std::vector<std::int64_t> starts{0, 1};
    const std::vector<std::int64_t> indices{index};
    const std::vector<double> values{value};
    const std::vector<double> labels{label};
    return {SparseMatrix{std::size_t{1} << 40U, std::span(starts), std::span(indices), std::span(values)},
            std::span(labels), 1};
}

TEST_CASE("Online: one pass approaches the optimum of each loss") {
    using enum Loss;
    for (const Loss loss : {logistic, hinge, squared_hinge, squared, huber, quantile, poisson}) {
        CAPTURE(name_of(loss));
        const Dataset data = Stream(20'000, loss, 1).make_dataset();
        const Dataset test = Stream(5000, loss, 2).make_dataset();
        CHECK(compute_loss(train_online(data, {.loss = loss}), test) <
              1.05 * compute_loss(train(data, {.loss = loss}).model, test));
    }
    const Dataset data = Stream(5000, perceptron, 1).make_dataset();
    CHECK(evaluate(train_online(data, {.loss = perceptron}), data).accuracy > 0.75);
}

TEST_CASE("Online: learns several classes") {
    const Dataset data = Stream(20'000, Loss::logistic, 1, true).make_dataset();
    for (const Loss loss : {Loss::logistic, Loss::hinge}) {
        const Model model = train_online(data, {.loss = loss}, {.classes = {"2", "0", "1"}});
        CHECK(model.classes() == std::vector<std::string>{"0", "1", "2"});
        CHECK(compute_loss(model, data) < 1.05 * compute_loss(train(data, {.loss = loss}).model, data));
    }
}

TEST_CASE("Online: is invariant to the units of columns, labels and row weights") {
    const Stream original(2000, Loss::squared, 1);
    Stream scaled = original;
    const auto get_scale = [](std::size_t column) { return std::pow(10.0, 4 * static_cast<double>(column) - 20); };
    for (std::size_t index = 0; index < scaled.values.size(); ++index)
        scaled.values[index] *= get_scale(index % kWidth);
    for (double& label : scaled.labels) label *= 1e6;
    const Model expected = train_online(original.make_dataset(), {.loss = Loss::squared});
    const Model model =
        train_online(scaled.make_dataset().with_weights(std::vector(2000, 50.0)), {.loss = Loss::squared});
    for (std::size_t j = 0; j < kWidth; ++j)
        CHECK(get_weight(model, j) * get_scale(j) / 1e6 == Approx(get_weight(expected, j)).epsilon(1e-4));
}

TEST_CASE("Online: is invariant to a shift of the regression target") {
    const Stream original(2000, Loss::squared, 1);
    Stream shifted = original;
    for (double& label : shifted.labels) label += 1000;
    OnlineLearner learner({.loss = Loss::squared});
    learner.update(shifted.make_batch(0, 1));
    CHECK(learner.progress().loss == Approx(shifted.labels[0] * shifted.labels[0] / 2));
    learner.update(shifted.make_batch(1, 1999));
    const Model expected = train_online(original.make_dataset(), {.loss = Loss::squared});
    CHECK(compute_loss(learner.model(), shifted.make_dataset()) ==
          Approx(compute_loss(expected, original.make_dataset())).epsilon(1e-3));
}

TEST_CASE("Online: is invariant to a large shift of the columns") {
    for (const Loss loss : {Loss::squared, Loss::logistic, Loss::poisson}) {
        CAPTURE(name_of(loss));
        const Stream original(3000, loss, 1);
        Stream shifted = original;
        for (std::size_t index = 0; index < shifted.values.size(); ++index)
            shifted.values[index] += index % kWidth == 0 ? 1.7e9 : 2000;
        const double expected =
            compute_loss(train_online(original.make_dataset(), {.loss = loss}), original.make_dataset());
        const Model model = train_online(shifted.make_dataset(), {.loss = loss});
        CHECK(compute_loss(model, shifted.make_dataset()) < 1.02 * expected);
    }
}

TEST_CASE("Online: learns a linear function of a year, also from an earlier model") {
    std::vector<double> years;
    std::vector<double> labels;
    for (int row = 0; row < 500; ++row) labels.push_back((years.emplace_back(2000 + row * 11 % 24) - 2000) / 2);
    const Dataset data(DenseMatrix{years.size(), 1, std::span(years)}, std::span(labels), 1);
    const Model model = train_online(data, {.loss = Loss::squared});
    CHECK(evaluate(model, data).r2 > 0.99);
    CHECK(evaluate(train_online(data, {}, {.start = model}), data).r2 > 0.99);
}

TEST_CASE("Online: a nearly constant column that later becomes sparse does not disturb the model") {
    Stream stream(3000, Loss::logistic, 1);
    const double expected =
        compute_loss(train_online(stream.make_dataset(), {.loss = Loss::logistic}), stream.make_dataset());
    for (std::size_t row = 0; row < 3000; ++row) {
        double& value = stream.values[row * kWidth + 1];
        value = row > 100 && row % 3 == 0 ? 0 : 50 + value / 100;
    }
    const Dataset data = stream.make_dataset();
    CHECK(compute_loss(train_online(data, {.loss = Loss::logistic}), data) < 1.03 * expected);
}

TEST_CASE("Online: reports labels that arrive sorted") {
    for (const Loss loss : {Loss::logistic, Loss::squared}) {
        for (const bool is_sorted : {false, true}) {
            Stream stream(200, loss, 1);
            if (is_sorted) std::ranges::sort(stream.labels);
            OnlineLearner learner({.loss = loss});
            learner.update(stream.make_dataset());
            CHECK(learner.progress().has_sorted_labels == is_sorted);
        }
    }
}

TEST_CASE("Online: batch boundaries and concurrent reads do not change the model") {
    const Stream stream(3000, Loss::logistic, 1);
    const TrainOptions options{.loss = Loss::logistic, .l2 = 1e-3};
    OnlineLearner learner(options);
    std::atomic<bool> is_done = false;
    auto reader = std::async(std::launch::async, [&] {
        while (!is_done && learner.model().features() <= kWidth) {
        }
    });
    for (std::size_t first = 0; first < 3000; first += 100) learner.update(stream.make_batch(first, 100));
    is_done = true;
    reader.get();
    CHECK(learner.model().to_bytes() == train_online(stream.make_dataset(), options).to_bytes());
    CHECK(learner.progress().rows == 3000);
    CHECK(learner.progress().nonzeros == 3000 * kWidth);
}

TEST_CASE("Online: the progressive loss scores each row before its update") {
    OnlineLearner learner({.loss = Loss::logistic});
    CHECK_FALSE(learner.progress().loss);
    learner.update(make_single_row(3, 2, 1));
    CHECK(learner.progress().loss == Approx(std::log(2)));
    const Dataset next = make_single_row(3, 1, -1);
    const double expected = std::log1p(std::exp(get_weight(learner.model(), 3) + learner.model().intercepts()[0]));
    learner.update(next.with_weights(std::vector{3.0}));
    CHECK(learner.progress().loss == Approx((std::log(2) + 3 * expected) / 4));
    CHECK(learner.model().classes() == std::vector<std::string>{"-1", "1"});
}

TEST_CASE("Online: accepts new features with any index") {
    constexpr std::int64_t kLargeIndex = std::int64_t{1} << 39U;
    OnlineLearner learner({.loss = Loss::logistic, .intercept = false});
    learner.update(make_single_row(7, 1, 1));
    const Model before = learner.model();
    learner.update(make_single_row(kLargeIndex, 1, 0));
    const Model after = Model::from_bytes(learner.model().to_bytes());
    CHECK(before.features() == 1);
    CHECK(after.features() == 2);
    CHECK(get_weight(after, 7) == get_weight(before, 7));
    CHECK(get_weight(after, kLargeIndex) == -get_weight(before, 7));
    CHECK(after.intercepts()[0] == 0);
}

TEST_CASE("Online: penalties lead to the penalized optimum") {
    const Dataset data = Stream(40'000, Loss::logistic, 1).make_dataset();
    for (const TrainOptions& options :
         {TrainOptions{.loss = Loss::logistic, .l2 = 0.1}, TrainOptions{.loss = Loss::logistic, .l1 = 0.04}}) {
        const Model model = train_online(data, options);
        const Model expected = train(data, options).model;
        for (std::size_t j = 0; j < kWidth; ++j) CHECK(std::abs(get_weight(model, j) - get_weight(expected, j)) < 0.08);
    }
}

TEST_CASE("Online: resumes from an earlier model") {
    const Dataset data = Stream(2000, Loss::logistic, 1).make_dataset();
    const Model earlier = train(data, {.positive = "0"}).model;
    OnlineLearner learner({}, {.start = earlier});
    CHECK(learner.model().classes() == earlier.classes());
    CHECK(compute_loss(learner.model(), data) == Approx(compute_loss(earlier, data)));
    learner.update(Stream(2000, Loss::logistic, 2).make_dataset());
    CHECK(compute_loss(learner.model(), data) < 1.05 * compute_loss(earlier, data));
    CHECK(train_online(data, {}, {.classes = {"0", "1", "2"}, .start = earlier}).outputs() == 3);
}

TEST_CASE("Online: a class weight equals a row weight") {
    const Stream stream(500, Loss::logistic, 1);
    std::vector<double> weights(500);
    std::ranges::transform(stream.labels, weights.begin(), [](double label) { return label == 0 ? 4 : 1; });
    const Model model =
        train_online(stream.make_dataset(), {.loss = Loss::logistic, .class_weight = {{"0", 4}}}, {{"1", "0"}});
    CHECK(model.to_bytes() ==
          train_online(stream.make_dataset().with_weights(weights), {.loss = Loss::logistic}).to_bytes());
    CHECK(model.intercepts()[0] < train_online(stream.make_dataset(), {.loss = Loss::logistic}).intercepts()[0] - 0.5);
}

TEST_CASE("Online: a batch with an invalid label changes nothing") {
    OnlineLearner learner({.loss = Loss::logistic});
    learner.update(make_single_row(1, 1, 0));
    const std::string before = learner.model().to_bytes();
    CHECK_THROWS_WITH_AS(learner.update(Stream(50, Loss::logistic, 1, true).make_dataset()), Contains("`classes`"),
                         DataError);
    CHECK_THROWS_WITH_AS(learner.update(make_single_row(2, 1, -1)), Contains("row 2"), DataError);
    CHECK(learner.model().to_bytes() == before);
    CHECK_THROWS_WITH_AS(train_online(make_single_row(1, 1, -2), {.loss = Loss::poisson}), Contains("row 1"),
                         DataError);
}

TEST_CASE("Online: rejects options that need more than one pass") {
    const auto make_learner = [](const TrainOptions& options, const OnlineOptions& online = {}) {
        return OnlineLearner(options, online);
    };
    CHECK_THROWS_WITH_AS(make_learner({}), Contains("`loss="), UsageError);
    CHECK_THROWS_WITH_AS(make_learner({.solver = Solver::sdca, .loss = Loss::hinge}), Contains("`solver"), UsageError);
    CHECK_THROWS_WITH_AS(make_learner({.loss = Loss::hinge, .max_epochs = 5}), Contains("`max_epochs`"), UsageError);
    CHECK_THROWS_WITH_AS(make_learner({.loss = Loss::hinge, .quantile = 0.1}), Contains("`quantile`"), UsageError);
    CHECK_THROWS_WITH_AS(make_learner({.loss = Loss::squared}, {{"a", "b"}}), Contains("regression loss"), UsageError);
    CHECK_THROWS_WITH_AS(make_learner({.loss = Loss::hinge}, {{"1", "1.0"}}), Contains("distinct"), UsageError);
}

}  // namespace
}  // namespace stampede
