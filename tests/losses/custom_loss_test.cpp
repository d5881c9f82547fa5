// A user-defined loss on many rows with two distinct labels, which is evaluated from tables.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include <doctest/doctest.h>

#include "losses/loss_registry.hpp"
#include "stampede/custom_loss.hpp"

namespace stampede {
namespace {

/// A function of the margin y·z, which counts its calls.
class MarginLoss final : public CustomLoss {
public:
    using Function = double (*)(double margin);

    MarginLoss(Function value, Function derivative, bool is_convex)
        : value_(value), derivative_(derivative), is_convex_(is_convex) {}

    [[nodiscard]] double value(double y, double z) const override {
        ++call_count;
        return value_(y * z);
    }
    [[nodiscard]] double slope(double y, double z) const override { return y * derivative_(y * z); }
    [[nodiscard]] double smoothness() const override { return 1; }
    [[nodiscard]] std::optional<double> conjugate(double /*y*/, double /*slope*/) const override {
        return is_convex_ ? std::optional(0.0) : std::nullopt;
    }

    mutable std::size_t call_count = 0;

private:
    Function value_;
    Function derivative_;
    bool is_convex_;
};

std::shared_ptr<MarginLoss> make_logistic_loss() {
    return std::make_shared<MarginLoss>([](double m) { return std::log1p(std::exp(-m)); },
                                        [](double m) { return -1 / (1 + std::exp(m)); }, true);
}

/// A pass over scores inside and outside the tabulated range.
struct FullPass {
    static constexpr std::size_t kRows = 100'000;
    std::vector<double> targets = std::vector<double>(kRows);
    std::vector<double> scores = targets;
    std::vector<double> losses = targets;
    std::vector<double> derivatives = targets;

    explicit FullPass(const std::vector<double>& labels) {
        std::mt19937 random(1);
        std::ranges::generate(targets, [&] { return labels[random() % labels.size()]; });
        std::ranges::generate(scores, [&] { return std::normal_distribution(0.0, 6.0)(random); });
        std::ranges::copy(std::array{16.0, -16.0, std::nextafter(16.0, 0.0), 0.0}, scores.begin());
    }

    /// The largest relative difference from the loss itself.
    double compute_max_error(const std::shared_ptr<MarginLoss>& loss) {
        evaluate_loss(loss);
        double max_error = 0;
        const auto compare = [&](double actual, double exact) {
            const double error = actual == exact ? 0 : std::abs(actual / exact - 1);
            max_error = std::isnan(actual) != std::isnan(exact) ? 1 : std::max(max_error, error);
        };
        for (std::size_t i = 0; i < kRows; ++i) {
            compare(losses[i], loss->value(targets[i], scores[i]));
            compare(derivatives[i], loss->slope(targets[i], scores[i]));
        }
        return max_error;
    }

    void evaluate_loss(const std::shared_ptr<MarginLoss>& loss) {
        make_loss({.loss = Loss::custom, .custom = loss}, targets)
            ->evaluate({kRows, targets.data(), scores.data()}, losses.data(), derivatives.data());
    }
};

TEST_CASE("LossTable: a smooth loss is called for few rows, and is accurate to eleven digits") {
    const auto loss = make_logistic_loss();
    FullPass pass({-1, 1});
    pass.evaluate_loss(loss);
    CHECK(loss->call_count < FullPass::kRows / 10);
    CHECK(pass.compute_max_error(loss) < 1e-11);
    CHECK(FullPass({2, -0.5}).compute_max_error(loss) < 1e-11);
    CHECK(FullPass({-1, 1, 2}).compute_max_error(loss) == 0);
}

TEST_CASE("LossTable: nonsmooth, partly undefined and nonconvex losses are accurate to eleven digits") {
    const auto hinge = std::make_shared<MarginLoss>([](double m) { return std::max(0.0, 0.7 - m); },
                                                    [](double m) { return m < 0.7 ? -1.0 : 0.0; }, true);
    const auto barrier = std::make_shared<MarginLoss>([](double m) { return -std::log((m + 3.01) / 99); },
                                                      [](double m) { return -1 / (m + 3.01); }, false);
    const auto sigmoid = std::make_shared<MarginLoss>([](double m) { return 1 / (1 + std::exp(m - 0.01)); },
                                                      [](double m) { return -0.5 / (1 + std::cosh(m - 0.01)); }, false);
    for (const auto& loss : {hinge, barrier, sigmoid}) CHECK(FullPass({-1, 1}).compute_max_error(loss) < 1e-11);
}

TEST_CASE("LossTable: derivatives of a convex loss stay within their range") {
    FullPass pass({-4, 4});
    pass.evaluate_loss(make_logistic_loss());
    CHECK(std::ranges::all_of(pass.derivatives, [](double derivative) { return std::abs(derivative) <= 4; }));
}

TEST_CASE("CustomLoss: the initial score of a logistic loss is the log odds") {
    const auto loss = make_loss({.loss = Loss::custom, .custom = make_logistic_loss()}, FullPass({-1, 1}).targets);
    CHECK(loss->compute_initial_score(0.9 - 0.1) == doctest::Approx(std::log(9)));
}

}  // namespace
}  // namespace stampede
