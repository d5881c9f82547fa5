// Each kernel, on every instruction set that this machine runs, against a scalar reference in double.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include "kernels/compact.hpp"
#include "kernels/dual_ascent.hpp"
#include "kernels/exponentials.hpp"
#include "kernels/linear.hpp"
#include "kernels/update_rules/update_rule.hpp"
#include "kernels/value_summary.hpp"

namespace stampede {
namespace {

template <class Check>
void for_each_instruction_set(Check check) {
    for (const auto target : hwy::SupportedAndGeneratedTargets()) {
        CAPTURE(std::string_view(hwy::TargetName(target)));
        hwy::SetSupportedTargetsForTest(target);
        check();
    }
    hwy::SetSupportedTargetsForTest(0);
}

enum class RowFormat { dense, sparse, ones };

/// Random rows and weights, both as the kernels take them and as plain matrices.
struct KernelProblem {
    static constexpr std::size_t kRowCount = 11;
    std::mt19937 random{1};
    WeightLayout layout;
    std::vector<std::vector<double>> x;
    std::vector<std::uint64_t> starts{0};
    std::vector<std::uint32_t> columns;
    std::vector<float> values;
    Rows rows;
    Buffer<float> weights;

    float draw_uniform() { return std::uniform_real_distribution<float>(-1, 1)(random); }

    KernelProblem(RowFormat format, std::size_t width, std::size_t outputs)
        : layout{width, outputs, format == RowFormat::dense, true},
          x(kRowCount, std::vector<double>(width)),
          weights(layout.size()) {
        std::vector<std::uint32_t> order(width);
        std::ranges::iota(order, 0);
        for (auto& row : x) {
            if (!layout.is_dense) std::ranges::shuffle(order, random);
            for (const std::uint32_t j : std::span(order).first(layout.is_dense ? width : random() % (width + 1))) {
                columns.push_back(j);
                row[j] = values.emplace_back(format == RowFormat::ones ? 1 : draw_uniform());
            }
            starts.push_back(columns.size());
        }
        columns.resize(columns.size() + kPadding);
        values.resize(values.size() + kPadding, 1e3F);
        rows = {kRowCount, width, layout.is_dense ? nullptr : starts.data(), layout.is_dense ? nullptr : columns.data(),
                format == RowFormat::ones ? nullptr : values.data()};
        for (std::size_t k = 0; k < outputs; ++k) weights[k] = draw_uniform();
        layout.for_each_weight(0, width,
                               [&](std::size_t, std::size_t, std::size_t index) { weights[index] = draw_uniform(); });
    }

    [[nodiscard]] double compute_score(const std::vector<double>& w, std::size_t i, std::size_t k) const {
        double sum = w[k];
        for (std::size_t j = 0; j < layout.feature_count; ++j) sum += x[i][j] * w[layout.get_index(j, k)];
        return sum;
    }

    void add_row(std::vector<double>& w, std::size_t i, std::size_t k, double factor) const {
        for (std::size_t j = 0; j < layout.feature_count; ++j) w[layout.get_index(j, k)] += factor * x[i][j];
    }

