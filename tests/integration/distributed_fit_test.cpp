#include "integration/distributed_fit.hpp"
#include "base/format.hpp"
#include "stampede/tune.hpp"
#include "stampede/validation.hpp"

namespace stampede::testing {
namespace {

const Generator kDense{.rows = 600, .columns = 8, .decades = 2, .offset = 3, .sorted = true};
const Generator kSparse{.rows = 900, .columns = 400, .density = 0.03, .sorted = true};

void check_optimum(const Generator& generator, const TrainOptions& requested_options, double tolerance = 1e-4) {
    const TempDirectoryFixture files;
    const Problem problem = generate(generator, requested_options);
    const TrainOptions& options = problem.options;
    const auto path = files.write(format_libsvm(problem));
    TrainOptions reference_options = options;
    reference_options.solver = Solver::automatic;
    reference_options.max_epochs.reset();
    reference_options.tol = 1e-7;
    const double optimum = problem.compute_objective(train(read_dataset(path), reference_options).model);
    for (const std::size_t rank_count : {2, 4}) {
        CAPTURE(rank_count);
        const Fit fit = fit_on_ranks(rank_count, {path}, options);
        CHECK(problem.compute_objective(fit.model) <= optimum * (1 + tolerance));
        CHECK(fit.summary.objective == doctest::Approx(problem.compute_objective(fit.model)).epsilon(1e-6));
        if (options.solver != Solver::minibatch) CHECK(fit.summary.stop == Stop::converged);
    }
}

TEST_CASE("Distributed: matches the single-process optimum for each loss, on rows sorted by label") {
    for (const Loss loss : {Loss::logistic, Loss::hinge, Loss::squared_hinge, Loss::squared, Loss::huber,
                            Loss::quantile, Loss::poisson}) {
        CAPTURE(name_of(loss));
        check_optimum(kDense, {.loss = loss});
        check_optimum(kSparse, {.loss = loss});
    }
}

TEST_CASE("Distributed: matches the single-process optimum for each solver") {
    for (const Solver solver : {Solver::sdca, Solver::newton, Solver::lbfgs, Solver::gd, Solver::minibatch}) {
        CAPTURE(name_of(solver));
        const bool is_stochastic = solver == Solver::minibatch;
        for (Generator generator : {kDense, kSparse}) {
            generator.classes = solver == Solver::newton ? 2 : 3;
            generator.decades = 0;
            check_optimum(generator, {.solver = solver, .l2 = 0.02, .max_epochs = is_stochastic ? 30 : 3000},
                          is_stochastic ? 1e-2 : 1e-4);
        }
    }
}

TEST_CASE("Distributed: matches the single-process optimum for each penalty") {
    check_optimum(kSparse, {.l1 = 2e-3});
    check_optimum(kSparse, {.nonnegative = true, .intercept = false});
    check_optimum(kDense, {.l2 = 0.01, .standardize = true});
}

TEST_CASE("Distributed: defaults that follow the label scale use the labels of all ranks") {
    const TempDirectoryFixture files;
    for (const Loss loss : {Loss::huber, Loss::quantile}) {
        const auto path = files.write(format_libsvm(generate(kDense, {.loss = loss})));
        const Summary expected = train(read_dataset(path), {.loss = loss}).summary;
        const Summary actual = fit_on_ranks(3, {path}, {.loss = loss}).summary;
        CHECK(actual.l2 == doctest::Approx(expected.l2).scale(0).epsilon(1e-9));
        CHECK(actual.objective == doctest::Approx(expected.objective).epsilon(2e-4));
    }
}

TEST_CASE("Distributed: converges with several threads per rank") {
    const TempDirectoryFixture files;
    const Problem problem = generate({.rows = 12'000, .columns = 300, .density = 0.1, .sorted = true}, {});
    const auto path = files.write(format_libsvm(problem));
    const Fit fit = fit_on_ranks(2, {path}, {.solver = Solver::sdca, .threads = 2});
    CHECK(fit.summary.stop == Stop::converged);
    CHECK(fit.summary.objective == doctest::Approx(problem.run_fit().summary.objective).epsilon(1e-4));
}

TEST_CASE("Distributed: balanced class weights count the rows of all ranks") {
    const TempDirectoryFixture files;
    const auto path = files.write(repeat_text("0 1:1\n", 90) + repeat_text("1 1:1\n", 10));
    const Model model = fit_on_ranks(4, {path}, {.l2 = 1e6, .tol = 1e-10, .balance_classes = true}).model;
    CHECK(std::abs(model.intercepts()[0]) < 1e-4);
}

TEST_CASE("Distributed: a resumed fit is bitwise identical to an uninterrupted one") {
    const TempDirectoryFixture files;
    const auto path = files.write(format_libsvm(generate(kSparse, {})));
    for (const Solver solver : {Solver::sdca, Solver::minibatch, Solver::lbfgs}) {
        const TrainOptions uninterrupted{.solver = solver, .tol = 0, .max_epochs = 4};
        TrainOptions first = uninterrupted;
        first.max_epochs = 2;
        first.checkpoint = files.temp_directory / "state";
        fit_on_ranks(3, {path}, first);
        TrainOptions resumed = uninterrupted;
        resumed.resume = first.checkpoint;
        CHECK(fit_on_ranks(3, {path}, resumed).model.to_bytes() ==
              fit_on_ranks(3, {path}, uninterrupted).model.to_bytes());
        CHECK(get_error_message(2, [&](const auto& cluster) {
                  train(read_share(cluster, {path}), resumed);
              }).find("rank count") != std::string::npos);
    }
}

TEST_CASE("Distributed: different checkpoints or initial models are rejected") {
    const TempDirectoryFixture files;
    const auto path = files.write(format_libsvm(generate(kSparse, {})));
    const auto make_checkpoint_path = [&](std::size_t rank) {
        return files.temp_directory / format_text("state{}", rank);
    };
    std::vector<Model> models;
    for (const std::size_t rank : {0, 1}) {
        TrainOptions options{.tol = 0, .max_epochs = 1 + rank};
        options.checkpoint = make_checkpoint_path(rank);
        models.push_back(fit_on_ranks(2, {path}, options).model);
    }
    CHECK(get_error_message(2, [&](const auto& cluster) {
              TrainOptions options;
              options.resume = make_checkpoint_path(cluster->rank());
              train(read_share(cluster, {path}), options);
          }).starts_with("the ranks differ in their copies"));
    CHECK(get_error_message(2, [&](const auto& cluster) {
              train(read_share(cluster, {path}), {}, models[cluster->rank()]);
          }).starts_with("the ranks differ in the model"));
}

TEST_CASE("Distributed: early stopping uses the validation rows of rank 0") {
    const TempDirectoryFixture files;
    const auto path = files.write(repeat_text("1 1:1\n0 2:1\n", 50));
    const Paths valid{path, files.write("0 1:1\n1 2:1\n", "reversed")};
    const auto errors = run_ranks(2, [&](const auto& cluster) {
        const Dataset data = read_share(cluster, {path});
        const TrainOptions options{.solver = Solver::gd, .tol = 0, .max_epochs = 4, .step = 0.1};
        const auto result = train_validated(data, read_like(data, {valid[cluster->rank()]}), options, {.patience = 1});
        CHECK(result.fit.summary.stop == Stop::max_epochs);
    });
    CHECK(errors.empty());
}

TEST_CASE("Distributed: an error on one rank ends all ranks with one message") {
    const TempDirectoryFixture files;
    const auto path = files.write(format_libsvm(generate(kSparse, {})));
    const auto get_error_for_options = [&](const std::function<TrainOptions(std::size_t rank)>& make_options) {
        return get_error_message(
            3, [&](const auto& cluster) { train(read_share(cluster, {path}), make_options(cluster->rank())); });
    };
    CHECK(get_error_for_options([](std::size_t rank) {
              return TrainOptions{
                  .callback = [rank](const Progress&) { return rank == 0 || (throw Error("broken"), true); }};
          }) == "broken");
    CHECK(get_error_for_options([](std::size_t rank) {
              return TrainOptions{.l2 = 1 + rank};
          }).starts_with("the ranks differ"));
    CHECK(get_error_for_options([](std::size_t rank) {
              return TrainOptions{.tol = 0, .max_epochs = 2 + rank};
          }).starts_with("collective mismatch: rank 1"));
    CHECK(get_error_for_options([](std::size_t) {
              return TrainOptions{.solver = Solver::hogwild};
          }).find("minibatch") != std::string::npos);
    CHECK(get_error_message(2, [&](const auto& cluster) { tune(read_share(cluster, {path})); }).find("one process") !=
          std::string::npos);
}

TEST_CASE("Distributed: the label scale and the row of an invalid label refer to all rows") {
    const TempDirectoryFixture files;
    std::string text;
    for (int row = 1; row <= 301; ++row) text += format_text("{} 1:{}\n", 290 - row, row % 7);
    const auto path = files.write(text);
    CHECK(fit_on_ranks(3, {path}, {.loss = Loss::huber}).model.settings().huber_delta == 75);
    const auto errors =
        run_ranks(3, [&](const auto& cluster) { train(read_share(cluster, {path}), {.loss = Loss::gamma}); });
    REQUIRE_FALSE(errors.empty());
    for (const std::string& error : errors) CHECK(error.starts_with("row 290 has the label 0"));
}

TEST_CASE("Distributed: one rank's callback cancels the fit on all ranks") {
    const TempDirectoryFixture files;
    const auto path = files.write(format_libsvm(generate(kSparse, {})));
    const auto errors = run_ranks(3, [&](const auto& cluster) {
        TrainOptions options{.tol = 0};
        if (cluster->rank() == 2) options.callback = [](const Progress& progress) { return progress.epoch < 3; };
        const Summary summary = train(read_share(cluster, {path}), options).summary;
        CHECK(summary.stop == Stop::cancelled);
        CHECK(summary.epochs == 3);
    });
    CHECK(errors.empty());
}

}  // namespace
}  // namespace stampede::testing
