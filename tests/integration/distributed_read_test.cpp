#include <random>

#include "base/format.hpp"
#include "integration/distributed_fit.hpp"
#include "support/compression.hpp"

namespace stampede::testing {
namespace {

/// The shards must define the same problem as one process reads from `all_paths`.
void check_same_problem(const std::vector<Paths>& shards, const Paths& all_paths,
                        const ReadOptions& read_options = {}) {
    const TrainOptions options{.l2 = 0.1, .tol = 1e-9};
    const Dataset data = read_datasets(all_paths, read_options);
    const Fit single_process = train(data, options);
    const Fit distributed = fit_on_ranks(shards, options, read_options);
    CHECK(distributed.summary.objective == doctest::Approx(single_process.summary.objective).epsilon(1e-7));
    CHECK(distributed.model.classes() == single_process.model.classes());
    REQUIRE(distributed.model.features() == single_process.model.features());
    for (std::size_t feature = 0; feature < single_process.model.features(); ++feature) {
        CHECK(distributed.model.feature_name(feature) == single_process.model.feature_name(feature));
    }
    run_ranks(shards.size(), [&](const auto& cluster) {
        CHECK(rows_on_all_ranks(read_share(cluster, shards[cluster->rank()], read_options)) == data.rows());
    });
}

void check_sharding(std::size_t rank_count, const Paths& paths, const ReadOptions& read_options = {}) {
    CAPTURE(rank_count);
    check_same_problem(std::vector(rank_count, paths), paths, read_options);
}

/// Sorted by label, with categories that only later rows have, missing values, large timestamps, and notes that span
/// lines.
std::string make_table(std::size_t rows, char separator) {
    std::mt19937_64 random(rows);
    std::string text = "label,town,time,size,note\n";
    for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t class_index = 3 * row / rows;
        const std::string size = row > rows / 2 && random() % 4 == 0 ? "" : std::to_string(random() % 9 + class_index);
        text += format_text("kind{},town{},{},{},{}\n", class_index, random() % 7 + 3 * class_index,
                            1'700'000'000 + random() % 5, size,
                            separator == ',' ? "\"one\nkind0,town0,1,1,two\n\"" : "plain");
    }
    if (separator != ',') std::ranges::replace(text, ',', separator);
    return text;
}

TEST_CASE("Sharding: each row goes to one rank, for any shard boundary and line terminator") {
    const TempDirectoryFixture files;
    for (const std::string end : {"\n", "\r\n", "\r"}) {
        const auto path =
            files.write(format_text("\xEF\xBB\xBF"
                                    "0 1:1{0}{0}1 2:1{0}0 1:1 4294967297:1{0}1 2:3 5000000000:1{0}0{0}1 4294967297:1",
                                    end));
        for (std::size_t rank_count = 2; rank_count < 12; ++rank_count) check_sharding(rank_count, {path});
    }
}

TEST_CASE("Sharding: a table's labels, categories and means cover all shards") {
    const TempDirectoryFixture files;
    for (const std::size_t rank_count : {2, 4}) {
        check_sharding(rank_count, {files.write(make_table(200, '\t'))});
        check_sharding(rank_count, {files.write(make_table(12'000, ','))});
        check_sharding(rank_count, {files.write(make_table(200, '\t'))}, {.hash_bits = 25});
    }
}

TEST_CASE("Sharding: column roles and the number style come from all shards") {
    const TempDirectoryFixture files;
    const auto first = files.write("y;userId;price;region\n0;1;2.500;NA\n1;2;1.500;NA\n", "first");
    const auto second = files.write("y;userId;price;region\n1;1;0,5;EU\n0;3;7;NA\n", "second");
    check_same_problem({{first}, {second}}, {first, second});
    check_same_problem({{second}, {first}}, {second, first});
}

TEST_CASE("Sharding: multiple, compressed and transcoded files are divided") {
    const TempDirectoryFixture files;
    const Paths paths{files.write(make_table(90, ','), "a"), files.write("", "b"),
                      files.write(make_table(20'000, ','), "c")};
    check_sharding(3, paths, {.encoding = "latin1"});
    const auto compressed_path = files.write(compress(make_table(20'000, ','), Compression::gzip), "c.gz");
    check_sharding(3, {paths[0], compressed_path});
}

TEST_CASE("Sharding: ranks with distinct files read them whole") {
    const TempDirectoryFixture files;
    const auto empty_file = files.write("", "none");
    const auto ones = files.write(repeat_text("no 1:1\nno 2:1\nno 5:1\nno 6:1\n", 20), "ones");
    const auto values = files.write("yes 1:2500 3:1\nmaybe 4:0\n", "values");
    check_same_problem({{empty_file}, {ones}, {values}}, {ones, values});
    check_same_problem({{ones}, {ones}, {values}, {values}}, {ones, values});

    const auto first = files.write("y,x,c\n0,1,a\n0,2,b\n0,1,b\n", "first");
    const auto reordered = files.write("c,y,x\nc,1,\nb,1,7\n", "reordered");
    check_same_problem({{empty_file}, {first}, {reordered}}, {first, reordered});
}

TEST_CASE("Sharding: a binary file and a weight file are divided with the rows") {
    const TempDirectoryFixture files;
    const auto path = files.write(format_libsvm(generate({.rows = 30}, {})));
    const ReadOptions weighted{.weight_file =
                                   files.write(repeat_text("1\n", 20) + repeat_text("7\n0\n", 5), "weights")};
    check_sharding(4, {path}, weighted);
    read_dataset(path, weighted).save(files.temp_directory / "binary");
    check_sharding(4, {files.temp_directory / "binary"});
    check_sharding(3, {files.write(make_table(30, '\t'), "table")}, weighted);
}

TEST_CASE("Sharding: the first invalid row is reported once, with its line number") {
    const TempDirectoryFixture files;
    const std::string rows = repeat_text("1 1:1\r\n0 2:1\r\n", 30'000);
    const std::string cells = make_table(12'000, ',');
    for (const auto& path : {files.write(rows + "1 1:x\n" + rows.substr(0, 700) + "1 2:y\n", "rows"),
                             files.write(cells + "kind1,too few\n", "cells")}) {
        const std::string message = get_error_message(4, [&](const auto& cluster) { read_share(cluster, {path}); });
        CHECK_THROWS_WITH(read_dataset(path), message.c_str());
    }
}

TEST_CASE("Sharding: a skipped row's large index does not affect dense rows") {
    const TempDirectoryFixture files;
    const std::string rows = repeat_text("1 1:1 2:3\n0 1:2 2:1\n", 10);
    check_sharding(2, {files.write(rows + rows + "1 9000000000:1 9000000001:x\n" + rows)}, {.skip_bad_rows = true});
}

TEST_CASE("Sharding: skipped rows are counted over all ranks") {
    TempDirectoryFixture files;
    const auto path = files.write(repeat_text("1 1:1\n0 2:1\n1 3:x\n", 10));
    run_ranks(3, [&](const auto& cluster) {
        const ReadOptions options{.skip_bad_rows = true};
        read_share(cluster, {path}, cluster->rank() == 0 ? files.capture_notices(options) : options);
    });
    CHECK(files.notices.starts_with("skipped 10 bad rows; the first is " + path.string() + ":3:"));
}

}  // namespace
}  // namespace stampede::testing
