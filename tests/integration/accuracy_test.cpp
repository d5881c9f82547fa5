// Problems that float32 features or plain normal equations get wrong. Each has an exactly known solution.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include "base/format.hpp"
#include "integration/distributed_fit.hpp"
#include "stampede/metrics.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

/// Labeled rows in double precision.
struct Table {
    std::size_t width = 0;
    std::vector<double> values{};
    std::vector<double> labels{};

    void add_row(double label, const std::vector<double>& row) {
        width = row.size();
        labels.push_back(label);
        values.insert(values.end(), row.begin(), row.end());
    }

    [[nodiscard]] DenseMatrix get_matrix() const { return {labels.size(), width, values}; }
    [[nodiscard]] Dataset make_dataset() const { return {get_matrix(), labels}; }

    [[nodiscard]] std::string format_rows(bool is_libsvm) const {
        std::string text = is_libsvm ? "" : "y,start,end\n";
        for (std::size_t entry = 0; entry < values.size(); ++entry) {
            if (entry % width == 0) text += format_number(labels[entry / width]);
            text += (is_libsvm ? format_text(" {}:", entry % width) : ",") + format_number(values[entry]);
            if (entry % width == width - 1) text += '\n';
        }
        return text;
    }
};

/// The label is end − start, from 0 to 60, and start is uniform in [first_start, first_start + span].
Table generate_durations(std::size_t row_count, double first_start, std::uint64_t span) {
    std::mt19937_64 random(1);
    Table table;
    for (std::size_t row = 0; row < row_count; ++row) {
        const double start = first_start + static_cast<double>(random() % span);
        const auto duration = static_cast<double>(random() % 61);
        table.add_row(duration, {start, start + duration});
    }
    return table;
}

constexpr std::uint64_t kFiveYears = 157'680'000;

void check_weights(const Model& model, const std::vector<double>& expected, double tolerance) {
    REQUIRE(model.features() == expected.size());
    for (std::size_t feature = 0; feature < expected.size(); ++feature) {
        CAPTURE(feature);
        CHECK(model.weights()[feature] ==
              doctest::Approx(expected[model.feature_index(feature)]).epsilon(tolerance).scale(0));
    }
}

void check_duration_fit(const Fit& fit) {
    CHECK(fit.summary.stop == Stop::converged);
    check_weights(fit.model, {-1, 1}, 1e-3);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Accuracy: a difference of timestamps is learned from every input format") {
    for (const auto& [first_start, span] :
         {std::pair{1.7e9, std::uint64_t{3600}}, {1.55e9, kFiveYears}, {1.55e12, 1000 * kFiveYears}}) {
        CAPTURE(span);
        const Table table = generate_durations(500, first_start, span);
        const TrainOptions options{.loss = Loss::squared};
        check_duration_fit(train(table.make_dataset(), options));
        for (const bool is_libsvm : {true, false}) {
            CAPTURE(is_libsvm);
            const auto path = write(table.format_rows(is_libsvm));
            const auto binary_path = write("", "binary");
            read_dataset(path).save(binary_path);
            for (const auto& input : {path, binary_path}) {
                const Fit fit = train(read_dataset(input), options);
                check_duration_fit(fit);
                check_duration_fit(fit_on_ranks(3, {input}, options));
                CHECK(evaluate(fit.model, read_dataset(input)).r2.value() > 0.9999);
                const std::string predictions = predict(fit.model, table.format_rows(is_libsvm));
                CHECK(std::abs(std::stod(predictions) - table.labels[0]) < 0.01);
            }
        }
    }
}

