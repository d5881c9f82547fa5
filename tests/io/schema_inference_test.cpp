#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <random>
#include <sstream>

#include "base/format.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

using doctest::Approx;

const TrainOptions kLeastSquares{.loss = Loss::squared, .l2 = 0};

std::vector<double> parse_lines(const std::string& text) {
    std::vector<double> numbers;
    std::istringstream stream(text);
    for (double number = 0; stream >> number;) numbers.push_back(number);
    return numbers;
}

void check_numbers(const std::string& text, const std::vector<double>& expected) {
    const std::vector<double> actual = parse_lines(text);
    REQUIRE(actual.size() == expected.size());
    for (std::size_t index = 0; index < actual.size(); ++index) CHECK(actual[index] == Approx(expected[index]));
}

std::string describe_roles(const Dataset& data) {
    std::string text;
    for (const ColumnSummary& column : data.columns())
        text += format_text("{}{}", text.empty() ? "" : " ", name_of(column.role));
    return text;
}

/// A first file with this many short rows is longer than the head from which the provisional schema comes.
constexpr std::size_t kLongFileRowCount = 70'000;

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: the model stores the number style") {
    const std::string table = "y;price\n10,5;10.000\n20,5;20.000\n50,5;50.000\n";
    const Model model = Model::from_bytes(fit(read(table), kLeastSquares).to_bytes());
    check_numbers(predict(model, table), {10.5, 20.5, 50.5});
    check_numbers(predict(model, "price\n30.000\n950\n"), {30.5, 1.45});
    check_numbers(predict(model, "price\n30.000,0\n1500,0\n"), {30.5, 2});
    // A file that proves the other decimal mark is read with it, but one stray field proves nothing.
    check_numbers(predict(model, "id,price\na,30000.0\nb,1500.5\n"), {30.5, 2.0005});
    check_throws([&] { predict(model, "price\n30.000\n20.000\n1.5\n"); }, {"data:4:", "'1.5'", "decimal"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: training files share one number style, in either order") {
    const auto conclusive = write("y;price\n10,5;10.000\n", "conclusive");
    const auto ambiguous = write("y;price\n20;20.000\n", "ambiguous");
    CHECK(unpack_rows(read_datasets({conclusive, ambiguous}))[1].at("price") == 20'000);
    CHECK(unpack_rows(read_datasets({ambiguous, conclusive}))[0].at("price") == 20'000);
    check_throws([&] { read_dataset(ambiguous); }, {"ambiguous:2:", "'20.000'", "decimal"});
    CHECK(unpack_rows(read("y\tx\n1\t2.500\n" + repeat_text("3\t7\n", kLongFileRowCount) + "1\t0,5\n"))[0].at("x") ==
          2500);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: a model trained without a header does not guess one") {
    for (const std::optional<int> hash_bits : {std::optional<int>(), std::optional(8)}) {
        const ReadOptions options{.header = false, .label = "1", .hash_bits = hash_bits};
        const Model model = fit(read(repeat_text("a,y,n\nb,n,y\nb,n,n\n", 5), options));
        CHECK(predict(model, "y,n\nn,y\nn,n\n") == "a\nb\nb\n");
    }
    const Model numeric = fit(read("3,1\n5,2\n7,3\n", {.label = "1"}), kLeastSquares);
    check_numbers(predict(numeric, "target,size\n0,4\n"), {9});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: numeric column names are recognized as the header") {
    const Model model = fit(read("y,2019,2020\n3,1,1\n5,1,2\n4,2,1\n9,3,3\n"), kLeastSquares);
    check_numbers(predict(model, "2019,2020\n1,4\n"), {9});
    check_numbers(predict(model, "2020,2019\n4,1\n"), {9});
    check_numbers(predict(model, "1,4\n"), {9});
    check_throws([&] { predict(model, "2020,2021\n1,4\n"); }, {"header"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: a category that first repeats after the head is a feature") {
    constexpr std::size_t kStoreCount = 20'000;
    std::string table = "y,store,day\n";
    for (std::size_t row = 0; row < 2 * kStoreCount; ++row)
        table += format_text("{},store-number-{},{}\n", row % 7, row % kStoreCount, row / kStoreCount);
    CHECK(read(table).features() == kStoreCount + 1);
    CHECK_FALSE(notices.contains("ignored"));
    CHECK(describe_roles(read(table, {.hash_bits = 10})) == "label categorical numeric");
    BatchReader reader({temp_directory / "data"});
    CHECK(describe_roles(reader.next().value()) == "label categorical numeric");

    REQUIRE(mkfifo((temp_directory / "pipe").c_str(), S_IRWXU) == 0);
    auto writer = std::async(std::launch::async, [&] { write("skipped\nTitle\n" + table, "pipe"); });
    const Dataset piped = read_dataset(temp_directory / "pipe", {.skip_lines = 2});
    writer.get();
    CHECK(piped.rows() == 2 * kStoreCount);
    CHECK(piped.features() == kStoreCount + 1);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: identifiers are ignored if unique and categorical otherwise") {
    for (const char* name :
         {"Id", "ID", "order_id", "PassengerId", "userid", "RowNumber", "customer_no", "", "Unnamed: 0"}) {
        INFO(std::string(name));
        const std::string table = format_text("{},y,x\n10000000,3,1\n10000001,5,2\n10000002,7,3\n", name);
        CHECK(describe_roles(read(table)) == "ignored label numeric");
        check_contains(notices, {"identifier"});
        CHECK(describe_roles(read(table + "10000000,9,4\n")) == "categorical label numeric");
        CHECK(describe_roles(read(table, {.numeric = {"1"}})) == "numeric label numeric");
    }
    const Paths partial{write("Id,y,x\n1,3,1\n", "first"), write("y,x\n5,2\n7,3\n", "second")};
    CHECK(describe_roles(read_datasets(partial)) == "ignored label numeric");
    CHECK(describe_roles(read("y,ref,x\n3,18446744073709551610,1\n5,9446744073709551611,2\n")) ==
          "label ignored numeric");
    CHECK(describe_roles(
              read("y,year,time,paid,Id\n3,2019,1700000000000000001,1,0.5\n5,2020,1700000001000000000,2,1\n")) ==
          "label numeric numeric numeric numeric");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: amounts and percentages are numbers") {
    const std::vector<std::pair<std::string, double>> cases{
        {"$1,700.78", 1700.78}, {"US$3.00", 3},   {"12 €", 12},        {"13.2%", 0.132},
        {"(45.00)", -45},       {"-$5", -5},      {"$(2.50)", -2.5},   {"1.234,50 €", 1234.5},
        {"$1,250", 1250},       {"EUR 7.5", 7.5}, {"12\u00A0%", 0.12}, {"45.00-", -45},
        {"3.5 kg", 3.5}};
    for (const auto& [field, value] : cases) {
        INFO(field);
        const Dataset data = read(format_text("y;x\n{0};{0}\n{0};{0}\n", field));
        CHECK(unpack_rows(data)[0].at("x") == Approx(value));
        CHECK(get_labels(data)[0] == Approx(value));
    }
    check_throws([&] { read("y,x\n1,$5\n0,$6\n1,7 €\n"); }, {"different unit"});
    check_throws([&] { read("y,x\n1,5%\n0,6%\n1,7\n"); }, {"data:4:", "unit"});
    CHECK(describe_roles(read("y,size,grade\n1,5 GB,11th\n0,1 TB,9th\n")) == "label categorical categorical");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: sentences are text, and compact timestamps are dates") {
    std::string table = "y,message,status,date\n";
    for (int row = 0; row < 30; ++row) {
        table += format_text("{},{} number {} today,not yet in the system,201410{:02}T000000\n", row % 2,
                             row % 2 == 0 ? "see you at" : "win a prize", row, 1 + row % 9);
    }
    const Dataset data = read(table);
    CHECK(describe_roles(data) == "label text categorical ignored");
    check_contains(notices, {"'message' has sentences", "'date' has dates"});
    CHECK(predict(fit(data), "message,status\nwin a big prize,not yet in the system\n") == "1\n");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: NA is a value beside other codes") {
    const Dataset data = read("y,region,x\n1,NA,NA\n0,EU,2\n1,,4\n");
    CHECK(unpack_rows(data) == NamedRows{{{"region=NA", 1}, {"x", 3}, {"x is missing", 1}},
                                         {{"region=EU", 1}, {"x", 2}},
                                         {{"region is missing", 1}, {"x", 4}}});
    CHECK(unpack_rows(read("y,region\n1,NA\n0,EU\n", {.missing = {"NA"}}))[0] == NamedRow{{"region is missing", 1}});
    const std::string labeled = "y,x\nNA,1\nEU,-1\n";
    const Model model = Model::from_bytes(fit(read(labeled)).to_bytes());
    CHECK(predict(model, "x\n1\n-1\n") == "NA\nEU\n");
    CHECK(evaluate(model, {write(labeled)}).accuracy == 1);
    check_throws([&] { read("y,x\nyes,1\nNA,2\nno,3\n"); }, {"data:3:", "label is missing"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: the model stores custom missing-value tokens") {
    const Dataset data = read("y,c,x\n1,null,-999\n2,-,2\n3,a,4\n", {.missing = {"-999", "-"}});
    CHECK(unpack_rows(data) == NamedRows{{{"c=null", 1}, {"x", 3}, {"x is missing", 1}},
                                         {{"c is missing", 1}, {"x", 2}},
                                         {{"c=a", 1}, {"x", 4}}});
    const Model model = Model::from_bytes(fit(data, {.loss = Loss::squared}).to_bytes());
    CHECK(predict(model, "c,x\n-,-999\n") == predict(model, "c,x,id\n,,1\n"));
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: a placeholder word does not turn numbers into categories") {
    std::string table = "y,income\n";
    for (int row = 0; row < 10; ++row) table += format_text("0,{}\n1,unknown\n0,unknown\n", row);
    check_throws([&] { read(table); }, {"data:3:", "'unknown'", "missing"});
    CHECK(describe_roles(read(table, {.missing = {"unknown"}})) == "label numeric");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: the majority of all rows decides between numbers and categories") {
    const std::string words = "y,x\n" + repeat_text("1,ab\n", kLongFileRowCount);
    for (const ReadOptions& options : {ReadOptions{}, ReadOptions{.hash_bits = 8}}) {
        CHECK(describe_roles(read(words + repeat_text("0,7\n", kLongFileRowCount - 1), options)) ==
              "label categorical");
        check_throws([&] { read(words + repeat_text("0,7\n", kLongFileRowCount), options); }, {"data:2:", "'ab'"});
    }
    const std::string numbers = "y,x\n" + repeat_text("0,7\n", kLongFileRowCount);
    CHECK(describe_roles(read(numbers + repeat_text("1,ab\n", kLongFileRowCount + 1))) == "label categorical");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: an earlier model supplies roles, style and means unless overridden") {
    const ReadOptions options{.ignore = {"leak"}, .text = {"note"}};
    const Model model = fit(read("y;note;leak;x\n1;a b;1;1.000,5\n0;c;0;2.999,5\n", options));
    const std::string today = "x;leak;new;note;y\n2.500;1;7;b d;1\n;0;8;c;0\n";
    const ReadOptions like{.like = model.get_input_schema()};
    CHECK(unpack_rows(read(today, like)) ==
          NamedRows{{{"note:b", 1}, {"note:d", 1}, {"x", 2500}}, {{"note:c", 1}, {"x", 2000}, {"x is missing", 1}}});
    check_contains(notices, {"'new'"});
    CHECK(describe_roles(read(today, {.ignore = {"x"}, .numeric = {"leak", "new"}, .like = like.like})) ==
          "label text numeric ignored numeric");
    check_throws([&] { read("y;note\n1;a\n", like); }, {"lacks", "'x'"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Schema: offset and exposure columns give a score offset") {
    const ReadOptions options{.offset = "base", .exposure = "years"};
    const Dataset data = read("y,x,base,years\n1,2,0.5,1\n0,3,1,2\n", options);
    CHECK(describe_roles(data) == "label numeric offset exposure");
    CHECK(data.samples().score_offsets[1] == Approx(1 + std::log(2)));
    check_throws([&] { read("y,x,base,years\n1,2,0,1\n0,3,1,0\n", options); }, {"data:3:", "exposure '0'"});
    check_throws([&] { read_like(data, {write("y,x,base\n1,2,0\n")}); }, {"lacks the exposure column"});
}

/// A table with one column of each inferred role. Sorting by any column makes its head unrepresentative.
struct RandomTable {
    static constexpr std::size_t kRowCount = 6000;
    using Row = std::vector<std::string>;

    explicit RandomTable(unsigned seed) : random(seed) {
        for (std::size_t row = 0; row < kRowCount; ++row) {
            const auto draw = [&](unsigned bound) { return random() % bound; };
            const auto thousands = 1 + draw(9);
            rows.push_back({format_text("{}", draw(50) + 10 * thousands), format_text("{}", 10'000'000 + row),
                            format_text("{}", draw(40)),
                            format_text("branch-office-number-{}", row % (kRowCount * 2 / 3)),
                            row % 100 == 0 ? "0.5" : format_text("{},{:03}", thousands, draw(1000)),
                            row % 50 == 0 ? format_text("{}", draw(100)) : "", row % 40 == 0 ? "EU" : "NA",
                            format_text("word{} word{} and word{} again", draw(30), draw(30), draw(30)),
                            format_text("2024-01-{:02}", 1 + draw(28))});
        }
    }

    /// A decimal comma requires a `separator` other than a comma.
    [[nodiscard]] std::string format_rows(std::size_t begin, std::size_t end, char separator,
                                          bool has_decimal_comma) const {
        std::string text = "y,Id,userId,branch,price,rare,region,note,day\n";
        std::ranges::replace(text, ',', separator);
        for (const Row& row : std::span(rows).subspan(begin, end - begin)) {
            for (std::string field : row) {
                for (char& byte : field) {
                    if (has_decimal_comma && (byte == '.' || byte == ',')) byte = byte == '.' ? ',' : '.';
                }
                text += format_text("{0}{1}{0}{2}", field.contains(separator) ? "\"" : "", field, separator);
            }
            text.back() = '\n';
        }
        return text;
    }

    std::mt19937 random;
    std::vector<Row> rows;
};

TEST_CASE_FIXTURE(TempDirectoryFixture,
                  "Schema: row order, file boundaries and format change neither it nor the optimum") {
    constexpr std::size_t kRowCount = RandomTable::kRowCount;
    const TrainOptions options{.loss = Loss::squared, .l2 = 1, .tol = 1e-10};
    for (const unsigned seed : {1U, 2U}) {
        RandomTable table(seed);
        const Dataset reference = read(table.format_rows(0, kRowCount, ',', false));
        REQUIRE(describe_roles(reference) ==
                "label ignored categorical categorical numeric numeric categorical text ignored");
        const double optimum = train(reference, options).summary.objective;
        for (std::size_t trial = 0; trial < 9; ++trial) {
            CAPTURE(seed);
            CAPTURE(trial);
            std::ranges::shuffle(table.rows, table.random);
            if (trial > 0) std::ranges::stable_sort(table.rows, {}, [&](const auto& row) { return row[trial]; });
            if (table.random() % 2 == 0) std::ranges::reverse(table.rows);
            const std::size_t boundary = std::array<std::size_t, 3>{1, 30, kRowCount}.at(table.random() % 3);
            const bool has_decimal_comma = table.random() % 2 == 0;
            const char separator = std::string_view(";\t|,").at(table.random() % (has_decimal_comma ? 3 : 4));
            const Paths paths{write(table.format_rows(0, boundary, separator, has_decimal_comma), "first"),
                              write(table.format_rows(boundary, kRowCount, separator, has_decimal_comma), "second")};
            const Dataset data = read_datasets(paths, {.threads = 1 + static_cast<int>(trial % 3)});
            CHECK(describe_roles(data) == describe_roles(reference));
            CHECK(data.features() == reference.features());
            CHECK(train(data, options).summary.objective == Approx(optimum).epsilon(1e-8));
        }
    }
}

}  // namespace
}  // namespace stampede::testing
