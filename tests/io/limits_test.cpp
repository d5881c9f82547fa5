#include "data/limits.hpp"

#include <sys/resource.h>

#include "base/format.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

/// Repeats `row`, replacing {0} with each number from 0 to count − 1.
std::string make_numbered_rows(std::string_view row, std::size_t count) {
    std::string text;
    for (std::size_t number = 0; number < count; ++number) text += format_arguments(row, std::make_format_args(number));
    return text;
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Limits: excess fields are reported with their count, in any row") {
    check_throws([&] { read("y" + repeat_text(",", kMaxColumnCount) + "\n"); }, {"1000001 fields", "limit of 1000000"});
    const std::string rows = "y,a\n" + repeat_text("1,2\n", 100'000);
    check_throws([&] { read(rows + "1,2" + repeat_text(",", 2 * kMaxColumnCount) + "\n"); },
                 {":100002:", "2000002 fields"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Limits: a row just over the size limit is rejected at any position") {
    const std::string row = "1 1:1" + std::string(kMaxRowBytes, ' ') + "\n";
    check_throws([&] { read(row); }, {"limit of 64 MB"});
    check_throws([&] { read(repeat_text("1 1:1\n", 100'000) + row); }, {"limit of 64 MB"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Limits: the dictionary is limited to half of the memory") {
    const std::string table = "y,a\n" + make_numbered_rows("1,c{0}\n", 600'000);
    check_throws([&] { read(table, {.categorical = {"a"}, .memory = 64 << 20U}); }, {"MB", "`hash_bits`", "`memory`"});
    CHECK(read(table, {.categorical = {"a"}, .hash_bits = 4, .memory = 64 << 20U}).features() == 16);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Limits: excess classes, hash bits and weights are rejected") {
    check_throws([&] { read(make_numbered_rows("c{0} 1:1\n", kMaxClassCount + 1)); }, {"more than 100000", "`label`"});
    const Dataset numbers = read(make_numbered_rows("{0} 1:1\n", kMaxClassCount + 1));
    check_throws([&] { train(numbers, {.loss = Loss::logistic}); }, {"more than 100000 classes", "`loss=squared`"});
    check_throws<UsageError>([&] { read("y,a\n1,b\n", {.hash_bits = 31}); }, {"`hash_bits`", "at most 30"});
    const Dataset wide =
        read(make_numbered_rows("c{0} 1{0}1:1 1{0}2:1 1{0}3:1 1{0}4:1 1{0}5:1\nc{0}\n", kMaxClassCount));
    check_throws([&] { train(wide, {.loss = Loss::logistic}); },
                 {"500000 features times 100000 classes", "MB are allowed", "`hash_bits`"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Limits: a solver whose state exceeds the memory limit is rejected") {
    const Dataset data = read(make_numbered_rows("c{0} 1{0}1:1\n", 1000), {.memory = 64 << 20U});
    check_throws([&] { train(data, {.solver = Solver::lbfgs, .loss = Loss::logistic}); },
                 {"but 64 MB", "`memory`", "`hash_bits`"});
    CHECK(train(data, {.solver = Solver::sgd, .loss = Loss::logistic, .max_epochs = 1}).summary.epochs == 1);
}

// AddressSanitizer's shadow memory exceeds any such limit.
#ifndef __SANITIZE_ADDRESS__
TEST_CASE("Limits: the available memory respects resource limits") {
    const std::uint64_t lower_limit = get_memory_limit() - 4096;
    for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
        rlimit original{};
        getrlimit(resource, &original);
        const rlimit reduced{lower_limit, original.rlim_max};
        setrlimit(resource, &reduced);
        CHECK(get_memory_limit() == lower_limit);
        setrlimit(resource, &original);
    }
}
#endif

}  // namespace
}  // namespace stampede::testing
