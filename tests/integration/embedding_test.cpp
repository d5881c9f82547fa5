// The library inside an application: concurrent fits, the application's locale, and its exceptions.

#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <clocale>
#include <cstdlib>
#include <future>
#include <locale>
#include <string>
#include <thread>

#include "support/custom_objectives.hpp"

namespace stampede::test {
namespace {

using enum Solver;

constexpr std::array kSolvers{automatic, sgd, hogwild, minibatch, gd, sag, saga, svrg, sdca, newton, lbfgs};

/// Large enough that the solvers use several threads.
const Problem& get_problem() {
    static const Problem kInstance = generate({.l2 = 1e-3}, {.rows = 6000, .columns = 100, .density = 0.1});
    return kInstance;
}

const Dataset& get_dataset() {
    static const Dataset kInstance = get_problem().make_dataset();
    return kInstance;
}

TrainOptions make_short_fit_options(Solver solver, std::size_t epochs = 3) {
    TrainOptions options = threaded(solver);
    options.tol = 0;
    options.max_epochs = epochs;
    return options;
}

/// The model's file and its export.
std::string fit_and_serialize(Solver solver) {
    TrainOptions options = make_short_fit_options(solver);
    if (solver == hogwild || solver == saga || solver == svrg) options.threads = 1;
    const auto [model, summary] = train(get_dataset(), options);
    std::string bytes = model.to_bytes() + summary.method;
    for (const ExportFormat format : {ExportFormat::json, ExportFormat::csv}) {
        model.export_to(format, [&](std::string_view text) { bytes += text; });
    }
    return bytes;
}

/// Sets the global C and C++ locales to use a decimal comma.
// NOLINTBEGIN(concurrency-mt-unsafe): no fit is running at the time.
class ScopedDecimalCommaLocale {
public:
    ScopedDecimalCommaLocale() {
        std::locale::global(std::locale(std::locale::classic(), new Punctuation));
        setenv("LOCPATH", STAMPEDE_TEST_LOCALES, 1);
        REQUIRE(std::setlocale(LC_NUMERIC, "de_DE") != nullptr);
    }
    ScopedDecimalCommaLocale(const ScopedDecimalCommaLocale&) = delete;
    ScopedDecimalCommaLocale& operator=(const ScopedDecimalCommaLocale&) = delete;
    ~ScopedDecimalCommaLocale() { std::locale::global(std::locale::classic()); }

private:
    class Punctuation : public std::numpunct<char> {
    protected:
        char do_decimal_point() const override { return ','; }
        char do_thousands_sep() const override { return '.'; }
        std::string do_grouping() const override { return "\3"; }
    };
};
// NOLINTEND(concurrency-mt-unsafe)

/// Not a `std::exception`, so that only rethrowing the original object can match it.
struct ApplicationError {};

/// Throws on one call, whichever thread makes it.
class FaultInjector {
public:
    explicit FaultInjector(int call_count) : remaining_call_count_(call_count) {}

