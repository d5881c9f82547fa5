// With solver, update, step and schedule all given, every iterate must be that of the published recurrence.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/reference_solvers.hpp"

namespace stampede::test {
namespace {

constexpr double kRounding = 1e-11;

/// The update rules as published.
class ReferenceRule {
public:
    ReferenceRule(Update update, double beta, const Vector& zero) : update_(update), beta_(beta), m_(zero), v_(zero) {}

    Vector apply_update(const Vector& w, const Vector& g, double step) {
        constexpr double kEpsilon = 1e-8;
        ++k_;
        switch (update_) {
            case Update::plain:
                break;
            case Update::momentum:
                m_ = beta_ * m_ + g;
                return w - step * m_;
            case Update::nesterov:
                m_ = beta_ * m_ + g;
                return w - step * (g + beta_ * m_);
            case Update::adagrad:
                v_ += g * g;
                return w - step * g / (std::sqrt(v_) + kEpsilon);
            case Update::adam:
                m_ = beta_ * m_ + (1 - beta_) * g;
                v_ = 0.999 * v_ + 0.001 * g * g;
                return w -
                       step * m_ / (1 - std::pow(beta_, k_)) / (std::sqrt(v_ / (1 - std::pow(0.999, k_))) + kEpsilon);
            case Update::adamax:
                m_ = beta_ * m_ + (1 - beta_) * g;
                for (std::size_t j = 0; j < g.size(); ++j) v_[j] = std::max(0.999 * v_[j], std::abs(g[j]));
                return w - step * m_ / (1 - std::pow(beta_, k_)) / (v_ + kEpsilon);
            case Update::ftrl:
                m_ += g - (std::sqrt(v_ + g * g) - std::sqrt(v_)) / step * w;
                v_ += g * g;
                return -step * m_ / (std::sqrt(v_) + kEpsilon);
        }
        return w - step * g;
    }

private:
    Update update_;
    double beta_;
    double k_ = 0;
    Vector m_;
    Vector v_;
};

/// For the k-th update, from 1.
double compute_step_size(const TrainOptions& options, double k) {
    const double divisor = options.decay ? 1 + *options.decay * (k - 1) : k;
    const double first = options.step.value_or(1);
    if (options.schedule == Schedule::inverse) return first / divisor;
    if (options.schedule == Schedule::inverse_sqrt) return first / std::sqrt(divisor);
    return options.schedule == Schedule::exponential ? first * std::exp(1 - divisor) : first;
}

Vector project_onto_ball(Vector w, double radius) {
    const std::size_t last = w.size() - 1;
    const double intercept = std::exchange(w[last], 0);
    w *= std::min(1.0, radius / norm(w));
    w[last] = intercept;
    return w;
}

/// Every iterate, with the rows taken in order.
std::vector<Vector> compute_expected_iterates(const Problem& problem, const TrainOptions& options) {
    const std::size_t rows = problem.rows.size();
    const std::size_t batch = options.solver == Solver::gd ? rows : options.batch_size.value_or(1);
    ReferenceRule rule(options.update.value_or(Update::plain), options.momentum.value_or(0.9), problem.make_zero());
    std::vector<Vector> result;
    Vector w = problem.make_zero();
    Vector sum = w;
    for (std::size_t epoch = 0; epoch < options.max_epochs; ++epoch) {
        for (std::size_t first = 0; first < rows; first += batch) {
            const auto k = static_cast<double>(result.size() + 1);
            const double step = compute_step_size(options, k);
            w = problem.apply_l1_proximal(
                rule.apply_update(w, problem.compute_gradient(w, first, std::min(batch, rows - first)), step), step);
            if (options.max_norm) w = project_onto_ball(w, *options.max_norm);
            sum += w;
            result.push_back(options.average.value_or(false) ? sum / k : w);
        }
    }
    return result;
}

/// One row at a time, batches that leave a short last one, one batch of every row, and gradient descent.
std::vector<TrainOptions> make_solver_variants(TrainOptions options) {
    options.max_epochs = 4;
    options.update = options.update.value_or(Update::plain);
    options.schedule = options.schedule.value_or(Schedule::constant);
    std::vector<TrainOptions> variants;
    for (const std::size_t batch : {1, 5, 12}) {
        TrainOptions& stochastic = variants.emplace_back(options);
        stochastic.solver = batch == 1 ? Solver::sgd : Solver::minibatch;
        stochastic.batch_size = batch;
        stochastic.order = Order::cyclic;
        stochastic.history_every = 1;
    }
    variants.emplace_back(options).solver = Solver::gd;
    return variants;
}

void check_iterates(const Problem& problem, const TrainOptions& common) {
    for (const TrainOptions& options : make_solver_variants(common)) {
        INFO(name_of(options.solver), " on batches of ", options.batch_size.value_or(0));
        CHECK(distance(record_iterates(problem, options), compute_expected_iterates(problem, options)) < kRounding);
    }
}

/// The row that each update of `sgd` used; the number of rows if no row matches.
std::vector<std::size_t> infer_visited_rows(const Problem& problem, std::optional<Order> order, std::uint64_t seed) {
    std::vector<std::size_t> visited;
    Vector w = problem.make_zero();
    for (const Vector& next : record_iterates(problem, {.solver = Solver::sgd,
                                                        .update = Update::plain,
                                                        .max_epochs = 2,
                                                        .step = 0.01,
                                                        .schedule = Schedule::constant,
                                                        .seed = seed,
                                                        .order = order,
                                                        .history_every = 1})) {
        std::size_t i = 0;
        while (i < problem.rows.size() && norm(w - 0.01 * problem.compute_gradient(w, i, 1) - next) > kRounding) ++i;
        visited.push_back(i);
        w = next;
    }
    return visited;
}

TrainOptions make_gd_options(Update update, std::optional<double> step, std::size_t epochs) {
    return {.solver = Solver::gd,
            .update = update,
            .max_epochs = epochs,
            .step = step,
            .schedule = step ? Schedule::constant : Schedule::backtracking};
}

TEST_CASE("UpdateRule: each rule follows its recurrence, with the penalty on every weight") {
    for (const Problem& problem :
         {generate({.l2 = 0.1}, {}), generate({.loss = Loss::squared, .l2 = 0.1}, {.columns = 30, .density = 0.1})}) {
        for (const Update update :
             {Update::plain, Update::momentum, Update::adagrad, Update::adam, Update::adamax, Update::ftrl}) {
            INFO(name_of(update), " with ", name_of(problem.loss));
            check_iterates(problem, {.update = update, .step = 0.05});
        }
        for (const Update update : {Update::momentum, Update::nesterov, Update::adam, Update::adamax}) {
            INFO(name_of(update), " with a given momentum");
            check_iterates(problem, {.update = update, .step = 0.05, .momentum = 0.6});
        }
    }
}

TEST_CASE("Schedule: step sizes decay as 1/k, as 1/√k and exponentially") {
    const Problem problem = generate({.l2 = 0.1}, {});
    for (const Schedule schedule : {Schedule::inverse, Schedule::inverse_sqrt, Schedule::exponential}) {
        INFO(name_of(schedule));
        check_iterates(problem, {.step = 0.5, .schedule = schedule, .decay = 0.125});
        if (schedule != Schedule::exponential) check_iterates(problem, {.step = 0.5, .schedule = schedule});
    }
}

TEST_CASE("Averaging: returns the uniform mean of the iterates") {
    check_iterates(generate({.l2 = 0.1}, {}), {.step = 0.5, .average = true});
}

TEST_CASE("Penalty: L1 is a soft threshold after each update") {
    const Problem problem = generate({.l2 = 0.1, .l1 = 0.15}, {});
    check_iterates(problem, {.step = 0.5});
    CHECK(std::abs(record_iterates(problem, make_gd_options(Update::plain, 0.5, 20)).back()).min() == 0);
}

TEST_CASE("Penalty: max_norm projects the weights but not the intercept") {
    check_iterates(generate({}, {}), {.max_norm = 0.2, .step = 0.5});
}

TEST_CASE("Order: each epoch is a new seeded permutation of single rows") {
    const Problem problem = generate({.l2 = 0.1}, {.rows = 200});
    const auto visited = infer_visited_rows(problem, {}, 0);
    REQUIRE(visited.size() == 400);
    const auto middle = visited.begin() + 200;
    CHECK(std::ranges::max(visited) == 199);
    CHECK(std::set(visited.begin(), middle).size() == 200);
    CHECK(std::set(middle, visited.end()).size() == 200);
    CHECK_FALSE(std::equal(visited.begin(), middle, middle));
    int adjacent = 0;
    for (std::size_t k = 1; k < visited.size(); ++k) adjacent += visited[k] == visited[k - 1] + 1 ? 1 : 0;
    CHECK(adjacent < 10);
    CHECK(infer_visited_rows(problem, Order::shuffle, 0) == visited);
    CHECK(infer_visited_rows(problem, Order::shuffle, 1) != visited);
}

TEST_CASE("Order: random samples with replacement") {
    const auto visited = infer_visited_rows(generate({.l2 = 0.1}, {.rows = 200}), Order::random, 0);
    REQUIRE(visited.size() == 400);
    CHECK(std::ranges::max(visited) < 200);
    // 200·(1 − 1/e) = 126 distinct rows are expected, with a standard deviation of 4.4.
    const auto distinct = static_cast<double>(std::set(visited.begin(), visited.begin() + 200).size());
    CHECK(std::abs(distinct - 126) < 15);
}

TEST_CASE("GradientDescent: backtracking starts at 1 and stops when F decreases by η/2·‖∇F‖²") {
    const Problem problem = generate({.loss = Loss::squared, .l2 = 0.5}, {.columns = 6, .correlation = 0.7});
    for (const auto shrink : {std::optional<double>(), std::optional(0.5)}) {
        std::vector<Vector> expected;
        std::set<double> steps;
        for (Vector w = problem.make_zero(); expected.size() < 12; expected.push_back(w)) {
            const Vector g = problem.compute_gradient(w);
            double step = 1;
            while (problem.compute_objective(w - step * g) > problem.compute_objective(w) - step / 2 * dot(g, g)) {
                step *= shrink.value_or(0.8);
            }
            w -= step * g;
            steps.insert(step);
        }
        REQUIRE(steps.size() > 1);
        TrainOptions options = make_gd_options(Update::plain, {}, 12);
        options.shrink = shrink;
        CHECK(distance(record_iterates(problem, options), expected) < kRounding);
    }
}

TEST_CASE("GradientDescent: acceleration extrapolates by (k − 2)/(k + 1) with nonincreasing step sizes") {
    const Problem problem = generate({.loss = Loss::squared, .l1 = 0.1}, {.columns = 6, .correlation = 0.7});
    Problem smooth = problem;
    smooth.l1 = 0;
    for (const auto step_size : {std::optional(0.1), std::optional<double>()}) {
        std::vector<Vector> expected;
        Vector w = problem.make_zero();
        Vector before = w;
        double step = step_size.value_or(1);
        for (int k = 1; k <= 30; ++k) {
            const Vector extrapolated = w + (k - 2.0) / (k + 1.0) * (w - before);
            const Vector g = problem.compute_gradient(extrapolated);
            for (before = w;; step *= 0.8) {
                w = problem.apply_l1_proximal(extrapolated - step * g, step);
                const Vector change = w - extrapolated;
                const double bound =
                    smooth.compute_objective(extrapolated) + dot(g, change) + dot(change, change) / (2 * step);
                if (step_size || smooth.compute_objective(w) <= bound) break;
            }
            expected.push_back(w);
        }
        CHECK(distance(record_iterates(problem, make_gd_options(Update::nesterov, step_size, 30)), expected) <
              kRounding);
    }
}

TEST_CASE("SolverLoop: gradient_tol and step_tol stop at the first iterate that meets them") {
    const Problem problem = generate({.l2 = 0.1}, {});
    TrainOptions options = make_gd_options(Update::plain, 0.5, 1000);
    std::vector<Vector> expected = compute_expected_iterates(problem, options);
    auto last = expected.end();
    SUBCASE("‖∇F‖ ≤ ε") {
        options.gradient_tol = 1e-6;
        last =
            std::ranges::find_if(expected, [&](const Vector& w) { return norm(problem.compute_gradient(w)) <= 1e-6; });
    }
    SUBCASE("‖Δw‖ ≤ ε") {
        options.step_tol = 1e-6;
        last =
            std::ranges::adjacent_find(expected, [](const Vector& a, const Vector& b) { return norm(a - b) <= 1e-6; });
        ++last;
    }
    REQUIRE(last < expected.end());
    expected.erase(last + 1, expected.end());
    CHECK(distance(record_iterates(problem, options), expected) < kRounding);
    CHECK(train(problem.make_dataset(), problem.apply_to_options(options)).summary.stop == Stop::stationary);
}

TEST_CASE("SolverLoop: the history has each iterate's objective, gradient norm, step size, cost and gap") {
    const Problem problem = generate({.l2 = 0.1}, {});
    const double optimum = problem.compute_objective(problem.compute_minimizer(1));
    for (TrainOptions options : make_solver_variants({.tol = 1e-12, .step = 0.5, .schedule = Schedule::inverse})) {
        options.history = true;
        const auto history = train(problem.make_dataset(), problem.apply_to_options(options)).summary.history;
        const auto expected = compute_expected_iterates(problem, options);
        REQUIRE(history.size() == expected.size());
        for (std::size_t k = 0; k < history.size(); ++k) {
            const double objective = problem.compute_objective(expected[k]);
            CHECK(history[k].iteration == k + 1);
            CHECK(history[k].step == doctest::Approx(0.5 / static_cast<double>(k + 1)));
            CHECK(history[k].objective == doctest::Approx(objective).epsilon(kRounding));
            CHECK(history[k].gradient_norm ==
                  doctest::Approx(norm(problem.compute_gradient(expected[k]))).epsilon(kRounding));
            CHECK(history[k].gap >= (objective - optimum) / optimum);
        }
        // A multiplication and an addition for each entry, once for the score and once for the gradient.
        CHECK(history.back().operations == doctest::Approx(4 * (4 * 12 * 3)));
    }
}

TEST_CASE("Perceptron: adds each misclassified row until an epoch has no mistake") {
    Problem problem = generate({}, {.rows = 40});
    for (std::size_t i = 0; i < 40; ++i) problem.labels[i] = problem.rows[i][0] - problem.rows[i][2] > 0.3 ? 1 : -1;
    Vector w = problem.make_zero();
    std::size_t epochs = 0;
    for (bool had_mistake = true; std::exchange(had_mistake, false); ++epochs) {
        for (std::size_t i = 0; i < 40; ++i) {
            if (problem.labels[i] * dot(w, problem.rows[i]) > 0) continue;
            w += problem.labels[i] * problem.rows[i];
            had_mistake = true;
        }
    }
    REQUIRE(epochs > 2);
    const auto [model, summary] = train(problem.make_dataset(), {.loss = Loss::perceptron, .order = Order::cyclic});
    CHECK(norm(extract_weights(model, 3) - w) == 0);
    CHECK(summary.epochs == epochs);
    CHECK(summary.stop == Stop::separable);
}

TEST_CASE("Stagewise: takes steps of constant length in the L2 or L1 norm") {
    const Problem problem = generate({.loss = Loss::squared}, {.rows = 40, .columns = 5, .correlation = 0.4});
    for (const Norm path : {Norm::l2, Norm::l1}) {
        std::vector<Vector> expected;
        for (Vector w = problem.make_zero(); expected.size() < 60; expected.push_back(w)) {
            Vector g = problem.compute_gradient(w);
            g[5] = 0;
            if (path == Norm::l1) g[std::abs(g) < std::abs(g).max()] = 0;
            w -= 0.02 * g / norm(g);
        }
        const TrainOptions options{
            .solver = Solver::stagewise, .intercept = false, .max_epochs = 60, .step = 0.02, .path_norm = path};
        CHECK(distance(record_iterates(problem, options), expected) < 1e-6);
    }
}

}  // namespace
}  // namespace stampede::test
