// A user-defined loss, proximal operator or finite sum, through every solver that applies.

#include "support/custom_objectives.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <thread>

#include "stampede/error.hpp"

namespace stampede::test {
namespace {

using doctest::Contains;
using enum Solver;

bool is_stochastic(Solver solver) {
    return solver == sgd || solver == hogwild || solver == minibatch;
}

/// The gap that a solver must reach with its default settings.
double get_max_gap(Solver solver) {
    return is_stochastic(solver) ? 1e-2 : 1e-4;
}

double compute_relative_gap(const Problem& problem, const Vector& w, const Vector& optimum) {
    return problem.compute_objective(w) / problem.compute_objective(optimum) - 1;
}

Problem remove_intercept(Problem problem) {
    for (Vector& row : problem.rows) row[row.size() - 1] = 0;
    return problem;
}

Vector get_weights_with_intercept(const Solution& solution) {
    Vector w(solution.weights.size() + 1);
    std::ranges::copy(solution.weights, std::begin(w));
    return w;
}

/// Σ (uᵢ·vⱼ − aᵢ·bⱼ)²/2 over every entry of a square matrix, which is not convex and has a saddle at zero.
class RankOne : public FiniteSum {
public:
    static constexpr std::uint32_t kSide = 96;

    static double get_entry(std::size_t i, std::size_t j) { return (1.5 + std::sin(i)) * std::cos(j); }

    [[nodiscard]] std::size_t terms() const override { return kSide * kSide; }
    [[nodiscard]] std::size_t dimension() const override { return 2 * kSide; }

    bool support(std::size_t term, std::vector<std::uint32_t>& coordinates) const override {
        coordinates.push_back(term / kSide);
        coordinates.push_back(kSide + term % kSide);
        return true;
    }