TEST_CASE("Accuracy: a difference of timestamps is learned under every regression loss and without an intercept") {
    const Dataset data = generate_durations(500, 1.55e9, kFiveYears).make_dataset();
    for (const Loss loss : {Loss::squared, Loss::huber, Loss::quantile}) {
        for (const bool has_intercept : {true, false}) {
            CAPTURE(name_of(loss));
            CAPTURE(has_intercept);
            check_duration_fit(train(data, {.loss = loss, .intercept = has_intercept}));
            check_weights(train(data, {.loss = loss, .l2 = 0, .intercept = has_intercept}).model, {-1, 1}, 1e-3);
        }
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Accuracy: timestamps stay exact in a large data set that is spilled to disk") {
    const std::string rows = generate_durations(10'000, 1.55e9, kFiveYears).format_rows(true);
    const Dataset data = read_dataset(write(repeat_text(rows, 160)), {.memory = std::uint64_t{64} << 20U});
    REQUIRE(data.samples().pager);
    check_duration_fit(train(data, {.loss = Loss::squared}));
    check_weights(train(data, {.loss = Loss::squared, .l2 = 0}).model, {-1, 1}, 1e-6);
}

TEST_CASE("Accuracy: a version 1 checkpoint and data file with a shifted column reach the optimum") {
    // The rows lie on a line of slope 2, and the feature has variance 1.25.
    const std::filesystem::path directory = STAMPEDE_SOURCE_DIR "/tests/train/fixtures";
    for (const char* name : {"timestamps.csv", "timestamps-v1.data"}) {
        CAPTURE(name);
        const Fit fit = train(read_dataset(directory / name), {.solver = Solver::sdca,
                                                               .threads = 1,
                                                               .loss = Loss::squared,
                                                               .l2 = 0.5,
                                                               .tol = 1e-10,
                                                               .resume = directory / "timestamps-v1.checkpoint"});
        CHECK(fit.summary.stop == Stop::converged);
        CHECK(fit.model.weights()[0] == doctest::Approx(2 * 1.25 / 1.75).epsilon(1e-4));
    }
}

TEST_CASE("Accuracy: the objective and the gap hold for the user's values, not for centered floats") {
    constexpr std::size_t kWidth = 20;
    constexpr double kL2 = 0.1;
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
        std::mt19937_64 random(seed);
        Table table;
        for (int row = 0; row < 10; ++row) {
            std::vector<double> x(kWidth);
            for (double& value : x) value = std::uniform_real_distribution<float>(0, 1e5F)(random);
            table.add_row(x[0] - x[1] / 2, x);
        }
        const Fit fit = train(table.make_dataset(), {.loss = Loss::quantile, .l2 = kL2, .tol = 1e-7});
        std::vector<double> scores(table.labels.size());
        fit.model.score(table.get_matrix(), scores);
        double objective = 0;
        for (std::size_t row = 0; row < scores.size(); ++row)
            objective += std::abs(scores[row] - table.labels[row]) / 20;
        for (const double weight : fit.model.weights()) objective += kL2 / 2 * weight * weight;
        CHECK(fit.summary.stop == Stop::converged);
        CHECK(fit.summary.objective == doctest::Approx(objective).epsilon(1e-8).scale(0));
    }
}

TEST_CASE("Accuracy: a correctly classified outlier does not change the weight") {
    for (const double outlier : {9999999999.0, 1e30}) {
        for (const double center : {0.0, 100.0}) {
            CAPTURE(outlier);
            CAPTURE(center);
            Table table;
            for (const auto& [label, x] :
                 {std::pair{0, -2.0}, {0, -1.0}, {1, -0.5}, {0, 0.5}, {1, 1.0}, {1, 2.0}, {1, outlier}})
                table.add_row(label, {center + x});
            for (const Solver solver : {Solver::automatic, Solver::lbfgs}) {
                CAPTURE(name_of(solver));
                check_weights(train(table.make_dataset(), {.solver = solver, .tol = 1e-8}).model, {0.7605}, 1e-3);
                check_weights(train(table.make_dataset(), {.solver = solver, .l2 = 0}).model, {1.349}, 1e-2);
            }
        }
    }
}

/// Celsius and Fahrenheit, and a label of 2·Celsius plus noise.
Table generate_temperatures(std::size_t row_count) {
    std::mt19937_64 random(2);
    Table table;
    for (std::size_t row = 0; row < row_count; ++row) {
        const double celsius = std::uniform_real_distribution<double>(-10, 35)(random);
        table.add_row(2 * celsius + std::normal_distribution<double>()(random), {celsius, 1.8 * celsius + 32});
    }
    return table;
}

TEST_CASE("Accuracy: collinear columns get the minimum-norm solution, in double and rounded to float") {
    const auto check_minimum_norm = [](const Dataset& data, Loss loss) {
        const Model model = train(data, {.loss = loss, .l2 = 0}).model;
        check_weights(model, {2 / 4.24, 3.6 / 4.24}, 2e-2);
        CHECK(model.weights()[1] == doctest::Approx(1.8 * model.weights()[0]).epsilon(1e-5));
    };
    for (const Loss loss : {Loss::squared, Loss::huber, Loss::quantile}) {
        CAPTURE(name_of(loss));
        const Table table = generate_temperatures(200);
        const std::vector<float> floats(table.values.begin(), table.values.end());
        check_minimum_norm(table.make_dataset(), loss);
        check_minimum_norm(Dataset(DenseMatrix{table.labels.size(), 2, floats}, table.labels), loss);
    }
    check_minimum_norm(generate_temperatures(600'000).make_dataset(), Loss::squared);
}

TEST_CASE("Accuracy: the weights of a complete set of indicators sum to zero without a penalty") {
    constexpr std::size_t kLevelCount = 8;
    Table table;
    for (std::size_t row = 0; row < 10'000; ++row) {
        // The last level is too rare to be sampled.
        const std::size_t level = row == 77 ? kLevelCount - 1 : row % (kLevelCount - 1);
        std::vector<double> x(kLevelCount);
        x[level] = 1;
        table.add_row(static_cast<double>(level), x);
    }
    check_weights(train(table.make_dataset(), {.loss = Loss::squared, .l2 = 0}).model,
                  {-3.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5}, 1e-4);
}

/// Fits y = Σ coefficients[k]·xᵏ + r at 24 equally spaced x, in many row orders. The residual r is a finite-difference
/// stencil of higher order than the polynomial, so it is orthogonal to every column. All values are exact in double.
void check_polynomial_fit(double first_x, double spacing, const std::vector<double>& coefficients, double residual,
                          double tolerance) {
    std::vector<std::pair<double, std::vector<double>>> rows;
    for (std::size_t i = 0; i < 24; ++i) {
        std::vector<double> powers;
        double label = coefficients[0] + residual;
        for (std::size_t k = 1; k < coefficients.size(); ++k) {
            powers.push_back((k == 1 ? 1 : powers.back()) * (first_x + spacing * static_cast<double>(i)));
            label += coefficients[k] * powers.back();
        }
        rows.emplace_back(label, powers);
        residual =
            residual * (static_cast<double>(i) - static_cast<double>(coefficients.size())) / static_cast<double>(i + 1);
    }
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        std::ranges::shuffle(rows, std::mt19937_64(seed));
        Table table;
        for (const auto& [label, powers] : rows) table.add_row(label, powers);
        const Fit fit = train(table.make_dataset(), {.loss = Loss::squared, .l2 = 0});
        CHECK(fit.summary.stop == Stop::stationary);
        check_weights(fit.model, {coefficients.begin() + 1, coefficients.end()}, tolerance);
        CHECK(fit.model.intercepts()[0] == doctest::Approx(coefficients[0]).epsilon(tolerance).scale(0));
    }
}

TEST_CASE("Accuracy: polynomial regression reaches the precision that its condition number allows") {
    check_polynomial_fit(0x1p-30, 40, {-0.25, 1}, 1, 1e-11);
    check_polynomial_fit(150'001, 150'000, {0x1p-10, 0x1p-20, -0x1p-48}, 0x1p-12, 1e-10);
    check_polynomial_fit(1947, 1, {-3e6, 1800, -0.5}, 100, 1e-9);
    // The condition numbers are 1e8 and 4e9. Householder QR has errors of up to 7e-7 and 8e-4 on these.
    const std::vector<double> signs{1, -1, 1, 1, -1, 1, -1, -1, 1, 1, -1};
    check_polynomial_fit(0.25, 0.0625, signs, 0x1p-20, 1e-6);
    check_polynomial_fit(0.75, 0.0625, signs, 0x1p-20, 1e-3);
}

}  // namespace
}  // namespace stampede::testing
