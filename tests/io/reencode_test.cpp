#include <sstream>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

constexpr std::string_view kTrainTable =
    "y,size,color,zip,note,w\n1.5,10,red,01234,cheap good deal,1\n4,20,blue,94110,good slow deal,2\n"
    "2,,red,94110,slow,1\n7,40,,01234,,3\n3,0,blue,10001,cheap deal,1\n";
constexpr std::string_view kTestTable =
    "w,y,note,zip,color,size\n2,1,good deal,94110,RED,500\n1,2,,01234,green,\n3,5,null,77777,,-500\n1,3,slow "
    "deal,10001,blue,0\n";

struct ReencodeFixture : TempDirectoryFixture {
    std::filesystem::path convert(std::string_view text, const ReadOptions& options = {}) {
        read(text, options).save(temp_directory / "converted");
        return temp_directory / "converted";
    }

    /// Checks that a converted table gives the results of the table itself in every interface.
    void check_same_results(const Dataset& training_data, std::string_view text, const ReadOptions& options) {
        const Model model = fit(training_data);
        const auto path = convert(text, options);
        const Dataset expected = read_like(training_data, {write(text)});
        CHECK(unpack_rows(read_like(training_data, {path})) == unpack_rows(expected));
        CHECK(unpack_rows(read_dataset(path, {.like = model.get_input_schema()})) == unpack_rows(expected));

        const auto expected_loss = doctest::Approx(*evaluate(model, {write(text)}).loss).epsilon(1e-12);
        CHECK(*evaluate(model, {path}).loss == expected_loss);
        CHECK(*evaluate(model, read_dataset(path)).loss == expected_loss);
        std::vector<double> scores(expected.rows());
        model.score(read_dataset(path), scores);
        for (const std::string& input : {read_file(path), std::string(text)}) {
            std::istringstream lines(predict(model, input));
            for (double prediction = 0; const double score : scores) {
                REQUIRE(static_cast<bool>(lines >> prediction));
                CHECK(prediction == doctest::Approx(score).epsilon(1e-12));
            }
        }
    }
};

TEST_CASE_FIXTURE(ReencodeFixture, "Reencode: a converted table is read with the model's schema") {
    for (const ReadOptions& options : {
             ReadOptions{},
             ReadOptions{.weight = "w", .ignore = {"note"}},
             ReadOptions{.offset = "w", .ignore = {"note"}},
             ReadOptions{.categorical = {"zip"}, .cross = {"color,zip", "size,color"}},
             ReadOptions{.text = {"note"}, .word_pairs = true},
             ReadOptions{.text = {"note"}, .cross = {"size,w"}, .hash_bits = 4},
         }) {
        CAPTURE(options.cross.size() + options.text.size());
        const Dataset training_data = read(kTrainTable, options);
        check_same_results(training_data, kTestTable, {});
        check_same_results(training_data, std::string(kTrainTable) + "9,1000,red,10001,good,1\n", options);
    }
    check_same_results(read(kTrainTable, {.text = {"note"}, .hash_bits = 4}), kTestTable, {.text = {"note"}});
}

TEST_CASE_FIXTURE(ReencodeFixture, "Reencode: an exposure is recovered from a numeric column") {
    const Model model = fit(read(kTrainTable, {.exposure = "w"}), {.loss = Loss::poisson});
    CHECK(*evaluate(model, {convert(kTestTable)}).loss == doctest::Approx(*evaluate(model, {write(kTestTable)}).loss));
}

TEST_CASE_FIXTURE(ReencodeFixture, "Reencode: an empty column is imputed with the model's mean") {
    check_same_results(read("y,a,b\n1.5,1,2\n2,3,\n7,5,9\n"), "y,a,b\n1,4,\n2,5,\n", {});
}

TEST_CASE_FIXTURE(ReencodeFixture, "Reencode: many blocks keep their order and their new categories") {
    std::string text = "y,a,c\n";
    for (int row = 0; row < 60'000; ++row)
        text += format_text("{}.5,{},c{}\n", row % 5, row % 9 == 0 ? "" : "2", row % 1000);
    const Dataset training_data = read("y,a,c\n1.5,1,c1\n2,7,c2\n7,,c1\n", {.cross = {"a,c"}});
    CHECK((unpack_rows(read_like(training_data, {convert(text)}, {.threads = 3})) ==
           unpack_rows(read_like(training_data, {write(text)}))));
}

TEST_CASE_FIXTURE(ReencodeFixture, "Reencode: an absent column or an invalid number is the table's error") {
    const Model model = fit(read("y,a,b\n1.5,1,2\n2,3,4\n7,5,9\n"));
    check_throws([&] { predict(model, read_file(convert("y,a\n1,2\n"))); }, {"lacks the numeric column 'b'"});
    check_throws([&] { evaluate(model, read("y,a\n1,2\n")); }, {"lacks the numeric column 'b'"});
    check_throws([&] { evaluate(model, {convert("y,a,b\n1,2,many\n")}); }, {"'many' in column 'b' is not a number"});
}

TEST_CASE_FIXTURE(ReencodeFixture, "Reencode: information that the conversion discarded is an error") {
    const Model model = fit(read(kTrainTable));
    for (const ReadOptions& options : {ReadOptions{.ignore = {"size"}}, ReadOptions{.text = {"color"}},
                                       ReadOptions{.hash_bits = 8}, ReadOptions{.missing = {"0"}}})
        check_throws([&] { evaluate(model, {convert(kTestTable, options)}); }, {"lacks information", "`like`"});
    const Model comma_model = fit(read("y;x\n1,5;1.000\n2,5;2.000\n4;3.000\n"));
    check_throws([&] { evaluate(comma_model, {convert("y,x\n1,1.000\n")}); }, {"decimal mark"});
}

TEST_CASE_FIXTURE(ReencodeFixture, "Reencode: a version 1 file is re-encoded if it has the information") {
    const auto path = std::filesystem::path(STAMPEDE_FIXTURES) / "table-v1.data";
    const Dataset training_data = read("y,t,colour\nno,1700000100,red\nyes,1700000300,blue\n", {.cross = {"t,colour"}});
    CHECK(unpack_rows(read_like(training_data, {path})) ==
          unpack_rows(
              read_like(training_data, {write("y,t,colour\nno,1700000001,red\nyes,1700000004,blue\nmaybe,,red\n")})));
    check_throws([&] { read_like(read("y,note\nno,a b\nyes,c\n"), {path}); }, {"lacks information", "'note'"});
}

}  // namespace
}  // namespace stampede::testing
