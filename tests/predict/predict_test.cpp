#include <cmath>

#include "base/format.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

constexpr std::string_view kTable = "y,colour,size\nno,red,1\nno,red,2\nyes,blue,4\nno,green,\nyes,blue,3\nyes,red,9\n";
const PredictOptions kScores{.output = Output::score};

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: columns are matched by name, or by position without a header") {
    const Model model = fit(read(kTable));
    const std::string expected = predict(model, "y,colour,size\nno,red,1\nyes,blue,\n", kScores);
    for (const char* text :
         {"size,colour\n1,red\n,blue\n", "SIZE;note;Colour\n1;x;RED\nNA;z;Blue\n", "red,1\nblue,?\n"}) {
        CHECK(predict(model, text, kScores) == expected);
    }
    check_throws([&] { predict(model, "y,colour\nno,red\n"); }, {"lacks the numeric column 'size'"});
    check_throws([&] { evaluate(model, {write("colour,size\nred,1\n")}); }, {"lacks the label column 'y'"});
    check_throws([&] { predict(model, "1 1:2\n"); }, {"trained on a table"});

    const Model headerless_model = fit(read(kTable.substr(kTable.find('\n') + 1), {.label = "1"}));
    CHECK(predict(headerless_model, "a,b,c\nno,red,1\nyes,blue,5\n") == "no\nyes\n");
    CHECK(predict(headerless_model, "blue,5\n") == "yes\n");
    check_throws([&] { predict(headerless_model, "1,2,3,4\n"); }, {"4 columns", "training data had 3"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: a score equals the sum of the named weights") {
    const Model model = Model::from_bytes(fit(read(kTable)).to_bytes());
    const double score = model.intercepts()[0] + get_weight(model, "colour=blue") + 2.5 * get_weight(model, "size");
    CHECK(std::stod(predict(model, "colour,size\nblue,2.5\n", kScores).substr(4)) ==
          doctest::Approx(score).epsilon(1e-12));
    const std::string probabilities = predict(model, "colour,size\nblue,2.5\n", {.output = Output::probability});
    CHECK(probabilities.starts_with("no,yes\n"));
    const double probability = 1 / (1 + std::exp(-score));
    CHECK(std::stod(probabilities.substr(probabilities.rfind(',') + 1)) == doctest::Approx(probability));
    CHECK(predict(model, "colour,size\nblue,2.5\n", {.threshold = probability - 0.01}) == "yes\n");
    CHECK(predict(model, "colour,size\nblue,2.5\n", {.threshold = probability + 0.01}) == "no\n");
    check_throws<UsageError>([&] { predict(model, kTable, {.threshold = 2}); }, {"`threshold`"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: unseen features have zero weight, and a notice counts them") {
    const Model model = fit(read("1 1:1\n0 2:1\n"));
    const std::string expected = predict(model, "0 1:1\n", kScores);
    CHECK(expected == predict(model, "0 1:1 99:7 9000000000:1\n", kScores));
    check_contains(notices, {"2 values"});
    predict(fit(read(kTable)), "colour,size\npink,1\n");
    check_contains(notices, {"1 value"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: row order and passthrough columns are preserved across chunks") {
    const Model model = fit(read(kTable));
    std::string text = "id,colour,size\n";
    std::string expected = "id,prediction\n";
    for (int row = 0; row < 60'000; ++row) {
        text += format_text("\"n,{}\",red,{}\n", row, row % 7 == 0 ? 50 : -50);
        expected += format_text("\"n,{}\",{}\n", row, row % 7 == 0 ? "yes" : "no");
    }
    CHECK((predict(model, text, {.keep = {"id"}}, {.threads = 3}) == expected));
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Evaluate: metrics agree between text, memory and the binary format") {
    const std::string text = "y,x,w\nno,1,2\nyes,2,1\nno,3,1\nyes,4,5\n";
    const Dataset data = read(text, {.weight = "w"});
    const Model model = fit(data);
    data.save(temp_directory / "binary");
    const Metrics expected = evaluate(model, data);
    CHECK(expected.classes[1].support == 6);
    for (const auto& path : {write(text), temp_directory / "binary"}) {
        const Metrics metrics = evaluate(model, {path});
        CHECK(*metrics.loss == doctest::Approx(*expected.loss).epsilon(1e-12));
        CHECK(metrics.confusion == expected.confusion);
    }
    CHECK(predict(model, read_file(temp_directory / "binary"), kScores) == predict(model, text, kScores));
    check_throws([&] { evaluate(model, {write("y,x\nno,1\nyes.,2\n")}); }, {"data:3:", "'yes.'", "'no', 'yes'"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Predict: spreadsheet formulas in names and labels are escaped") {
    const Model model = fit(read("y,=c\n=1+1,@x\n-b,<script>\n"));
    check_contains(export_model(model, ExportFormat::csv), {"\n'=c=@x,", "\n'=c=<script>,"});
    CHECK(predict(model, "=c\n@x\n", {.keep = {"=c"}}) == "'=c,prediction\n'@x,'=1+1\n");
    CHECK(predict(model, "=c\n@x\n", {.output = Output::probability}).starts_with("'-b,'=1+1\n"));
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Export: weights are listed by index") {
    const Model model = fit(read("1 3:1\n-1 1:1\n1 3:2\n"));
    const double first = get_weight(model, "1");
    const double third = get_weight(model, "3");
    const double intercept = model.intercepts()[0];
    check_contains(export_model(model, ExportFormat::json), {R"("classes": ["-1", "1"])", R"("features": [1, 3])",
                                                             format_text(R"("weights": [[{}, {}]])", first, third)});
    CHECK(export_model(model, ExportFormat::csv) ==
          format_text("feature,weight\n(intercept),{}\n1,{}\n3,{}\n", intercept, first, third));
    CHECK(export_model(model, ExportFormat::liblinear) ==
          format_text("solver_type L2R_LR\nnr_class 2\nlabel 1 -1\nnr_feature 3\nbias 1\nw\n{} \n0 \n{} \n{} \n", first,
                      third, intercept));
    check_throws<UsageError>([&] { export_model(fit(read("1 0:1\n0 1:1\n")), ExportFormat::liblinear); }, {"index 0"});
    check_throws<UsageError>([&] { export_model(fit(read("a 2:1\nb 1:1\n")), ExportFormat::liblinear); },
                             {"integer labels"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Metrics: an infinite score has probability 1, and NaN is rejected") {
    const Model model = fit(read("a 1:1\nb 2:1\nc 3:1\n"));
    std::vector<double> probabilities(3);
    model.probabilities_of(std::vector{0.0, HUGE_VAL, 1.0}, probabilities);
    CHECK(probabilities == std::vector<double>{0, 1, 0});
    check_throws([&] { measure(model, std::vector{0.0, std::nan(""), 1.0}, std::vector{0.0}); }, {"not a number"});
}

}  // namespace
}  // namespace stampede::testing