    void count_call() const {
        if (remaining_call_count_.fetch_sub(1) == 0) throw ApplicationError();
    }

private:
    mutable std::atomic<int> remaining_call_count_;
};

TEST_CASE("Embedding: concurrent fits give the same bytes as sequential ones") {
    for (const Solver solver : kSolvers) {
        INFO(name_of(solver));
        const std::string expected = fit_and_serialize(solver);
        auto other = std::async(std::launch::async, fit_and_serialize, solver);
        CHECK((fit_and_serialize(solver) == expected));
        CHECK((other.get() == expected));
    }
}

TEST_CASE("Embedding: a decimal-comma locale does not affect the output") {
    const std::string expected = fit_and_serialize(automatic) + fit_and_serialize(minibatch);
    const ScopedDecimalCommaLocale locale;
    REQUIRE(std::to_string(0.5) == "0,500000");
    CHECK((fit_and_serialize(automatic) + fit_and_serialize(minibatch) == expected));
}

TEST_CASE("Embedding: an exception from a callback or a custom loss propagates, and does not affect the next fit") {
    struct FailingLoss : LogisticWithConjugate {
        explicit FailingLoss(int call_count) : fault_injector(call_count) {}

        FaultInjector fault_injector;

        [[nodiscard]] double slope(double y, double z) const override {
            fault_injector.count_call();
            return Logistic::slope(y, z);
        }
    };
    // With a third label the workers call the loss itself, instead of its lookup tables.
    Problem untabulated = get_problem();
    untabulated.labels[0] = 0;
    const Dataset rows = untabulated.make_dataset();
    for (const Solver solver : kSolvers) {
        INFO(name_of(solver));
        const std::string expected = fit_and_serialize(solver);
        TrainOptions options = make_short_fit_options(solver);
        options.callback = [](const Progress&) -> bool { throw ApplicationError(); };
        CHECK_THROWS_AS(train(get_dataset(), options), ApplicationError);
        options.callback = nullptr;
        for (const int call_count : {0, 3000, 11000}) {
            options.custom_loss = std::make_shared<FailingLoss>(call_count);
            CHECK_THROWS_AS(train(rows, options), ApplicationError);
        }
        CHECK((fit_and_serialize(solver) == expected));
    }
}

TEST_CASE("Embedding: an exception from a finite sum or a proximal operator propagates") {
    struct FailingSum : LogisticSum {
        FailingSum(bool sparse, int call_count) : LogisticSum(get_problem(), sparse), fault_injector(call_count) {}

        FaultInjector fault_injector;

        double evaluate(std::size_t term, std::span<const double> weights, std::span<double> gradient) const override {
            fault_injector.count_call();
            return LogisticSum::evaluate(term, weights, gradient);
        }
    };
    const std::vector<double> start(get_problem().get_column_count());
    for (const Solver solver : {sgd, hogwild, minibatch, gd, svrg, lbfgs}) {
        INFO(name_of(solver));
        CHECK_THROWS_AS(minimize(FailingSum(true, 0), start, make_short_fit_options(solver)), ApplicationError);
        CHECK_THROWS_AS(minimize(FailingSum(true, 11000), start, make_short_fit_options(solver)), ApplicationError);
        CHECK_THROWS_AS(minimize(FailingSum(false, 11000), start, make_short_fit_options(solver)), ApplicationError);
    }

    struct FailingOperator : Lasso {
        using Lasso::Lasso;

        void apply(std::span<double> /*weights*/, double /*step*/) const override { throw ApplicationError(); }
    };
    for (const Solver solver : {sgd, minibatch, gd}) {
        TrainOptions options = make_short_fit_options(solver);
        options.proximal = std::make_shared<FailingOperator>(0.1);
        CHECK_THROWS_AS(train(get_dataset(), options), ApplicationError);
    }
}

TEST_CASE("Embedding: a callback runs on the calling thread, and cancellation returns its last model") {
    for (const Solver solver : kSolvers) {
        INFO(name_of(solver));
        TrainOptions options = make_short_fit_options(solver, 100);
        Vector last_weights;
        options.callback = [&, caller = std::this_thread::get_id()](const Progress& progress) {
            CHECK(std::this_thread::get_id() == caller);
            last_weights = extract_weights(progress.model(), get_problem().get_column_count());
            return progress.epoch < 2;
        };
        const auto [model, summary] = train(get_dataset(), get_problem().apply_to_options(options));
        CHECK(summary.stop == Stop::cancelled);
        CHECK(summary.epochs == 2);
        CHECK(norm(extract_weights(model, get_problem().get_column_count()) - last_weights) == 0);
        CHECK(summary.objective == doctest::Approx(get_problem().compute_objective(last_weights)));
    }
}

TEST_CASE("Embedding: with history_every a callback can cancel within an epoch") {
    TrainOptions options = make_short_fit_options(sgd);
    options.history = true;
    options.history_every = 10;
    options.callback = [](const Progress& progress) { return progress.iteration < 30; };
    const Summary summary = train(get_dataset(), options).summary;
    CHECK(summary.stop == Stop::cancelled);
    REQUIRE(summary.history.size() == 3);
    CHECK(summary.objective == summary.history.back().objective);
}

}  // namespace
}  // namespace stampede::test
