#include <random>
#include <set>

#include "base/format.hpp"
#include "data/pager.hpp"
#include "objective/epoch_order.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

constexpr std::uint64_t kLeastMemory = std::uint64_t{64} << 20U;

/// Rows sorted by label, with `width` features each, that take more than half of the least memory.
std::string sorted_rows(std::size_t width, unsigned spread) {
    constexpr std::size_t kVariety = 1000;
    std::mt19937 random(5);
    std::string text;
    for (const unsigned label : {0, 1}) {
        std::string rows;
        for (std::size_t row = 0; row < kVariety; ++row) {
            rows += std::to_string(label);
            for (std::size_t at = 0; at < width; ++at)
                rows +=
                    format_text(" {}:{}", at * spread + random() % spread, random() % (at == 0 ? 5 + 4 * label : 7));
            rows += '\n';
        }
        text += repeat_text(rows, 2800 / width);
    }
    return text;
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "rows that outgrow the memory go to disk, and give the same optimum") {
    for (const unsigned spread : {2, 9}) {
        const auto path = write(sorted_rows(20, spread));
        const Dataset held = read_dataset(path);
        const Dataset spilled = read_dataset(path, capture_notices({.memory = kLeastMemory}));
        check_contains(notices, {"temporary file"});
        REQUIRE(spilled.samples().pager);
        CHECK_FALSE(held.samples().pager);
        CHECK(spilled.samples().rows.is_dense() == (spread == 2));
        held.save(temp_directory / "held");
        spilled.save(temp_directory / "spilled");
        CHECK((read_file(temp_directory / "held") == read_file(temp_directory / "spilled")));

        const Dataset mapped = read_dataset(temp_directory / "spilled", {.memory = kLeastMemory});
        REQUIRE(mapped.samples().pager);
        const TrainOptions options{.l2 = 1e-2};
        CHECK(train(spread == 2 ? spilled : mapped, options).summary.objective ==
              doctest::Approx(train(held, options).summary.objective).epsilon(1e-4));
    }
}

TEST_CASE("an epoch behind a pager visits every run once, a few blocks at a time") {
    constexpr std::size_t kRows = 300'003;
    constexpr std::size_t kRun = 4;
    Samples samples;
    const Buffer<float> values(kRows * 100);
    samples.rows = {.count = kRows, .width = 100, .values = values.data()};
    const Pager pager(samples, kLeastMemory, 1);
    const EpochOrder order(kRows, kRun, Order::shuffle, 3, 1, &pager);
    const std::size_t block = pager.block_rows() / kRun;
    std::vector<int> visits(kRows);
    std::set<std::size_t> first_blocks;
    std::set<std::size_t> last_blocks;
    for (std::size_t position = 0; position < order.size(); ++position) {
        const RowRange run = order[position];
        for (std::size_t row = run.first; row < run.first + run.count; ++row) ++visits[row];
        if (position < block) first_blocks.insert(run.first / kRun / block);
        if (position + 200 >= order.size()) last_blocks.insert(run.first / kRun / block);
    }
    CHECK((visits == std::vector<int>(kRows, 1)));
    for (const auto& blocks : {first_blocks, last_blocks}) {
        CHECK(blocks.size() <= pager.window_blocks());
        CHECK(blocks.size() + 1 >= pager.window_blocks());
    }
    CHECK(*first_blocks.rbegin() > 2 * pager.window_blocks());
}

}  // namespace
}  // namespace stampede::testing