    [[nodiscard]] double compute_squared_norm(std::size_t i) const {
        return std::inner_product(x[i].begin(), x[i].end(), x[i].begin(), 0.0);
    }
    [[nodiscard]] std::vector<double> copy_weights() const { return {weights.begin(), weights.end()}; }
    [[nodiscard]] std::span<const std::uint32_t> get_support(std::size_t i) const {
        return {&columns[starts[i]], &columns[starts[i + 1]]};
    }
};

template <class Check>
void for_each_case(Check check) {
    for_each_instruction_set([&] {
        for (const RowFormat format : {RowFormat::dense, RowFormat::sparse, RowFormat::ones}) {
            for (const std::size_t width : {1, 7, 16, 29, 75}) {
                for (const std::size_t outputs : {1, 3, 4, 7, 10, 57}) {
                    INFO("kind ", static_cast<int>(format), ", width ", width, ", outputs ", outputs);
                    KernelProblem problem(format, width, outputs);
                    check(problem);
                }
            }
        }
    });
}

template <class Actual>
double compute_max_error(const Actual& actual, const std::vector<double>& expected) {
    double error = 0;
    for (std::size_t index = 0; index < expected.size(); ++index) {
        const double difference = std::abs(actual[index] - expected[index]) / (1 + std::abs(expected[index]));
        error = difference <= error ? error : difference;
        if (std::isnan(error)) break;
    }
    return error;
}

TEST_CASE_TEMPLATE("LinearKernels: scores and gradient sums match the reference", Real, float, double) {
    const double tolerance = sizeof(Real) == sizeof(float) ? 1e-5 : 1e-13;
    for_each_case([&](KernelProblem& problem) {
        const std::size_t lanes = problem.layout.get_padded_output_count();
        auto weights = Buffer<Real>::copy_from(problem.weights);
        Buffer<Real> scores(KernelProblem::kRowCount * lanes);
        std::vector<double> expected_scores(scores.size());
        const std::vector<double> initial_weights = problem.copy_weights();
        std::vector<double> expected_sums = initial_weights;
        score_rows(problem.rows, problem.layout, weights.data(), scores.data());
        add_rows(problem.rows, problem.layout, scores.data(), weights.data());
        for (std::size_t i = 0; i < KernelProblem::kRowCount; ++i) {
            for (std::size_t k = 0; k < problem.layout.output_count; ++k) {
                expected_scores[i * lanes + k] = problem.compute_score(initial_weights, i, k);
                expected_sums[k] += scores[i * lanes + k];
                problem.add_row(expected_sums, i, k, scores[i * lanes + k]);
            }
        }
        CHECK(compute_max_error(scores, expected_scores) < tolerance);
        CHECK(compute_max_error(weights, expected_sums) < tolerance);
    });
}

TEST_CASE_TEMPLATE("LinearKernels: conditioning transforms values with and without low bits", Real, float, double) {
    for_each_case([](KernelProblem& problem) {
        Buffer<double> centers(problem.layout.feature_count);
        Buffer<double> scales(problem.layout.feature_count, 1);
        const std::size_t transformed_count = (problem.layout.feature_count + 1) / 2;
        for (std::size_t j = 0; j < transformed_count; ++j) {
            centers[j] = problem.draw_uniform();
            scales[j] = problem.draw_uniform();
        }
        const auto float_centers = Buffer<float>::copy_from(centers);
        const auto float_scales = Buffer<float>::copy_from(scales);
        Buffer<std::int32_t> low_bits(problem.values.size());
        for (std::int32_t& bits : low_bits) bits = static_cast<std::int32_t>(problem.draw_uniform() * 0x1p28F);
        for (const bool has_low_bits : {false, problem.rows.values != nullptr}) {
            problem.rows.low_bits = has_low_bits ? low_bits.data() : nullptr;
            std::vector<double> expected;
            for (std::size_t entry = problem.starts[2]; entry < problem.starts.back(); ++entry) {
                const double value = restore_double(problem.values[entry], has_low_bits ? low_bits[entry] : 0);
                expected.push_back((value - centers[problem.columns[entry]]) * scales[problem.columns[entry]]);
            }
            Buffer<Real> values(expected.size());
            condition_rows(
                problem.rows.slice(2, KernelProblem::kRowCount - 2),
                {centers.data(), scales.data(), transformed_count, float_centers.data(), float_scales.data()},
                values.data());
            CHECK(compute_max_error(values, expected) < (sizeof(Real) == sizeof(float) ? 1e-6 : 1e-15));
        }
    });
}

TEST_CASE("LinearKernels: rows in double give the same results as equal rows in float") {
    for_each_case([](KernelProblem& problem) {
        if (problem.rows.values == nullptr) return;
        const auto values = Buffer<double>::copy_from(problem.values);
        const Rows double_rows{
            problem.rows.count, problem.rows.width, problem.rows.starts, problem.rows.columns, nullptr, nullptr,
            values.data()};
        const auto compute_sums = [&](const Rows& rows) {
            auto sums = Buffer<double>::copy_from(problem.weights);
            Buffer<double> scores(KernelProblem::kRowCount * problem.layout.get_padded_output_count());
            score_rows(rows, problem.layout, sums.data(), scores.data());
            add_rows(rows, problem.layout, scores.data(), sums.data());
            return std::vector(sums.begin(), sums.end());
        };
        CHECK(compute_max_error(compute_sums(double_rows), compute_sums(problem.rows)) < 1e-13);
    });
}

TEST_CASE_TEMPLATE("ValueSummary: counts zeros and finds NaN and the largest magnitude at any position", Real, float,
                   double) {
    for_each_instruction_set([] {
        for (std::size_t position = 0; position < 35; ++position) {
            std::vector<Real> values(37, 1);
            CHECK(summarize_values(values).are_all_ones);
            values[position] = -7;
            values[position + 1] = static_cast<Real>(1e-60);
            CHECK_FALSE(summarize_values(values).has_nan);
            values[position + 2] = std::numeric_limits<Real>::quiet_NaN();
            const ValueSummary summary = summarize_values(values);
            CHECK((summary.zero_count == 1 && !summary.are_all_ones && summary.has_nan && summary.max_magnitude == 7));
        }
    });
}

TEST_CASE("CompactKernels: gather, score, gradient and scatter match the reference") {
    for_each_case([](KernelProblem& problem) {
        const std::size_t outputs = problem.layout.output_count;
        auto local = Buffer<float>::copy_from(problem.weights);
        const SplitVector split{
            local.data(), problem.weights.data(),
            problem.layout.is_dense ? problem.layout.feature_count : problem.layout.feature_count / 2};
        std::vector<double> expected = problem.copy_weights();
        Buffer<float> copy(problem.layout.size());
        Buffer<float> gradient(problem.layout.size());
        Buffer<float> scores(problem.layout.get_intercept_block_size());
        for (std::size_t i = 0; i < KernelProblem::kRowCount; ++i) {
            const Rows row = problem.rows.slice(i, 1);
            float* compact = problem.layout.is_dense ? local.data() : copy.data();
            if (!problem.layout.is_dense) gather_compact(problem.layout, problem.get_support(i), split, compact);
            CHECK(score_compact(row, problem.layout, compact, scores.data()) ==
                  doctest::Approx(problem.compute_squared_norm(i)));
            write_compact_gradient(row, problem.layout, scores.data(), gradient.data());
            for (std::size_t index = 0; index < problem.layout.get_prefix_size(row.get_entry_count()); ++index)
                compact[index] -= gradient[index] / 64;
            if (!problem.layout.is_dense) scatter_compact(problem.layout, problem.get_support(i), compact, split);
            for (std::size_t k = 0; k < outputs; ++k) {
                const double factor = -problem.compute_score(expected, i, k) / 64;
                expected[k] += factor;
                problem.add_row(expected, i, k, factor);
            }
        }
        std::copy_n(local.data(), problem.layout.get_prefix_size(split.private_features), problem.weights.data());
        CHECK(compute_max_error(problem.weights, expected) < 1e-5);
    });
}

TEST_CASE("CompactKernels: a per-feature value is broadcast to every output") {
    for_each_case([](KernelProblem& problem) {
        if (problem.layout.is_dense) return;
        Buffer<float> broadcast(problem.layout.size());
        broadcast_compact(problem.layout, problem.get_support(1), problem.weights.data(), broadcast.data());
        std::vector<double> expected(problem.layout.get_intercept_block_size());
        for (const std::uint32_t j : problem.get_support(1))
            expected.insert(expected.end(), problem.layout.get_padded_output_count(), problem.weights[j]);
        CHECK(compute_max_error(broadcast, expected) == 0);
    });
}

TEST_CASE("CompactKernels: SGD steps update local and shared weights") {
    for_each_case([](KernelProblem& problem) {
        if (problem.layout.is_dense || problem.layout.output_count > 1) return;
        std::vector<double> expected = problem.copy_weights();
        const std::size_t private_end = problem.layout.get_prefix_size(problem.layout.feature_count / 2);
        Buffer<float> local(problem.layout.size());
        std::copy_n(problem.weights.data(), private_end, local.data());
        Buffer<std::size_t> scratch;
        const auto step = [](std::size_t, float product, float compute_squared_norm) {
            return (1 - product) / (1 + compute_squared_norm);
        };
        apply_sgd_steps(problem.rows, {local.data(), problem.weights.data(), problem.layout.feature_count / 2}, step,
                        scratch);
        for (std::size_t i = 0; i < KernelProblem::kRowCount; ++i) {
            problem.add_row(
                expected, i, 0,
                (1 - problem.compute_score(expected, i, 0) + expected[0]) / (1 + problem.compute_squared_norm(i)));
        }
        std::copy_n(local.data(), private_end, problem.weights.data());
        CHECK(compute_max_error(problem.weights, expected) < 1e-5);
    });
}

/// Dual steps whose change is a row's score divided by its subproblem curvature.
std::vector<double> run_reference_dual_ascent(const KernelProblem& problem, const DualMetric& metric) {
    std::vector<double> sums = problem.copy_weights();
    for (std::size_t i = 0; i < KernelProblem::kRowCount; ++i) {
        std::vector<double> thresholded = sums;
        double subproblem_curvature = metric.intercept_scale;
        for (std::size_t j = 0; j < problem.layout.feature_count; ++j)
            subproblem_curvature += metric.coordinate_scales[j] * problem.x[i][j] * problem.x[i][j];
        problem.layout.for_each_weight(
            0, problem.layout.feature_count, [&](std::size_t j, std::size_t, std::size_t index) {
                const double size = std::abs(sums[index]) - (metric.thresholds != nullptr ? metric.thresholds[j] : 0);
                thresholded[index] =
                    size < 0 || (metric.nonnegative && sums[index] < 0) ? 0 : std::copysign(size, sums[index]);
            });
        for (std::size_t k = 0; k < problem.layout.output_count; ++k)
            sums[k] -= problem.compute_score(thresholded, i, k) / subproblem_curvature * metric.intercept_scale;
        problem.layout.for_each_weight(
            0, problem.layout.feature_count, [&](std::size_t j, std::size_t k, std::size_t index) {
                sums[index] -= problem.compute_score(thresholded, i, k) / subproblem_curvature *
                               metric.coordinate_scales[j] * problem.x[i][j];
            });
    }
    return sums;
}

TEST_CASE("DualAscentKernels: thresholded scores and scaled updates match the reference") {
    for_each_case([](KernelProblem& problem) {
        for (int variant = 0; variant < 9; ++variant) {
            CAPTURE(variant);
            const std::size_t individual_scale_count =
                std::min<std::size_t>(std::array{0, 2, 1000}[variant % 3], problem.layout.feature_count);
            Buffer<float> scales(problem.layout.feature_count);
            Buffer<float> thresholds(problem.layout.feature_count);
            for (std::size_t j = 0; j < scales.size(); ++j) {
                scales[j] = j >= individual_scale_count ? 1 + static_cast<float>(j < 3) : 2 + problem.draw_uniform();
                thresholds[j] = j >= individual_scale_count ? 0.25F : std::abs(problem.draw_uniform());
            }
            const DualMetric metric{scales.data(),          variant >= 3 ? thresholds.data() : nullptr,
                                    variant >= 6,           0.5F,
                                    individual_scale_count, 3};
            const std::vector<double> expected = run_reference_dual_ascent(problem, metric);
            const auto step = [&](std::size_t, const float* scores, float subproblem_curvature, float* changes) {
                for (std::size_t k = 0; k < problem.layout.output_count; ++k)
                    changes[k] = scores[k] / subproblem_curvature;
                return true;
            };
            Buffer<float> scratch;
            apply_dual_steps(problem.rows, problem.layout, metric, step, problem.weights.data(), scratch);
            CHECK(compute_max_error(problem.weights, expected) < 1e-4);
        }
    });
}

TEST_CASE("ExponentialKernels: the logistic loss and x·log x are accurate at extreme scores") {
    for_each_instruction_set([] {
        const auto scores =
            Buffer<double>::copy_from(std::vector{-800.0, -30.0, -1.5, 0.0, 1e-9, 2.0, 35.0, 500.0, 1e300});
        const Buffer<double> targets(scores.size(), -1);
        Buffer<double> losses(scores.size());
        Buffer<double> derivatives(scores.size());
        evaluate_logistic_loss(targets.data(), scores.data(), scores.size(), losses.data(), derivatives.data());
        auto entropies = Buffer<double>::copy_from(derivatives);
        apply_x_log_x(entropies.data(), entropies.size());
        for (std::size_t i = 0; i < scores.size(); ++i) {
            const double z = scores[i];
            const auto approximate = [](double value) { return doctest::Approx(value).epsilon(1e-13).scale(1e-200); };
            CHECK(losses[i] == approximate(z > 100 ? z : std::log1p(std::exp(z))));
            CHECK(derivatives[i] == approximate(1 / (1 + std::exp(-z))));
            CHECK(entropies[i] == approximate(derivatives[i] > 0 ? derivatives[i] * std::log(derivatives[i]) : 0));
        }
    });
}

TEST_CASE_TEMPLATE("ExponentialKernels: softmax is accurate for large negative scores", Real, float, double) {
    for_each_instruction_set([] {
        const auto scores = Buffer<Real>::copy_from(std::vector<Real>{-800, -801, -802});
        Buffer<Real> p(kOutputLanes, 9);
        CHECK(compute_softmax(scores.data(), 3, p.data()) ==
              doctest::Approx(-800 + std::log(1 + std::exp(-1) + std::exp(-2))));
        CHECK(compute_max_error(p, {0.66524096, 0.24472847, 0.09003057, 0, 0, 0, 0, 0}) < 1e-6);
    });
}

TEST_CASE("ExponentialKernels: dual steps at fixed scores converge to the loss derivatives") {
    for_each_instruction_set([] {
        const auto scores = Buffer<float>::copy_from(std::vector<float>{1, 0, -1, 2, 0, 0, 1, -3, 0.5F, 1});
        Buffer<float> expected(2 * kOutputLanes);
        compute_softmax(scores.data(), scores.size(), expected.data());
        expected[2] -= 1;
        Buffer<float> derivatives(expected.size());
        Buffer<float> changes(expected.size());
        float derivative = 0;
        for (int step = 0; step < 200; ++step) {
            compute_softmax_dual_step(2, scores.data(), scores.size(), derivatives.data(), {.subproblem_curvature = 3},
                                      changes.data());
            for (std::size_t k = 0; k < scores.size(); ++k) derivatives[k] += changes[k];
            compute_logistic_dual_step(1, -0.5F, derivative, 3, changes.data());
            derivative += changes[0];
        }
        CHECK(compute_max_error(derivatives, {expected.begin(), expected.end()}) < 1e-5);
        CHECK(derivative == doctest::Approx(-1 / (1 + std::exp(-0.5))));
    });
}

TEST_CASE_TEMPLATE("UpdateRules: the first update of each rule and its proximal step match the formula", Real, float,
                   double) {
    // With w = 1, g = 2 and step 0.1: how far each rule moves, and the step that it gives the penalty.
    const std::vector<std::tuple<Update, double, double>> rules{
        {Update::plain, 0.2, 0.1},    {Update::momentum, 0.2, 1}, {Update::nesterov, 0.38, 1},
        {Update::adagrad, 0.1, 0.05}, {Update::adam, 0.1, 0.05},  {Update::adamax, 0.1, 0.05},
        {Update::ftrl, 0.1, 0.05}};
    for_each_instruction_set([&] {
        for (const auto& [update, displacement, step] : rules) {
            Buffer<Real> weights(kPadding, 1);
            const Buffer<Real> gradient(kPadding, 2);
            const Buffer<Real> factors(kPadding, 1);
            Buffer<Real> states(3 * kPadding);
            apply_rule({.update = update,
                        .step_size = 0.1,
                        .bias_correction1 = 10,
                        .bias_correction2 = 1000,
                        .l2 = 0.5,
                        .l1 = 0.25},
                       {weights.data(),
                        gradient.data(),
                        factors.data(),
                        factors.data(),
                        {states.data(), &states[kPadding], &states[2 * kPadding]}},
                       kPadding);
            CHECK(compute_max_error(weights,
                                    std::vector(kPadding, (1 - displacement - step * 0.25) / (1 + step * 0.5))) < 1e-6);
        }
    });
}

}  // namespace
}  // namespace stampede
