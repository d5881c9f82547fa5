#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>
#include <unistd.h>

#include "stampede/error.hpp"
#include "stampede/read.hpp"
#include "support/problem.hpp"

namespace stampede::testing {
namespace {

struct CheckpointFixture {
    std::filesystem::path file =
        std::filesystem::temp_directory_path() / ("stampede-state-" + std::to_string(getpid()));
    ~CheckpointFixture() { std::filesystem::remove(file); }

    /// Stops after `stop_epoch` epochs, once by `max_epochs` and once by the callback, and resumes each time.
    void check_resumes(const Problem& problem, std::size_t stop_epoch) const {
        const Dataset data = problem.make_dataset();
        const Fit uninterrupted = train(data, problem.options);
        REQUIRE(uninterrupted.summary.epochs > stop_epoch);
        for (const bool cancels : {false, true}) {
            TrainOptions first = problem.options;
            first.checkpoint = file;
            if (cancels) first.callback = [&](const Progress& now) { return now.epoch < stop_epoch; };
            if (!cancels) first.max_epochs = stop_epoch;
            CHECK(train(data, first).summary.epochs == stop_epoch);
            TrainOptions second = problem.options;
            second.resume = file;
            const Fit resumed = train(data, second);
            CHECK(resumed.summary.epochs == uninterrupted.summary.epochs);
            CHECK(resumed.summary.method == uninterrupted.summary.method);
            CHECK(resumed.summary.fallbacks == uninterrupted.summary.fallbacks);
            CHECK((resumed.model.to_bytes() == uninterrupted.model.to_bytes()));
        }
    }
};

TEST_CASE_FIXTURE(CheckpointFixture, "Checkpoint: every solver resumes to the bytes of an uninterrupted run") {
    for (std::size_t solver = 0; solver < names_of(Solver{}).size(); ++solver) {
        CAPTURE(names_of(Solver{})[solver]);
        const TrainOptions options{.solver = static_cast<Solver>(solver), .threads = 1, .tol = 0, .max_epochs = 4};
        check_resumes(generate({.columns = 100, .density = 0.05}, options), 2);
        check_resumes(generate({.decades = 2, .offset = 3, .classes = 3}, options), 2);
    }
    for (const Solver solver : {Solver::sgd, Solver::minibatch, Solver::gd}) {
        for (const Update update : {Update::nesterov, Update::adam}) {
            check_resumes(
                generate({.columns = 100, .density = 0.05}, {.solver = solver, .update = update, .max_epochs = 5}), 3);
        }
    }
}

TEST_CASE_FIXTURE(CheckpointFixture, "Checkpoint: resumes on several threads, and after a fallback") {
    check_resumes(generate({.rows = 6000, .columns = 2500, .density = 0.01}, {.threads = 3, .l1 = 1e-4}), 7);
    const Problem nonsmooth = generate({.rows = 200, .columns = 300, .density = 0.05, .decades = 1},
                                       {.solver = Solver::sdca, .loss = Loss::hinge, .tol = 1e-12});
    const Summary summary = nonsmooth.run_fit().summary;
    REQUIRE(summary.fallbacks.size() == 1);
    REQUIRE(summary.fallbacks[0].solver == Solver::newton);
    REQUIRE(summary.fallbacks[0].epoch < summary.epochs - 2);
    check_resumes(nonsmooth, summary.epochs - 2);
}

TEST_CASE_FIXTURE(CheckpointFixture, "Checkpoint: rejects other data, another problem and a corrupted file") {
    Problem problem = generate({.rows = 20, .columns = 2}, {.max_epochs = 1, .checkpoint = file});
    (void)problem.run_fit();
    problem.options = {.resume = file};
    Problem other = problem;
    other.x[7][1] += 1;
    CHECK_THROWS_WITH_AS((void)other.run_fit(), doctest::Contains("other data"), DataError);
    other = problem;
    other.options.l2 = 0.5;
    CHECK_THROWS_WITH_AS((void)other.run_fit(), doctest::Contains("another loss, penalty"), DataError);

    std::ifstream in(file, std::ios::binary);
    const std::string contents(std::istreambuf_iterator<char>(in), {});
    for (std::size_t offset = 0; offset < contents.size(); offset += 37) {
        std::string corrupted = contents;
        corrupted[offset] ^= 1;
        for (const std::string& invalid : {corrupted, contents.substr(0, offset)}) {
            std::ofstream(file, std::ios::binary) << invalid;
            CHECK_THROWS_AS((void)problem.run_fit(), DataError);
        }
    }
}

TEST_CASE("Checkpoint: version 1 restores the solver's state and reaches the released version's result") {
    const std::filesystem::path directory = STAMPEDE_SOURCE_DIR "/tests/train/fixtures";
    const Dataset data = read_dataset(directory / "rows.svm");
    // Each file was written after one epoch. The objectives are those of version 0.1.0 after three.
    for (const auto& [solver, expected] :
         std::vector<std::pair<Solver, double>>{{Solver::sdca, 0.5408917875674732},
                                                {Solver::newton, 0.5406621293943602},
                                                {Solver::lbfgs, 0.5406621092271112},
                                                {Solver::saga, 0.5425492642457733},
                                                {Solver::minibatch, 0.5559771642537055}}) {
        const std::string name = std::string(name_of(solver)) + "-v1.checkpoint";
        CAPTURE(name);
        const Summary summary =
            train(data, {.solver = solver, .threads = 1, .tol = 0, .max_epochs = 3, .resume = directory / name})
                .summary;
        CHECK_FALSE(summary.method.contains("from the weights"));
        CHECK(summary.objective == doctest::Approx(expected).epsilon(1e-7));
    }
    // This one was written at epoch 85, after SDCA had stalled.
    const Summary summary = train(data, {.solver = Solver::sdca,
                                         .threads = 1,
                                         .loss = Loss::hinge,
                                         .tol = 1e-13,
                                         .resume = directory / "fallback-v1.checkpoint"})
                                .summary;
    CHECK(summary.fallbacks == std::vector<Fallback>{{Solver::newton, 85}});
    CHECK(summary.gap.value() < 1e-11);
}

TEST_CASE("Checkpoint: with other solver settings, version 1 resumes from its weights") {
    Problem problem{.x = {{1, 0}, {0, 2}, {1, 1}, {-1, 3}}, .y = {1, 0, 1, 0}, .options = {.tol = 1e-8}};
    const double optimum = problem.run_fit().summary.objective;
    problem.options = {
        .solver = Solver::sdca, .threads = 1, .resume = STAMPEDE_SOURCE_DIR "/tests/io/fixtures/sdca-v1.checkpoint"};
    CHECK(problem.run_fit().summary.objective == doctest::Approx(optimum).epsilon(1e-4));
    // A negligible step preserves the checkpoint's objective, which is well below the initial log 2.
    problem.options = {.solver = Solver::gd, .max_epochs = 1, .step = 1e-9, .resume = problem.options.resume};
    CHECK(problem.run_fit().summary.objective < (optimum + std::log(2)) / 2);
}

}  // namespace
}  // namespace stampede::testing
