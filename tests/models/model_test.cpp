#include <cmath>
#include <numbers>
#include <numeric>

#include "data/support.hpp"
#include "models/assemble.hpp"
#include "models/linear/linear_model.hpp"
#include "stampede/eigen.hpp"
#include "stampede/error.hpp"
#include "stampede/metrics.hpp"

namespace stampede::testing {
namespace {

using Doubles = std::vector<double>;
using Names = std::vector<std::string>;
using doctest::Approx;

/// One row in which each of these features is nonzero.
Dataset make_row_with_features(const std::vector<std::int64_t>& indices) {
    const Doubles ones(indices.size(), 1);
    const std::vector<std::int64_t> starts{0, static_cast<std::int64_t>(indices.size())};
    return {SparseMatrix{std::size_t{1} << 40U, starts, indices, ones}, Doubles{0}};
}

Model make_model(const std::vector<std::int64_t>& indices, const Names& classes, const Doubles& values,
                 Loss loss = Loss::logistic) {
    return assemble_model({.type = &kLinearModel,
                           .settings = {.loss = loss},
                           .classes = classes,
                           .features = make_row_with_features(indices).samples().features,
                           .coefficients = {values.size() / (indices.size() + 1), Buffer<double>::copy_from(values)}});
}

TEST_CASE("Model: a tall sparse matrix is scored and validated") {
    const Model model = make_model({0, 2}, {"a", "b"}, {1, 10, 0.5});
    std::vector<std::int64_t> starts(101);
    std::ranges::iota(starts, 0);
    std::vector<std::int64_t> indices(100, 2);
    Doubles values(100, 3);
    Doubles scores(100);
    indices[1] = 1;
    const SparseMatrix rows{3, starts, indices, values};
    model.score(rows, scores);
    CHECK(scores[0] == 30.5);
    CHECK(scores[1] == 0.5);
    values[1] = NAN;
    CHECK_THROWS_AS(model.score(rows, scores), DataError);
    values[1] = 1;
    indices[1] = -1;
    CHECK_THROWS_AS(model.score(rows, scores), DataError);
}

TEST_CASE("Model: every scoring function returns the intercept plus weight times value") {
    const Model model = make_model({0, 2}, {"a", "b", "c"}, {1, 2, 3, 10, 20, 30, 0.5, 0, -0.5});
    const Doubles expected{21.5, 42, 62.5, -9.5, -20, -30.5};
    Eigen::MatrixXd dense(2, 3);
    dense << 1, 7, 2, 0, 0, -1;
    const Eigen::SparseMatrix<float, Eigen::RowMajor> sparse = dense.cast<float>().sparseView();
    for (const Matrix& matrix : {Matrix(view_of(dense)), Matrix(view_of(sparse))}) {
        const ScoreMatrix scores = scores_of(model, matrix);
        CHECK(Doubles(scores.data(), scores.data() + 6) == expected);
        Doubles packed(6);
        model.score(Dataset(matrix, Doubles{0, 1}), packed);
        CHECK(packed == expected);
    }
    Doubles scores(3);
    model.score_dense(Doubles{1, 7, 2}, scores);
    CHECK(scores == Doubles{21.5, 42, 62.5});
    model.score_sparse(std::vector<std::int64_t>{9'000'000'000, 2}, Doubles{4, -1}, scores);
    CHECK(scores == Doubles{-9.5, -20, -30.5});
    check_throws([&] { model.score_dense(Doubles{1, std::nan(""), 2}, scores); }, {"column 1"});
    check_throws([&] { model.score_sparse(std::vector<int>{-1}, Doubles{1}, scores); }, {"column -1"});
}

TEST_CASE_TEMPLATE("Model: dense scores match Eigen's product for every remainder of rows and columns", Value, float,
                   double) {
    for (const auto& [rows, columns] : {std::pair{1, 1}, {1, 9}, {3, 4}, {6, 7}, {1401, 10}}) {
        using ByColumn = Eigen::Matrix<Value, Eigen::Dynamic, Eigen::Dynamic>;
        const ByColumn by_column = ByColumn::Random(rows, columns);
        const Eigen::Matrix<Value, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_row = by_column;
        Eigen::MatrixXd weights = Eigen::MatrixXd::Random(3, columns + 1);
        weights.col(columns).array() -= weights.col(columns).mean();
        std::vector<std::int64_t> indices(columns);
        std::ranges::iota(indices, 0);
        const Model model = make_model(indices, {"a", "b", "c"}, {weights.data(), weights.data() + weights.size()});
        const Eigen::MatrixXd products = by_column.template cast<double>() * weights.leftCols(columns).transpose();
        const Eigen::MatrixXd expected = products.rowwise() + weights.col(columns).transpose();
        CHECK(scores_of(model, view_of(by_column)).isApprox(expected));
        CHECK(scores_of(model, view_of(by_row)).isApprox(expected));
    }
}

TEST_CASE("Model: features are found by index and by name, and ranked by magnitude") {
    const Model model = make_model({3, 8, 4'294'967'297}, {}, {1, 0, -5, 9}, Loss::squared);
    CHECK(model.weights()[model.find_feature(4'294'967'297).value()] == -5);
    CHECK(model.feature_index(model.find_feature("3").value()) == 3);
    CHECK_FALSE(model.find_feature(1));
    const auto largest = model.largest_weights(5);
    REQUIRE(largest.size() == 2);
    CHECK(largest[0].feature == "4294967297");
    CHECK(model.largest_weights(1).at(0).weight == -5);
}

TEST_CASE("Model: probabilities are accurate for extreme scores") {
    Doubles three(3);
    make_model({0}, {"a", "b", "c"}, Doubles(6)).probabilities_of(Doubles{-800, -801, -802}, three);
    CHECK(three[0] == Approx(0.665241));
    CHECK(three[1] == Approx(0.244728));
    CHECK(three[2] == Approx(0.090031));
    Doubles two(2);
    make_model({0}, {"a", "b"}, Doubles(2)).probabilities_of(Doubles{50}, two);
    CHECK(std::log(two[0]) == Approx(-50));
    check_throws<UsageError>(
        [&] { make_model({0}, {"a", "b"}, Doubles(2), Loss::hinge).probabilities_of(Doubles{1}, two); },
        {"`loss=logistic`"});
}

TEST_CASE("LinearModel: a warm start transfers weights to other features and classes") {
    const Model model = make_model({1, 5}, {"no", "yes"}, {2, 4, 6});
    const auto transfer = [&](const Names& classes) {
        const Coefficients result =
            transfer_linear_coefficients(model.data(), *make_row_with_features({5, 9}).samples().features, classes);
        return Doubles(result.values.begin(), result.values.end());
    };
    CHECK(transfer({"no", "yes"}) == Doubles{4, 0, 6});
    CHECK(transfer({"yes", "no"}) == Doubles{-4, 0, -6});
    CHECK(transfer({"maybe", "no", "yes"}) == Doubles{0, -2, 2, 0, 0, 0, 0, -3, 3});
    check_throws([&] { transfer({}); }, {"`loss`"});
}

TEST_CASE("Metrics: binary metrics use row weights, and group tied scores") {
    const Doubles scores{2, 1, 1, -1, -1, 5};
    const Doubles targets{1, 0, 1, 1, 0, 0};
    const Doubles weights{1, 2, 3, 1, 4, 0};
    const Metrics metrics = measure(make_model({0}, {"no", "yes"}, Doubles(2)), scores, targets, weights);
    double loss = 0;
    for (std::size_t row = 0; row < scores.size(); ++row)
        loss += weights[row] * std::log1p(std::exp((1 - 2 * targets[row]) * scores[row]));
    CHECK(metrics.rows == 6);
    CHECK(*metrics.loss == Approx(loss / 11));
    CHECK(*metrics.accuracy == Approx(8.0 / 11));
    CHECK(*metrics.auc == Approx((1 * 6 + 3 * (4 + 1) + 1 * 2) / 30.0));
    CHECK(*metrics.average_precision == Approx(0.2 * 1 + 0.6 * 4 / 6 + 0.2 * 5 / 11));
    CHECK(metrics.confusion == std::vector<Doubles>{{4, 2}, {1, 4}});
    CHECK(metrics.classes[1].precision == Approx(4.0 / 6));
    CHECK(metrics.classes[1].recall == Approx(0.8));
    CHECK(metrics.classes[1].f1 == Approx(8.0 / 11));
    REQUIRE(metrics.roc.size() == 4);
    CHECK(metrics.roc[2].false_positive_rate == Approx(2.0 / 6));
    REQUIRE(metrics.calibration.size() == 3);
    CHECK(metrics.calibration[1].predicted == Approx(1 / (1 + std::exp(-1))));
    CHECK(metrics.calibration[1].observed == Approx(0.6));
}

TEST_CASE("Metrics: multiclass and regression metrics match their definitions") {
    const Metrics classes = measure(make_model({0}, {"a", "b", "c"}, Doubles(6)),
                                    Doubles{0, 0, std::numbers::ln2, std::log(6), 0, 0}, Doubles{2, 1});
    CHECK(*classes.loss == Approx((std::log(2) + std::log(8)) / 2));
    CHECK(*classes.accuracy == 0.5);
    CHECK(classes.confusion[1][0] == 1);
    CHECK_FALSE(classes.auc);

    constexpr double kLargeMean = 1e9;
    const Metrics regression =
        measure(make_model({0}, {}, Doubles(2), Loss::squared), Doubles{kLargeMean + 1, kLargeMean + 2, kLargeMean + 5},
                Doubles{kLargeMean, kLargeMean + 2, kLargeMean + 4}, Doubles{1, 2, 1});
    CHECK(*regression.loss == Approx(0.25));
    CHECK(*regression.rmse == Approx(std::sqrt(0.5)));
    CHECK(*regression.mae == Approx(0.5));
    CHECK(*regression.r2 == Approx(0.75));
}

}  // namespace
}  // namespace stampede::testing
