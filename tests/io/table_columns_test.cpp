
#include "base/format.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

using doctest::Approx;

/// More rows than the head from which the provisional schema comes.
constexpr std::size_t kLongFileRowCount = 100'000;

TEST_CASE_FIXTURE(TempDirectoryFixture, "TableColumns: large values keep their differences") {
    const TrainOptions least_squares{.loss = Loss::squared, .l2 = 0};
    const Model line = fit(read("y,x\n3,1\n5,2\n7,3\n"), least_squares);
    CHECK(get_weight(line, "x") == Approx(2));
    CHECK(line.intercepts()[0] == Approx(1));
    const std::string times = "y,t\n5,1700000000\n7,1700000001\n9,1700000002\n11,1700000003\n";
    const Model model = fit(read(times), least_squares);
    CHECK(get_weight(model, "t") == Approx(2));
    CHECK(*evaluate(model, {write(times)}).rmse < 1e-3);
}

TEST_CASE_FIXTURE(TempDirectoryFixture,
                  "TableColumns: missing values set an indicator, and numbers are imputed with the mean") {
    const Dataset data = read("y,city,x\n1,\"Paris, TX\",2\n0,Rome,\n1,NA,3\n0,?,n/a\n");
    CHECK(unpack_rows(data) == NamedRows{{{"city=Paris, TX", 1}, {"x", 2}},
                                         {{"city=Rome", 1}, {"x", 2.5}, {"x is missing", 1}},
                                         {{"city is missing", 1}, {"x", 3}},
                                         {{"city is missing", 1}, {"x", 2.5}, {"x is missing", 1}}});
    CHECK(data.columns()[1].role == ColumnRole::categorical);
    CHECK(data.columns()[2].features == 2);
    CHECK(unpack_rows(read("y,x,w\n1,1,3\n0,5,1\n1,null,9\n", {.weight = "w"}))[2].at("x") == 2);
    const ReadOptions weighted{.weight_file = write("30\n10\n90\n", "weights")};
    CHECK(unpack_rows(read("y,x\n1,1\n0,5\n1,null\n", weighted))[2].at("x") == 2);
    CHECK(unpack_rows(read_like(data, {write("x,y,city\nNaN,1,ROME\n")})) ==
          NamedRows{{{"city=Rome", 1}, {"x", 2.5}, {"x is missing", 1}}});
}

TEST_CASE_FIXTURE(TempDirectoryFixture,
                  "TableColumns: a non-numeric field in a numeric column is an error at any position") {
    for (const std::string word : {"about 30", "#DIV/0!", "inf"}) {
        check_throws([&] { read(format_text("y,x\n1,2\n0,{}\n1,3\n", word)); },
                     {"data:3:", word, "'x'", "`categorical`"});
    }
    check_throws([&] { read("y,x\n" + repeat_text("1,2\n", kLongFileRowCount) + "0,oops"); },
                 {"data:100002:", "'oops'"});
    check_throws(
        [&] { read("y,x\n" + repeat_text("1,abc\n", kLongFileRowCount) + repeat_text("0,2\n", kLongFileRowCount)); },
        {"'abc'", "`categorical`"});
    check_throws([&] { read("y,x\n1,2\nmaybe,3\n0,4\n"); }, {"data:3:", "'maybe'"});
    check_throws([&] { read("y,x\na,2\n,3\nb,4\n"); }, {"data:3:", "label is missing"});
    CHECK(unpack_rows(read("y,x\n1,2\n0,oops\n", {.categorical = {"x"}})) == NamedRows{{{"x=2", 1}}, {{"x=oops", 1}}});
    CHECK(read("y,x\n1,2\nmaybe,3\n0,4\n", {.categorical = {"y"}}).samples().labels.words.size() == 3);
}

