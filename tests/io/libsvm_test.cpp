
#include "base/format.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

TEST_CASE_FIXTURE(TempDirectoryFixture,
                  "LibsvmReader: an index from 0 to 2^64 - 1 identifies the same feature in every file") {
    CHECK(unpack_rows(read("1 0:1 2:1\n-1 1:1\n")) == NamedRows{{{"0", 1}, {"2", 1}}, {{"1", 1}}});
    CHECK(predict(fit(read("1 0:1 2:1\n-1 1:1\n")), "1 2:1\n1:1\n") == "1\n-1\n");
    const Dataset wide = read("1 4294967297:1 18446744073709551615:2\n0 1:1\n");
    CHECK(unpack_rows(wide) == NamedRows{{{"4294967297", 1}, {"18446744073709551615", 2}}, {{"1", 1}}});
    CHECK(predict(Model::from_bytes(fit(wide).to_bytes()), "0 1:1\n0 4294967297:9\n") == "0\n1\n");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "LibsvmReader: the order of a row's indices does not affect the model") {
    const std::string other_rows = "-1 3:1\n1 1:1\n-1 2:1\n1 4:1\n-1 5:1\n";
    CHECK(fit(read("1 9000000000:3 7:0.1 3:2\n" + other_rows)).to_bytes() ==
          fit(read("1 3:2 7:0.1 9000000000:3\n" + other_rows)).to_bytes());
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "LibsvmReader: accepts empty rows, comments and query ids") {
    const Dataset data = read("1 1:1\n0\n0 2:1 3:0\n");
    CHECK(unpack_rows(data) == NamedRows{{{"1", 1}}, {}, {{"2", 1}}});
    CHECK(data.features() == 2);
    CHECK(predict(fit(data), "1 1:9\n0\n0 2:1\n") == "1\n0\n0\n");
    CHECK(unpack_rows(read("# note\n1 qid:9000000000 1:2 # was 5:9\n0 qid:3 2:1#x\n")) ==
          NamedRows{{{"1", 2}}, {{"2", 1}}});
    CHECK(read("1\n0\n").features() == 0);
}

TEST_CASE_FIXTURE(TempDirectoryFixture,
                  "LibsvmReader: whitespace, line endings and number notation do not affect the rows") {
    for (const char* text : {"1 1:0.001 2:1\r\n-1 2:5\r\n", "1 1:0.001 2:1\r-1 2:5\r", "1\t1:.001\t2:1\n-1 \t 2:5.",
                             " 1 1:0.001 2:1  \n\n  \n-1 2:5 \n\n", "\xEF\xBB\xBF+1 1:1E-3 2:+1\n-1.0 002:5.0"}) {
        const Dataset data = read(text);
        CHECK(unpack_rows(data) == NamedRows{{{"1", 0.001}, {"2", 1}}, {{"2", 5}}});
        CHECK(get_labels(data) == std::vector<double>{1, -1});
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "LibsvmReader: an error names the file, line and token at any chunk size") {
    const std::vector<std::pair<std::string, std::string>> invalid_rows{
        {"1 1:nan", "'1:nan'"},
        {"1 1:1e999", "'1:1e999'"},
        {"1 1:1e39", "'1:1e39'"},
        {"1 1:1.2.3", "'1:1.2.3'"},
        {"1 1:", "'1:'"},
        {"1 1:-", "'1:-'"},
        {"1 1:.", "'1:.'"},
        {"1 :1", "':1'"},
        {"1 -4:1", "'-4:1'"},
        {"nan 1:1", "'nan'"},
        {"python 1:1", "'python'"},
        {"1 3:1 3:1", "index 3"},
        {"1 3:0 5:1 3:1e0", "index 3"},
        {"1 9000000000:1 9000000000:1", "index 9000000000"},
        {"1,0 2:1", "list of labels"},
        {"2:1 3:1", "no label"},
        {"1 2:1\x01 3:1", "control"},
        {"1 1:0.12345678901234567x", "567x'"},
        {"1 99999999999999999999:1", "999:1'"}};
    for (const auto& [row, token] : invalid_rows) {
        const auto path =
            write(repeat_text("1 1:1\r\n\n0 2:0.5\n", 100) + row + "\n" + repeat_text("0 2:1\n", 50) + "1 x\n");
        for (const int threads : {1, 3}) {
            check_throws([&] { read_in_chunks({path}, threads == 1 ? 4096 : 17, {.threads = threads}); },
                         {"data:301:", token});
        }
        CHECK(read_in_chunks({path}, 40, {.skip_bad_rows = true}).rows() == 250);
        check_contains(notices, {"skipped 2 bad rows", "data:301:"});
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "LibsvmReader: a row may be longer than a chunk") {
    std::string text = "1 1:1\n0";
    for (int index = 1; index <= 300'000; ++index) text += format_text(" {}:2", index);
    for (const int threads : {1, 7}) {
        const Dataset data = read(text + "\n1 2:1\n", {.threads = threads});
        CHECK(data.rows() == 3);
        CHECK(data.nonzeros() == 300'002);
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "LibsvmReader: a skipped row adds no class") {
    for (const char* text : {"Yes 1:x\nyes 1:1\nno 1:2\n", "y,a\nYes,x\nyes,1\nno,2\n"})
        CHECK(read(text, {.skip_bad_rows = true}).samples().labels.words == std::vector<std::string>{"yes", "no"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "LibsvmReader: binary label names affect only the predicted text") {
    const auto rows = [](const char* negative_label, const char* positive_label) {
        return format_text("{0} 1:-1\n{1} 1:1\n{1} 1:2\n", negative_label, positive_label);
    };
    const double expected = get_weight(fit(read(rows("0", "1"))), "1");
    CHECK(expected > 0);
    CHECK(get_weight(fit(read("1 1:1\n0 1:-1\n")), "1") > 0);
    for (const auto& [negative_label, positive_label] : {std::pair{"-1", "1"}, {"1", "2"}, {"no", "yes"}}) {
        const Model model = fit(read(rows(negative_label, positive_label)));
        CHECK(get_weight(model, "1") == expected);
        CHECK(predict(model, "7 1:-9\n7 1:9\n") == format_text("{}\n{}\n", negative_label, positive_label));
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "WeightFile: assigns one weight to each row") {
    const auto read_weighted = [&](const char* weights) {
        return read("1 1:1\n0 1:1\n", {.weight_file = write(weights, "weights")});
    };
    CHECK(get_weight(fit(read_weighted("1000\r\n1"), {.l2 = 0, .intercept = false}), "1") ==
          doctest::Approx(std::log(1000)).epsilon(1e-3));
    check_throws([&] { read_weighted("1\n"); }, {"weights: has 1 weights"});
    check_throws([&] { read_weighted("1\n1\n1\n"); }, {"more weights than the 2 rows"});
    check_throws([&] { read_weighted("1\n-1\n"); }, {"weights:2:", "'-1'"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "LibsvmReader: rejects files without rows, and table options") {
    check_throws([&] { read_dataset(temp_directory / "absent"); }, {"absent: cannot open"});
    check_throws([&] { read_dataset(temp_directory); }, {"is a directory"});
    for (const char* text : {"", "\n\n", "# only a note\n"}) check_throws([&] { read(text); }, {"data: has no rows"});
    check_throws<UsageError>([&] { read("1 1:1\n", {.label = "1"}); }, {"`label`", "LIBSVM"});
}

}  // namespace
}  // namespace stampede::testing
