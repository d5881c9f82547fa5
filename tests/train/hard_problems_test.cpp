// Epoch limits on ill-conditioned problems. Epoch counts do not depend on the speed of the machine.

#include <doctest/doctest.h>

#include "stampede/custom.hpp"
#include "stampede/error.hpp"
#include "support/problem.hpp"
#include "support/reference_optimum.hpp"

namespace stampede::testing {
namespace {

/// Checks that the fit converges within `max_epochs`, and that its gap bounds the distance to the optimum.
Summary check_converges_within(const Problem& problem, std::size_t max_epochs,
                               double (*compute_optimum)(const Problem&) = compute_reference_optimum) {
    const auto [model, summary] = problem.run_fit();
    CHECK(summary.stop == Stop::converged);
    CHECK(summary.epochs <= max_epochs);
    const double suboptimality = problem.compute_objective(model) / compute_optimum(problem) - 1;
    CHECK(suboptimality <= summary.gap.value() + 1e-7);
    CHECK_MESSAGE(suboptimality > -1e-4, "the reference solver did not converge");
    return summary;
}

/// For the hinge loss on separable rows, where the smoothing of the reference solver is too ill-conditioned.
double refit_with_small_tolerance(const Problem& problem) {
    Problem refit = problem;
    refit.options.tol = 1e-8;
    return problem.compute_objective(refit.run_fit().model);
}

void add_large_scale_features(Problem& problem) {
    std::mt19937_64 random(1);
    std::normal_distribution<float> normal;
    for (std::size_t row = 0; row < problem.x.size(); ++row) {
        problem.x[row].push_back(1e4F * std::exp(normal(random) + static_cast<float>(problem.y[row]) / 2));
        problem.x[row].push_back(1e6F * (5 + normal(random)));
    }
}

/// The squared hinge, with a conjugate that throws outside its domain.
class DomainCheckingLoss final : public CustomLoss {
public:
    [[nodiscard]] double value(double y, double z) const override { return std::pow(slope(y, z) / 2, 2); }
    [[nodiscard]] double slope(double y, double z) const override { return -2 * y * std::max(0.0, 1 - y * z); }
    [[nodiscard]] double smoothness() const override { return 2; }
    [[nodiscard]] std::optional<double> conjugate(double y, double g) const override {
        if (y * g > 1e-6) throw Error("the dual variable is outside the domain of the conjugate");
        return y * g + g * g / 4;
    }
};

TEST_CASE("Sdca: large-scale features keep dual variables in the domain of a user-defined conjugate") {
    Problem problem = generate({.rows = 2000, .columns = 100, .density = 0.05, .ones = true},
                               {.solver = Solver::sdca, .threads = 1, .loss = Loss::squared_hinge, .l2 = 1e-3});
    add_large_scale_features(problem);
    const double optimum = compute_reference_optimum(problem);
    for (double& label : problem.y) label = label > 0 ? 1 : -1;
    problem.options.loss.reset();
    problem.options.custom_loss = std::make_shared<DomainCheckingLoss>();
    const Summary summary = problem.run_fit().summary;
    CHECK(summary.stop == Stop::converged);
    CHECK(summary.objective == doctest::Approx(optimum).epsilon(1e-4));
}

TEST_CASE("Sdca: converges with large-scale features among one-hot features") {
    for (const std::size_t classes : {2, 3}) {
        for (const Loss loss : {Loss::logistic, Loss::squared_hinge}) {
            CAPTURE(classes);
            CAPTURE(name_of(loss));
            Problem problem =
                generate({.rows = 6000, .columns = 300, .density = 0.02, .ones = true, .classes = classes},
                         {.solver = Solver::sdca, .threads = 1, .loss = loss, .l2 = 1e-3});
            add_large_scale_features(problem);
            CHECK(check_converges_within(problem, 16).fallbacks.empty());
        }
    }
}

TEST_CASE("Sdca: converges with nearly collinear large-scale features") {
    for (const Loss loss : {Loss::logistic, Loss::squared_hinge, Loss::squared}) {
        CAPTURE(name_of(loss));
        Problem problem = generate({.rows = 8000, .columns = 300, .density = 0.02, .ones = true},
                                   {.solver = Solver::sdca, .threads = 2, .loss = loss, .l2 = 1e-3});
        std::mt19937_64 random(1);
        std::uniform_real_distribution<float> uniform;
        for (std::size_t row = 0; row < problem.x.size(); ++row) {
            const auto id = static_cast<float>(row + 1);
            const float price = 1e4F * uniform(random);
            const float tax = 1e2F * uniform(random);
            problem.x[row].insert(problem.x[row].end(),
                                  {id, 1e6F * (id + 100 * uniform(random)), price, tax, price + tax});
        }
        CHECK(check_converges_within(problem, 30).fallbacks.empty());
    }
}

TEST_CASE("Sdca: Poisson fit converges with a heavy-tailed feature") {
    Problem problem = generate({.rows = 10'000, .columns = 1000, .density = 0.005, .ones = true, .signal = 1},
                               {.solver = Solver::sdca, .threads = 1, .loss = Loss::poisson});
    std::mt19937_64 random(1);
    std::normal_distribution<float> normal;
    for (std::size_t row = 0; row < problem.x.size(); ++row) {
        const float size = normal(random);
        problem.x[row].push_back(3e3F * std::exp(1.2F * size));
        problem.y[row] = std::round(3 * (problem.y[row] + 1) * std::exp(size * 0.8));
    }
    check_converges_within(problem, 200);
}

TEST_CASE("Auto: converges on wide, correlated columns of different scales") {
    for (const Loss loss : {Loss::squared, Loss::logistic, Loss::hinge}) {
        for (const std::size_t classes : {2, 3}) {
            CAPTURE(name_of(loss));
            CAPTURE(classes);
            const Generator wide{.rows = 40,
                                 .columns = 2100,
                                 .decades = 2,
                                 .offset = 3,
                                 .correlation = 0.9,
                                 .classes = classes,
                                 .weighted = true};
            check_converges_within(generate(wide, {.loss = loss}), classes == 2 ? 50 : 300,
                                   loss == Loss::hinge ? refit_with_small_tolerance : compute_reference_optimum);
        }
    }
}

TEST_CASE("Sdca: eight workers converge on frequent one-hot features") {
    const Summary summary =
        check_converges_within(generate({.rows = 40'000, .columns = 40, .density = 0.3, .ones = true},
                                        {.solver = Solver::sdca, .threads = 8, .l2 = 3e-4}),
                               14);
    CHECK(summary.fallbacks.empty());
}

TEST_CASE("Auto: converges with 400 classes") {
    check_converges_within(
        generate({.rows = 1500, .columns = 60, .density = 0.05, .classes = 400}, {.loss = Loss::logistic, .l2 = 3e-3}),
        15);
}

TEST_CASE("Auto: selects L-BFGS for extreme class imbalance") {
    Problem problem = generate({.rows = 6000, .columns = 800, .density = 0.01, .ones = true}, {});
    for (std::size_t row = 0; row < problem.y.size(); ++row) problem.y[row] = row % 1000 == 0 ? 1 : 0;
    CHECK(check_converges_within(problem, 25).solver == Solver::lbfgs);
}

TEST_CASE("Train: discards a warm start whose exponentials overflow") {
    Problem problem = generate({}, {.loss = Loss::poisson});
    for (double& count : problem.y) count *= 1000;
    const Model linear = train(problem.make_dataset(), {.loss = Loss::squared}).model;
    const Summary summary = train(problem.make_dataset(), problem.options, linear).summary;
    CHECK(summary.stop == Stop::converged);
    CHECK(summary.objective == doctest::Approx(compute_reference_optimum(problem)).epsilon(1e-4));
}

TEST_CASE("GradientDescent: converges under max_norm with columns much smaller than the intercept's") {
    Problem problem = generate({.rows = 1000, .columns = 100, .density = 0.1}, {.max_norm = 30});
    for (auto& row : problem.x) {
        for (float& value : row) value /= 30;
    }
    check_converges_within(problem, 40);
}

}  // namespace
}  // namespace stampede::testing