TEST_CASE_FIXTURE(TempDirectoryFixture,
                  "TableColumns: a column that is empty in the head gets the role of its later values") {
    const std::string start = "y,a,b,c\n" + repeat_text("1,,,\n", kLongFileRowCount);
    const Dataset data = read(start + "0,4,red,\n");
    const NamedRows rows = unpack_rows(data);
    CHECK(rows.front() == NamedRow{{"a", 4}, {"a is missing", 1}, {"b is missing", 1}});
    CHECK(rows.back() == NamedRow{{"a", 4}, {"b=red", 1}});
    check_contains(notices, {"'c' is empty"});
    CHECK(predict(fit(data, {.balance_classes = true}), "b,a\nred,4\n") == "0\n");
    check_throws([&] { read(start + "0,4,,\n0,red,,\n"); }, {"'a'", "`categorical`"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "TableColumns: dates and unique strings are ignored by default") {
    std::string text = "y,code,day,x\n";
    for (int row = 0; row < 30; ++row) text += format_text("{},u{},2024-01-{:02},{}\n", row % 2, row, 1 + row % 3, row);
    CHECK(read(text).features() == 1);
    check_contains(notices, {"'code' never repeats", "'day' has dates"});
    CHECK(read(text, {.ignore = {"4"}, .categorical = {"CODE", "day"}}).features() == 33);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "TableColumns: case variants are separate categories, and an error in labels") {
    CHECK(read("y,c\n1,Red\n0,red\n").features() == 2);
    check_contains(notices, {"'Red'", "'red'", "`fold_case`"});
    CHECK(read("y,c\n1,\u00C9t\u00E9\n0,\u00E9T\u00C9\n", {.fold_case = true}).features() == 1);
    CHECK(read("y,c\n1,a b\n0,\u00A0a\u00A0b\n").features() == 1);
    const std::string labels = "y,x\nYes,1\nyes,2\nno,3\n";
    check_throws([&] { read(labels); }, {"'Yes'", "`fold_case`", "`keep_case`"});
    CHECK(fit(read(labels, {.fold_case = true})).classes() == std::vector<std::string>{"Yes", "no"});
    CHECK(fit(read(labels, {.keep_case = true})).classes().size() == 3);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "FeatureEncoder: encodes words, word pairs, crosses and hash buckets") {
    CHECK(unpack_rows(read("y,t\n1,\"Go, go \u00C9ire!\"\n", {.text = {"t"}, .word_pairs = true})) ==
          NamedRows{{{"t:go", 1}, {"t:go go", 1}, {"t:\u00E9ire", 1}, {"t:go \u00E9ire", 1}}});
    const NamedRows crossed = unpack_rows(read("y,a,b,x,z\n1,p,q,2,3\n0,p,,,4\n", {.cross = {"a,b", "a,x", "x,z"}}));
    CHECK(crossed[0] == NamedRow{{"a=p", 1}, {"b=q", 1}, {"x", 2}, {"z", 3}, {"a*b=p*q", 1}, {"a*x=p", 2}, {"x*z", 6}});
    CHECK(crossed[1].contains("a*b=p*?"));
    CHECK(crossed[1].contains("x*z is missing"));

    const std::string text = "y,t\n1,a b c d e a\n0,f\n";
    const NamedRow collided = unpack_rows(read(text, {.text = {"t"}, .hash_bits = 1}))[0];
    REQUIRE(collided.size() == 2);
    CHECK(collided.at("hash1:0") + collided.at("hash1:1") == 5);
    for (const int bits : {10, 30}) {
        const Model model = Model::from_bytes(fit(read(text, {.text = {"t"}, .hash_bits = bits})).to_bytes());
        CHECK(predict(model, "t\nb C a e\nf\n") == "1\n0\n");
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "TableColumns: errors name the absent or unusable column") {
    check_throws([&] { read("a,b\n1,2\n"); }, {"`label`", "'a', 'b'"});
    check_throws([&] { read("y,class,b\n1,2,3\n"); }, {"`label`"});
    check_throws([&] { read("y,b\n1,2\n", {.ignore = {"c"}}); }, {"`ignore` 'c'", "'y', 'b'"});
    check_throws([&] { read("y,b\n1,2\n", {.ignore = {"b"}}); }, {"no column is left"});
    check_throws([&] { read("y,b,w\n1,2,-1\n", {.weight = "w"}); }, {"data:2:", "'-1'"});
    check_throws<UsageError>([&] { read("y,b\n1,2\n", {.label = "b", .weight = "2"}); }, {"already"});
    check_throws<UsageError>([&] { read("y,b\n1,2\n", {.cross = {"y,b"}}); }, {"`cross`"});
    check_throws<UsageError>([&] { read("y,b\n1,2\n", {.word_pairs = true}); }, {"`text`"});
}

}  // namespace
}  // namespace stampede::testing
