#include "train/target_builder.hpp"

#include <numeric>

#include "data/support.hpp"

namespace stampede::testing {
namespace {

using Doubles = std::vector<double>;
using Names = std::vector<std::string>;

template <class Label>
Targets build_targets(const std::vector<Label>& labels, const TrainOptions& options = {}, const Doubles& weights = {}) {
    const Doubles ones(labels.size(), 1);
    const Dataset data(DenseMatrix{labels.size(), 1, ones}, labels);
    return make_targets((weights.empty() ? data : data.with_weights(weights)).samples(), options, ThreadPool(2));
}

Doubles to_vector(const Buffer<double>& values) {
    return {values.begin(), values.end()};
}

Doubles make_sequence(double first, std::size_t count) {
    Doubles labels(count);
    for (double& label : labels) label = first++;
    return labels;
}

TEST_CASE("Targets: the loss is inferred from the labels") {
    CHECK(build_targets(Doubles{0.5, 7.25, 0.5}).classes == Names{"0.5", "7.25"});
    CHECK(build_targets(Doubles{1, 2, 2.5}).loss == Loss::squared);
    Doubles two_rows_per_class = make_sequence(0, 100);
    two_rows_per_class.append_range(make_sequence(0, 100));
    CHECK(build_targets(two_rows_per_class).classes.size() == 100);
    CHECK(build_targets(make_sequence(1, 3)).loss == Loss::logistic);
    Doubles with_gap = make_sequence(0, 101);
    with_gap.back() = 300;
    CHECK(build_targets(with_gap).loss == Loss::squared);
    for (const auto& ambiguous : {make_sequence(3, 7), make_sequence(0, 501), Doubles{0, 4, 1000}}) {
        check_throws([&] { build_targets(ambiguous); }, {"`loss=logistic`", "`loss=squared`"});
    }
    CHECK(build_targets(Doubles{1000, 0, 4}, {.loss = Loss::logistic}).classes == Names{"0", "4", "1000"});
}

TEST_CASE("Targets: numeric classes sort by value and text classes lexicographically") {
    CHECK(to_vector(build_targets(Doubles{10, 9, 10}).values) == Doubles{1, -1, 1});
    CHECK(to_vector(build_targets(Doubles{-0.0, 1, 0}).values) == Doubles{-1, 1, -1});
    CHECK(to_vector(build_targets(Names{"yes", "no"}).values) == Doubles{1, -1});
    CHECK(to_vector(build_targets(Names{"c", "a", "b", "a"}).values) == Doubles{2, 0, 1, 0});
    const Targets flipped = build_targets(Doubles{-1, 1}, {.positive = "-1.0"});
    CHECK(flipped.classes == Names{"1", "-1"});
    CHECK(to_vector(flipped.values) == Doubles{1, -1});
}

TEST_CASE("Targets: a class that occurs only in the last row is found") {
    Doubles labels(100'000, 1);
    labels[5] = 0;
    labels.back() = 2;
    CHECK(build_targets(labels).classes == Names{"0", "1", "2"});
}

TEST_CASE("Targets: zero-weight rows are ignored, and class weights multiply row weights") {
    CHECK(build_targets(Doubles{0, 1, 7.5}, {}, {1, 1, 0}).classes == Names{"0", "1"});
    const Targets balanced = build_targets(Doubles{0, 0, 1}, {.balance_classes = true}, {1, 5, 2});
    CHECK(balanced.weights[0] + balanced.weights[1] == doctest::Approx(4));
    CHECK(balanced.weights[2] == doctest::Approx(4));
    const Targets named = build_targets(Names{"a", "b", "c"}, {.class_weight = {{"b", 3}}}, {1, 2, 1});
    CHECK(to_vector(named.weights) == Doubles{1, 6, 1});
    CHECK(named.total_weight == 8);
}

TEST_CASE("Targets: labels that are invalid for the options are rejected") {
    check_throws([] { build_targets(Doubles{1, 1}); }, {"every row has the label '1'"});
    check_throws([] { build_targets(Doubles{0, 1}, {}, {0, 0}); }, {"weight of zero"});
    check_throws([] { build_targets(Names{"a", "b"}, {.loss = Loss::squared}); }, {"text", "'a'"});
    check_throws([] { build_targets(Doubles{2, -1}, {.loss = Loss::poisson}); }, {"row 2", "-1"});
    check_throws([] { build_targets(make_sequence(0.5, 200), {.loss = Loss::hinge}); }, {"continuous"});
    check_throws<UsageError>([] { build_targets(Names{"a", "b"}, {.positive = "c"}); }, {"`positive`", "'a', 'b'"});
    check_throws<UsageError>([] { build_targets(Doubles{0, 1, 2}, {.positive = "1"}); }, {"two classes"});
    check_throws<UsageError>([] { build_targets(Doubles{0, 1}, {.class_weight = {{"1", 0}}}); }, {"at least two"});
    check_throws<UsageError>([] { build_targets(Doubles{0.5, 1, 2}, {.balance_classes = true}); }, {"`class_weight`"});
}

}  // namespace
}  // namespace stampede::testing
