#include "train/folds.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include <doctest/doctest.h>

#include "stampede/error.hpp"
#include "train/target_builder.hpp"

namespace stampede {
namespace {

using Column = std::vector<double>;

constexpr Loss kClassificationLoss = Loss::logistic;

Dataset make_dataset(const Column& labels) {
    Column values(labels.size());
    std::ranges::iota(values, 1);
    return {DenseMatrix{labels.size(), 1, values}, labels};
}

Folds make_folds(const Dataset& data, std::size_t count, Split split, std::uint64_t seed = 0) {
    return {data, make_targets(data.samples(), {.loss = kClassificationLoss}, ThreadPool(1)), count, split, seed};
}

Column get_weights(const Dataset& data) {
    return {data.samples().weights.begin(), data.samples().weights.end()};
}

double sum_weights(const Dataset& data, std::ptrdiff_t begin, std::ptrdiff_t end) {
    const auto weights = get_weights(data);
    return std::accumulate(weights.begin() + begin, weights.begin() + end, 0.0);
}

/// Sorted by label: 90 rows of class 0, 10 of class 1 and one of class 2.
Dataset make_imbalanced_dataset() {
    Column labels(101);
    std::fill(labels.begin() + 90, labels.end(), 1);
    labels.back() = 2;
    return make_dataset(labels);
}

TEST_CASE("Folds: shuffled folds hold out each row once, each class in proportion, and never a class's only row") {
    const auto folds = make_folds(make_imbalanced_dataset(), 5, Split::shuffled);
    Column hold_out_counts(101);
    for (std::size_t fold = 0; fold < 5; ++fold) {
        const auto split = folds[fold];
        CHECK(sum_weights(split.valid, 0, 90) == 18);
        CHECK(sum_weights(split.valid, 90, 100) == 2);
        const auto trained = get_weights(split.train);
        const auto held = get_weights(split.valid);
        CHECK(std::ranges::equal(held, trained, [](double a, double b) { return a + b == 1; }));
        std::ranges::transform(held, hold_out_counts, hold_out_counts.begin(), std::plus());
    }
    CHECK(std::ranges::count(hold_out_counts, 1) == 100);
    CHECK(hold_out_counts.back() == 0);
}

TEST_CASE("Folds: the seed determines the assignment") {
    const auto held = [](std::uint64_t seed) {
        return get_weights(make_folds(make_imbalanced_dataset(), 5, Split::shuffled, seed)[0].valid);
    };
    CHECK(held(1) == held(1));
    CHECK(held(1) != held(2));
}

TEST_CASE("Folds: block and ordered folds are contiguous, and preserve row weights") {
    const auto data = make_dataset({0, 1, 0, 1, 0, 1, 0}).with_weights(Column{1, 2, 0, 4, 5, 6, 7});
    CHECK(get_weights(make_folds(data, 3, Split::blocks)[1].train) == Column{1, 2, 0, 0, 0, 6, 7});
    CHECK(get_weights(make_folds(data, 3, Split::blocks)[1].valid) == Column{0, 0, 0, 4, 5, 0, 0});
    CHECK(get_weights(make_folds(data, 2, Split::ordered)[0].train) == Column{1, 2, 0, 0, 0, 0, 0});
    CHECK(get_weights(make_folds(data, 2, Split::ordered)[0].valid) == Column{0, 0, 0, 4, 5, 0, 0});
    CHECK(get_weights(make_folds(data, 2, Split::ordered)[1].train) == Column{1, 2, 0, 4, 5, 0, 0});
}

TEST_CASE("HoldOut: a fraction is stratified, or is the last rows if ordered") {
    const auto valid = hold_out(make_imbalanced_dataset(), 0.2, {.loss = kClassificationLoss}).valid;
    CHECK(sum_weights(valid, 0, 90) == 18);
    CHECK(sum_weights(valid, 90, 101) == 2);
    CHECK(sum_weights(hold_out(make_imbalanced_dataset(), 0.99, {.loss = kClassificationLoss}).train, 90, 100) == 1);
    CHECK(get_weights(hold_out(make_dataset({0, 1, 0, 1, 0}), 0.4, {}, Split::ordered).valid) == Column{0, 0, 0, 1, 1});
}

TEST_CASE("Folds: a split without training or validation rows is rejected") {
    CHECK_THROWS_AS(make_folds(make_dataset({0, 1, 0, 1}), 5, Split::shuffled), DataError);
    CHECK_THROWS_AS(make_folds(make_imbalanced_dataset(), 5, Split::blocks), DataError);
    CHECK_THROWS_AS(hold_out(make_dataset({0, 1, 0, 1}), 0.01), DataError);
    CHECK_THROWS_AS(hold_out(make_imbalanced_dataset(), 1), UsageError);
}

}  // namespace
}  // namespace stampede