    double evaluate(std::size_t term, std::span<const double> weights, std::span<double> gradient) const override {
        const double error = weights[0] * weights[1] - get_entry(term / kSide, term % kSide);
        gradient[0] = error * weights[1];
        gradient[1] = error * weights[0];
        return error * error / 2;
    }
};

TEST_CASE("CustomLoss: every solver reaches the optimum, with a certified gap if there is a conjugate") {
    for (const double density : {1.0, 0.2}) {
        const Problem problem = generate({.l2 = 0.02}, {.rows = 600, .columns = 20, .density = density});
        const Vector optimum = problem.compute_minimizer(1.5);
        for (const bool conjugate : {false, true}) {
            for (const Solver solver : {automatic, sgd, hogwild, minibatch, gd, sag, saga, svrg, sdca, newton, lbfgs}) {
                INFO(name_of(solver), ", density ", density, ", conjugate ", conjugate);
                TrainOptions options = threaded(solver);
                options.custom_loss =
                    conjugate ? std::make_shared<LogisticWithConjugate>() : std::make_shared<Logistic>();
                if (solver == sdca && !conjugate) {
                    CHECK_THROWS_WITH_AS(train(problem.make_dataset(), options), Contains("without a conjugate"),
                                         UsageError);
                    continue;
                }
                const auto [model, summary] = train(problem.make_dataset(), problem.apply_to_options(options));
                const Vector w = extract_weights(model, problem.get_column_count());
                CHECK(compute_relative_gap(problem, w, optimum) < get_max_gap(solver));
                CHECK(summary.objective == doctest::Approx(problem.compute_objective(w)).epsilon(1e-6));
                REQUIRE(summary.gap.has_value() == conjugate);
                if (conjugate) CHECK(summary.gap >= compute_relative_gap(problem, w, optimum) - 1e-7);
                if (!is_stochastic(solver)) CHECK(summary.stop == (conjugate ? Stop::converged : Stop::stationary));
            }
        }
    }
}

TEST_CASE("ProximalOperator: each solver reaches the optimum, or rejects the operator") {
    const Problem lasso = generate({.l1 = 0.03}, {.rows = 600, .columns = 12});
    const Vector optimum = lasso.compute_minimizer(1.5);
    for (const Solver solver : {automatic, gd, sgd, minibatch, hogwild, saga, sdca, lbfgs}) {
        INFO(name_of(solver));
        TrainOptions options = threaded(solver);
        options.proximal = std::make_shared<Lasso>(lasso.l1);
        if (solver != automatic && solver != gd && solver != sgd && solver != minibatch) {
            CHECK_THROWS_WITH_AS(train(lasso.make_dataset(), options), Contains("use `solver` minibatch, gd, sgd"),
                                 UsageError);
            continue;
        }
        options.max_epochs = 300;
        const auto [model, summary] = train(lasso.make_dataset(), options);
        const Vector w = extract_weights(model, lasso.get_column_count());
        CHECK(compute_relative_gap(lasso, w, optimum) < get_max_gap(solver));
        CHECK(summary.objective == doctest::Approx(lasso.compute_objective(w)).epsilon(1e-6));
        if (!is_stochastic(solver)) CHECK(model.nonzero_weights() < lasso.get_column_count());
    }
}

TEST_CASE("FiniteSum: a convex sum reaches its optimum for each penalty and supported solver") {
    for (const double l1 : {0.0, 0.003}) {
        const Problem problem =
            remove_intercept(generate({.l2 = 0.01, .l1 = l1}, {.rows = 1000, .columns = 20, .density = 0.2}));
        const Vector optimum = problem.compute_minimizer(8);
        const std::vector<double> start(20, 0.5);
        for (const bool sparse : {false, true}) {
            for (const Solver solver : {automatic, sgd, hogwild, minibatch, gd, svrg, lbfgs}) {
                INFO(name_of(solver), ", sparse ", sparse, ", l1 ", l1);
                TrainOptions options = threaded(solver);
                options.l2 = problem.l2;
                options.l1 = l1;
                const Solution solution = minimize(LogisticSum(problem, sparse), start, options);
                CHECK(compute_relative_gap(problem, get_weights_with_intercept(solution), optimum) <
                      (is_stochastic(solver) ? 2e-2 : 1e-4));
                CHECK(solution.summary.objective ==
                      doctest::Approx(problem.compute_objective(get_weights_with_intercept(solution))));
                CHECK_FALSE(solution.summary.gap);
            }
        }
    }
}

TEST_CASE("FiniteSum: the proximal gradient recurrence updates coordinates outside every term's support") {
    Problem problem = remove_intercept(generate({.l2 = 0.1, .l1 = 0.02}, {.columns = 4, .density = 0.5}));
    for (Vector& row : problem.rows) row[3] = 0;
    Vector w{1, -1, 0.5, 2, 0};
    const Solution solution = minimize(LogisticSum(problem, true), std::span(std::begin(w), 4),
                                       {.solver = gd,
                                        .update = Update::plain,
                                        .l2 = problem.l2,
                                        .max_epochs = 5,
                                        .step = 0.5,
                                        .schedule = Schedule::constant,
                                        .proximal = std::make_shared<Lasso>(problem.l1)});
    for (int k = 0; k < 5; ++k) w = problem.apply_l1_proximal(w - 0.5 * problem.compute_gradient(w), 0.5);
    CHECK(norm(get_weights_with_intercept(solution) - w) < 1e-12);
}

TEST_CASE("FiniteSum: a nonconvex sum is minimized from the given start") {
    const RankOne sum;
    const std::vector<double> start(sum.dimension(), 0.5);
    for (const Solver solver : {automatic, sgd, hogwild, minibatch, gd, svrg, lbfgs}) {
        INFO(name_of(solver));
        const auto w = minimize(sum, start, threaded(solver)).weights;
        double max_error = 0;
        for (std::size_t term = 0; term < sum.terms(); ++term) {
            const std::size_t i = term / RankOne::kSide;
            const std::size_t j = term % RankOne::kSide;
            max_error = std::max(max_error, std::abs(w[i] * w[RankOne::kSide + j] - RankOne::get_entry(i, j)));
        }
        CHECK(max_error < 0.02);
    }
}

TEST_CASE("FiniteSum: under Hogwild a term's weights are constant during its evaluation") {
    struct ChangeCountingSum : RankOne {
        mutable std::atomic<int> change_count = 0;

        double evaluate(std::size_t term, std::span<const double> weights, std::span<double> gradient) const override {
            const double first = weights[0];
            const double second = weights[1];
            if (term % 512 == 0) std::this_thread::yield();
            const double value = RankOne::evaluate(term, weights, gradient);
            if (weights[0] != first || weights[1] != second) ++change_count;
            return value;
        }
    };
    const ChangeCountingSum sum;
    minimize(sum, std::vector(sum.dimension(), 0.5), {.solver = hogwild, .threads = 2, .tol = 0, .max_epochs = 3});
    CHECK(sum.change_count == 0);
}

TEST_CASE("FiniteSum: unsupported options and invalid supports are rejected") {
    const RankOne sum;
    const std::vector<double> start(sum.dimension(), 0.5);
    for (const Solver solver : {sag, saga, sdca, newton}) {
        CHECK_THROWS_WITH_AS(minimize(sum, start, {.solver = solver}), Contains("a finite sum is incompatible with"),
                             UsageError);
    }
    CHECK_THROWS_WITH_AS(minimize(sum, start, {.loss = Loss::hinge}), Contains("use train()"), UsageError);
    CHECK_THROWS_WITH_AS(minimize(sum, std::vector(3, 0.5)), Contains("dimension 192"), UsageError);
    CHECK_THROWS_WITH_AS(minimize(sum, std::vector<double>(192, NAN)), Contains("coordinate 0"), DataError);

    struct InvalidSupportSum : RankOne {
        std::uint32_t extra_coordinate = 0;

        bool support(std::size_t term, std::vector<std::uint32_t>& coordinates) const override {
            if (term == 7) coordinates.push_back(extra_coordinate);
            return RankOne::support(term, coordinates);
        }
    } invalid_sum;
    CHECK_THROWS_WITH_AS(minimize(invalid_sum, start), "term 7: coordinate 0 is in the support twice", DataError);
    invalid_sum.extra_coordinate = 192;
    CHECK_THROWS_WITH_AS(minimize(invalid_sum, start), "term 7: coordinate 192 is not below the dimension 192",
                         DataError);
    CHECK_THROWS_WITH_AS(gradient_error(invalid_sum, 7, start), "term 7: coordinate 192 is not below the dimension 192",
                         DataError);
    CHECK_THROWS_WITH_AS(gradient_error(sum, sum.terms(), start), Contains("9216 terms"), UsageError);
}

TEST_CASE("StepSearch: corrects an underestimated step size") {
    struct OverestimatedSmoothnessLoss : Logistic {
        [[nodiscard]] double smoothness() const override { return 250; }
    };
    const Problem problem = generate({.l2 = 0.01}, {.rows = 2000, .columns = 8});
    const Vector optimum = problem.compute_minimizer(2);
    for (const Solver solver : {sgd, hogwild, minibatch, sag, saga, svrg}) {
        INFO(name_of(solver));
        const auto gap = [&](bool search) {
            const TrainOptions options{.solver = solver,
                                       .threads = 1,
                                       .max_epochs = 5,
                                       .search_step = search,
                                       .custom_loss = std::make_shared<OverestimatedSmoothnessLoss>()};
            const Fit fit = train(problem.make_dataset(), problem.apply_to_options(options));
            return compute_relative_gap(problem, extract_weights(fit.model, 8), optimum);
        };
        CHECK(gap(false) > 0.2);
        CHECK(gap(true) < 0.03);
    }
}

TEST_CASE("GradientError: is zero for a correct derivative, and measures an incorrect one") {
    const Problem problem = generate({}, {.columns = 6, .density = 0.5});
    const std::vector<double> point{0.3, -1, 2, 0.1, -0.4, 0.7};
    for (std::size_t term = 0; term < problem.rows.size(); ++term) {
        CHECK(gradient_error(LogisticSum(problem, false), term, point) < 1e-8);
        CHECK(gradient_error(LogisticSum(problem, true), term, point) < 1e-8);
    }
    CHECK(gradient_error(Logistic(), -1, 0.7) < 1e-8);

    struct Biased : RankOne {
        double bias = 0;

        double evaluate(std::size_t term, std::span<const double> weights, std::span<double> gradient) const override {
            const double value = RankOne::evaluate(term, weights, gradient);
            gradient[1] += bias;
            return value;
        }
    } biased;
    biased.bias = 0.01;
    CHECK(gradient_error(biased, 5, std::vector(192, 0.5)) == doctest::Approx(0.01));
    biased.bias = std::numeric_limits<double>::quiet_NaN();
    CHECK(std::isinf(gradient_error(biased, 5, std::vector(192, 0.5))));

    struct WrongSign : Logistic {
        [[nodiscard]] double slope(double y, double z) const override { return -Logistic::slope(y, z); }
    };
    CHECK(gradient_error(WrongSign(), 1, 0) == doctest::Approx(1));
}

}  // namespace
}  // namespace stampede::test
