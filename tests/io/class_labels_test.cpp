#include <string>
#include <vector>

#include "base/format.hpp"
#include "stampede/online.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

using Names = std::vector<std::string>;

/// Returns a LIBSVM file and a table in which each label occurs twice and has its own feature.
Names make_files(const Names& labels) {
    Names files{"", "y,x\n"};
    for (std::size_t row = 0; row < 2 * labels.size(); ++row) {
        const std::size_t index = row % labels.size();
        files[0] += format_text("{} {}:9\n", labels[index], index);
        files[1] += format_text("{},c{}\n", labels[index], index);
    }
    return files;
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "ClassLabels: predictions have the spelling of the training data") {
    for (const Names& labels : {Names{"01234", "00501", "94110"}, Names{"1.10", "1.2", "2.0"}, Names{"0.50", "7"},
                                Names{"9007199254740992", "9007199254740993", "9007199254740994"},
                                Names{"12345678901234567891", "22345678901234567891"}}) {
        std::string expected;
        for (const std::string& label : labels) expected += label + '\n';
        for (const std::string& text : make_files(labels)) {
            CAPTURE(text);
            const Dataset data = read(text);
            data.save(temp_directory / "binary");
            const Model model = fit(data, {.loss = Loss::logistic});
            CHECK(predict(Model::from_bytes(model.to_bytes()), text) == expected + expected);
            CHECK(evaluate(model, {write(text)}).accuracy == 1.0);
            CHECK(evaluate(model, read_like(data, {write(text)})).accuracy == 1.0);
            CHECK(fit(read_dataset(temp_directory / "binary"), {.loss = Loss::logistic}).classes() == model.classes());

            OnlineLearner learner({.loss = Loss::logistic}, {.classes = labels});
            learner.update({write(text)});
            CHECK(learner.model().classes() == model.classes());
        }
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "ClassLabels: zero-padded labels are classes by default") {
    for (const std::string& text : make_files({"01234", "00501", "94110"}))
        CHECK(fit(read(text)).classes() == Names{"00501", "01234", "94110"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "ClassLabels: 1, +1 and 1.0 are one class") {
    for (const std::string& text : make_files({"1", "+1", "1.0", "-1.00"}))
        CHECK(fit(read(text)).classes() == Names{"-1", "1"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "ClassLabels: an ambiguous pair is an error that names both spellings") {
    for (const Names& labels :
         {Names{"1.1", "1.10"}, Names{"01234", "1234"}, Names{"07", "7"}, Names{"1.1", "1.10", "3"}}) {
        for (const std::string& text : make_files(labels)) {
            check_throws([&] { fit(read(text), {.loss = Loss::logistic}); },
                         {"'" + labels[0] + "'", "'" + labels[1] + "'"});
            CHECK(fit(read(text), {.loss = Loss::squared}).classes().empty());
        }
        CHECK(fit(read(make_files(labels)[1], {.categorical = {"y"}})).classes() == labels);
    }
    const std::string text = repeat_text("007 1:1\n5 2:1\n", 50'000) + "7 1:1\n";
    check_throws([&] { fit(read(text, {.threads = 3})); }, {"'007'", "'7'"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "ClassLabels: an unknown large integer does not match a class by rounding") {
    const Model model = fit(read("9007199254740992 1:1\n5 2:1\n"));
    check_throws([&] { evaluate(model, {write("9007199254740993 1:1\n")}); }, {"'9007199254740993'"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "ClassLabels: nearly as many classes as rows is an error") {
    const auto read_unique_labels = [&](int row_count) {
        std::string text = "y,x\n";
        for (int row = 0; row < row_count; ++row) text += format_text("order-{},{}\n", row, row % 7);
        return read(text);
    };
    check_throws([&] { train(read_unique_labels(8000)); }, {"8000 classes in 8000 rows", "`label`"});
    check_throws([&] { train(read_unique_labels(8000), {.loss = Loss::logistic}); }, {"8000 classes"});
    check_throws([&] { train(read_unique_labels(30)); }, {"30 classes", "`loss=logistic`"});
    CHECK(train(read_unique_labels(30), {.loss = Loss::logistic}).model.classes().size() == 30);
}

}  // namespace
}  // namespace stampede::testing
