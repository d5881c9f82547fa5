#include <algorithm>
#include <array>
#include <random>
#include <string>

#include "base/format.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

/// The prediction is "high" if a + b is positive, and "low" if both are missing.
constexpr std::string_view kTrainTable = "y,a,b\nlow,-9,-9\nlow,-8,-9\nlow,-9,-8\nhigh,9,9\nhigh,8,9\n";

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: a record of empty fields between data rows gets a line") {
    CHECK(predict(fit(read(kTrainTable)), "a,b\n9,9\n,\n9,9\n,\n,\n") == "high\nlow\nhigh\n");
    const Model one_column = fit(read(kTrainTable, {.ignore = {"b"}}));
    CHECK(predict(one_column, "a\n9\n\"\"\n9\n") == "high\nlow\nhigh\n");
    CHECK(predict(one_column, "a\n9\n\n9\n\n") == "high\nlow\nhigh\n");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: a skipped record gets a line with empty prediction fields") {
    const ReadOptions skip{.skip_bad_rows = true};
    const Model model = fit(read(kTrainTable));
    constexpr std::string_view kTable = "id,a,b\nr1,x,1\nr2,9,9\nr3,9\nr4,-9,-9\nr5,9,9,9\n";
    CHECK(predict(model, kTable, {}, skip) == "\nhigh\n\nlow\n\n");
    CHECK(predict(model, kTable, {.keep = {"id"}}, skip) == "id,prediction\nr1,\nr2,high\nr3,\nr4,low\nr5,\n");
    CHECK(predict(model, kTable, {.output = Output::probability}, skip).starts_with("high,low\n,\n0."));
    CHECK(predict(fit(read("1 1:1\n0 2:1\n")), "0 1:9\n0 1:x\n0 2:9\n0 3:\n0 1:9\n", {}, skip) == "1\n\n0\n\n1\n");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: random tables get one line per record, in order") {
    struct Record {
        std::string_view fields;
        std::string_view prediction;
    };
    constexpr std::array kRecords{Record{"9,9", "high"}, Record{"\"-9\",-9", "low"}, Record{",", "low"},
                                  Record{"9,oops", ""}, Record{"9,9,9", ""}};
    constexpr std::array<std::string_view, 3> kNotes{"", "plain", "\"two\nlines, \"\"quoted\"\"\""};
    const Model model = fit(read(kTrainTable));
    for (unsigned seed = 0; seed < 24; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        const std::string newline = seed % 2 == 0 ? "\n" : "\r\n";
        const std::size_t record_count = seed % 8 == 0 ? 40'000 : random() % 40;  // The large tables span many chunks.
        std::string text = "id,note,a,b" + newline;
        std::string expected_labels;
        std::string expected_table = "id,prediction\n";
        const auto add_record = [&](const std::string& id, std::string_view note, const Record& record) {
            text += format_text("{},{},{}{}", id, note, record.fields, newline);
            expected_labels += format_text("{}\n", record.prediction);
            expected_table += format_text("{},{}\n", id, record.prediction);
        };
        for (std::size_t index = 0; index < 2 * kRecords.size(); ++index) add_record("first", "", kRecords[0]);
        for (std::size_t index = 0; index < record_count; ++index) {
            if (random() % 3 == 0) add_record("", "", kRecords[2]);
            if (random() % 9 == 0) text += newline;
            const std::string_view note = kNotes.at(random() % kNotes.size());
            add_record(format_text("r{}", index), note, kRecords.at(random() % kRecords.size()));
        }
        add_record("last", "", kRecords[0]);
        text += repeat_text(",,," + newline, seed == 8 ? 60'000 : random() % 3);
        const ReadOptions options{.skip_bad_rows = true, .threads = static_cast<int>(1 + seed % 3)};
        CHECK((predict(model, text, {}, options) == expected_labels));
        CHECK((predict(model, text, {.keep = {"id"}}, options) == expected_table));
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: escaped passthrough fields are counted, unless written verbatim") {
    const Model model = fit(read(kTrainTable));
    constexpr std::string_view kTable = "id,a,b\n-a12,9,9\n+1 555 0100,9,9\n-12,9,9\n\"=a,b\",9,9\n";
    CHECK(predict(model, kTable, {.keep = {"id"}}) ==
          "id,prediction\n'-a12,high\n'+1 555 0100,high\n-12,high\n\"'=a,b\",high\n");
    check_contains(notices, {"3 fields", "`verbatim`"});
    CHECK(predict(model, kTable, {.keep = {"id"}, .verbatim = true}) ==
          "id,prediction\n-a12,high\n+1 555 0100,high\n-12,high\n\"=a,b\",high\n");
    CHECK_FALSE(notices.contains("verbatim"));
}

}  // namespace
}  // namespace stampede::testing
