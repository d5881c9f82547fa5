#include "train/memory_budget.hpp"

#include <cstdint>
#include <memory>
#include <vector>

#include <doctest/doctest.h>

#include "data/samples.hpp"
#include "stampede/error.hpp"
#include "support/problem.hpp"

namespace stampede::testing {
namespace {

constexpr std::uint64_t kMegabyte = 1 << 20U;

Dataset limit_memory(const Dataset& data, std::uint64_t megabytes) {
    auto samples = std::make_shared<Samples>(data.samples());
    samples->memory = megabytes * kMegabyte;
    return Dataset(samples);
}

TEST_CASE("MemoryBudget: a Hessian that exceeds the limit is not used by any solver or fallback") {
    // Newton's method needs about 2.7 MB for this Hessian, and the program 16 MB.
    const Problem problem =
        generate({.rows = 600, .columns = 290, .density = 0.05}, {.threads = 1, .loss = Loss::squared});
    const Dataset unlimited = problem.make_dataset();
    const Dataset limited = limit_memory(unlimited, 18);
    TrainOptions options = problem.options;
    options.l2 = 0;
    const Summary expected = train(unlimited, options).summary;
    const Summary summary = train(limited, options).summary;
    CHECK(expected.solver == Solver::newton);
    CHECK(summary.solver == Solver::lbfgs);
    CHECK(summary.method.starts_with("diagonal"));
    CHECK(summary.fallbacks.empty());
    CHECK(summary.objective == doctest::Approx(expected.objective).epsilon(1e-4));

    options = {.solver = Solver::sdca, .threads = 1, .loss = Loss::squared, .tol = 1e-13};
    CHECK(train(unlimited, options).summary.fallbacks.at(0).solver == Solver::newton);
    const std::vector<Fallback> fallbacks = train(limited, options).summary.fallbacks;
    REQUIRE(fallbacks.size() == 1);
    CHECK(fallbacks[0].solver == Solver::lbfgs);

    options.solver = Solver::newton;
    CHECK_THROWS_WITH_AS(train(limited, options), doctest::Contains("but 18 MB are allowed"), DataError);
}

TEST_CASE("MemoryBudget: counts the program, padded outputs and concurrent fits") {
    const Dataset data = limit_memory(generate({}, {}).make_dataset(), 64);
    const auto allows_sdca = [&](std::size_t feature_count, std::size_t output_count, std::size_t fit_count) {
        return MemoryBudget(data.samples(), {feature_count, output_count, false}, {}, 1, fit_count)
            .allows_solver(Solver::sdca);
    };
    CHECK(allows_sdca(1'000'000, 1, 1));
    CHECK_FALSE(allows_sdca(1'600'000, 1, 1));
    CHECK_FALSE(allows_sdca(300'000, 3, 1));
    CHECK_FALSE(allows_sdca(1'000'000, 1, 2));
}

}  // namespace
}  // namespace stampede::testing
