#include "losses/loss.hpp"

#include <cmath>
#include <cstddef>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include <doctest/doctest.h>

#include "base/buffer.hpp"
#include "losses/loss_registry.hpp"

namespace stampede {
namespace {

using doctest::Approx;

/// One row under one loss.
struct Row {
    std::unique_ptr<LossFunction> loss;
    std::size_t output_count;
    Buffer<double> target;
    Buffer<double> scores{kPadding};

    [[nodiscard]] ScoredRows get_view() const { return {1, target.data(), scores.data()}; }

    double evaluate(Buffer<double>& derivatives) const {
        Buffer<double> losses(1);
        loss->evaluate(get_view(), losses.data(), derivatives.data());
        return losses[0];
    }

    [[nodiscard]] double compute_conjugate(const Buffer<double>& duals, const double* start_scores) const {
        Buffer<double> conjugate(1);
        Buffer<double> scratch(2 * kPadding);
        loss->compute_conjugates({1, target.data(), start_scores}, duals.data(), conjugate.data(), scratch.data());
        return conjugate[0];
    }

    /// ℓ(z) + ℓ*(g) − g·z, which is zero at g = ℓ′(z) and never negative.
    [[nodiscard]] double compute_gap(const Buffer<double>& duals) const {
        Buffer<double> derivatives(kPadding);
        return evaluate(derivatives) + compute_conjugate(duals, scores.data()) -
               std::inner_product(duals.begin(), duals.end(), scores.begin(), 0.0);
    }
};

/// Calls check(row) on random rows of every built-in loss in the registry.
template <class Check>
void for_each_row(Check check) {
    std::mt19937 random(1);
    for (const LossDescriptor& descriptor : get_loss_descriptors()) {
        const ModelSettings settings{
            .loss = descriptor.loss, .huber_delta = 0.7, .quantile = 0.2, .tweedie_power = 1.3};
        for (int draw = 0; draw < 20 && !descriptor.is_user_defined; ++draw) {
            const std::size_t output_count = descriptor.is_classification && draw % 2 == 1 ? 5 : 1;
            const double target = descriptor.is_classification && output_count == 1 ? draw % 4 - 1 : draw % 5;
            if (!descriptor.label_domain.contains(target)) continue;
            Row row{make_loss(get_loss_settings(settings, output_count)), output_count, {1, target}};
            for (std::size_t k = 0; k < output_count; ++k)
                row.scores[k] = std::uniform_real_distribution<float>(-3, 3)(random);
            INFO(descriptor.name, ", draw ", draw);
            check(row);
        }
    }
}

TEST_CASE("LossFunction: derivatives and curvatures match finite differences") {
    for_each_row([](Row& row) {
        Buffer<double> derivatives(kPadding);
        Buffer<double> curvatures(kPadding);
        Buffer<float> float_derivatives(kPadding);
        row.evaluate(derivatives);
        row.loss->compute_curvatures(row.get_view(), derivatives.data(), curvatures.data());
        row.loss->compute_derivatives(row.target[0], Buffer<float>::copy_from(row.scores).data(),
                                      float_derivatives.data());
        for (std::size_t k = 0; k < row.output_count; ++k) {
            constexpr double kIncrement = 1e-6;
            Buffer<double> above(kPadding);
            Buffer<double> below(kPadding);
            row.scores[k] += kIncrement;
            const double value_above = row.evaluate(above);
            row.scores[k] -= 2 * kIncrement;
            CHECK(derivatives[k] == Approx((value_above - row.evaluate(below)) / (2 * kIncrement)));
            CHECK(float_derivatives[k] == Approx(derivatives[k]));
            const double curvature = curvatures[k] * (row.loss->get_traits().couples_outputs ? 1 - curvatures[k] : 1);
            CHECK(curvature == Approx((above[k] - below[k]) / (2 * kIncrement)));
            row.scores[k] += kIncrement;
        }
    });
}

TEST_CASE("LossFunction: the gap is zero at the derivative, and a dual step reduces it") {
    for_each_row([](Row& row) {
        Buffer<double> duals(kPadding);
        row.evaluate(duals);
        CHECK(row.compute_gap(duals) == Approx(0).epsilon(1e-12));

        const double initial_gap = row.compute_gap(Buffer<double>(kPadding));
        const Buffer<float> zeros(kPadding);
        Buffer<float> changes(kPadding);
        constexpr float kSubproblemCurvature = 4;
        row.loss->compute_dual_step(row.target[0], Buffer<float>::copy_from(row.scores).data(), zeros.data(),
                                    {kSubproblemCurvature}, changes.data());
        duals = Buffer<double>::copy_from(changes);
        row.loss->project_to_dual_domain(row.get_view(), duals.data());
        const double proximal_term =
            kSubproblemCurvature / 2 * std::inner_product(duals.begin(), duals.end(), duals.begin(), 0.0);
        CHECK(row.compute_gap(duals) > -1e-12);
        CHECK((initial_gap == 0 || row.compute_gap(duals) + proximal_term < initial_gap));
    });
}

TEST_CASE("TweedieLoss: the iterated conjugate is exact from any start, for any power and label magnitude") {
    for (const double power : {1.01, 1.5, 1.99}) {
        for (const double label : {1e-6, 3.0, 1e9}) {
            Row row{make_loss({.loss = Loss::tweedie, .parameters = {power}}), 1, {1, label}};
            for (const double log_ratio : {-15.0, -0.3, 2.0, 15.0}) {
                INFO("power ", power, ", label ", label, ", log ratio ", log_ratio);
                Buffer<double> duals(kPadding);
                row.scores[0] = std::log(label) + log_ratio;
                const double value = row.evaluate(duals);
                const Approx expected =
                    Approx(duals[0] * row.scores[0] - value).epsilon(1e-10).scale(std::pow(label, 2 - power));
                CHECK(row.compute_conjugate(duals, nullptr) == expected);
                for (const double start : {-1e4, 0.0, 1e4}) CHECK(row.compute_conjugate(duals, &start) == expected);
            }
        }
    }
}

}  // namespace
}  // namespace stampede
