#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: dialect variants parse to identical rows") {
    for (const char* text :
         {"y,x\n3,1\n5,2\n7,3\n", "y;x\n3;1\n5;2\n7;3", "y\tx\n3\t1\n5\t2\n7\t3\n", "y|x\n3|1\n5|2\n7|3\n",
          "\"y\",\"x\"\n\"3\",\"1\"\n5, \"2\" \n7,3\n", "y,x\r\n3,1\r\n5,2\r\n7,3\r\n", "y,x\r3,1\r5,2\r7,3\r",
          "\xEF\xBB\xBFy,x\n3,1\n5,2\n7,3\n", "Y,x\n3,1\n5,2\n7,3\n", "\ny,x\n\n3,1\n,\n5,2\n  \n7,3\n\n",
          "Sales by month\n\ny,x\n3,1\n5,2\n7,3\n", "Sales,\nBy me, 2024, final\ny,x\n3,1\n5,2\n7,3\n",
          "sep=;\ny;x\n3;1\n5;2\n7;3\n", " y , x \n 3 , 1\n5,\u00A02\n7,3.0e0\n", "y,x,\n3,1,\n5,2,\n7,3,\n"}) {
        INFO(std::string(text));
        const Dataset data = read(text, {.label = "y"});
        CHECK(unpack_rows(data) == NamedRows{{{"x", 1}}, {{"x", 2}}, {{"x", 3}}});
        CHECK(get_labels(data) == std::vector<double>{3, 5, 7});
    }
    CHECK(read("junk,1\n2,3\ny x\n1 2\n", {.skip_lines = 2, .separator = " "}).rows() == 1);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: quotes follow RFC 4180, and must enclose a tab-separated field") {
    CHECK(unpack_rows(read("y,c\n1,\"a,\"\"b\"\"\r\nc\"\n0,5\" nail\n1,\"\"\n")) ==
          NamedRows{{{"c=a,\"b\"\nc", 1}}, {{"c=5\" nail", 1}}, {{"c is missing", 1}}});
    CHECK(unpack_rows(read("y\tc\n1\t\"open\n0\t\"shut\"\n1\t\"half\" way\n")) ==
          NamedRows{{{"c=\"open", 1}}, {{"c=shut", 1}}, {{"c=\"half\" way", 1}}});
    check_throws([&] { read("y,c\n1,\"two\nlines\"\n0,b\n1,\"open\n0,b\n"); }, {"data:5:", "no closing quote"});
    check_throws([&] { read("y,c\n1,a\n1,\"open\n0,\"b\"\n"); }, {"data:3:", "closing quote"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: ambiguous decimal commas and thousands are rejected") {
    CHECK(unpack_rows(read("y;x\n3;1,5\n5;2,125\n")) == NamedRows{{{"x", 1.5}}, {{"x", 2.125}}});
    CHECK(unpack_rows(read("y;x\n3;1.234,5\n5;\u22122\n")) == NamedRows{{{"x", 1234.5}}, {{"x", -2}}});
    CHECK(unpack_rows(read("y,x\n3,\"1,234.5\"\n5,\"2,000\"\n")) == NamedRows{{{"x", 1234.5}}, {{"x", 2000}}});
    CHECK(get_labels(read("y;x\n0,5;1\n1,25;2\n")) == std::vector<double>{0.5, 1.25});
    const std::string ambiguous = "y;x\n3;7\n5;1,250\n";
    check_throws([&] { read(ambiguous); }, {"data:3:", "'1,250'", "`decimal"});
    CHECK(unpack_rows(read(ambiguous, {.decimal = ","}))[1].at("x") == 1.25);
    CHECK(unpack_rows(read(ambiguous, {.decimal = "."}))[1].at("x") == 1250);
    check_throws([&] { read("y;x\n3;1.5\n5;2.5\n7;3,5\n"); }, {"data:4:", "'3,5'", "`decimal"});
    check_throws([&] { read("y;x\n" + repeat_text("3;7\n", 100'000) + "5;1,250\n"); }, {"data:100002:", "`decimal"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: an ambiguous first row requires the header option") {
    CHECK(unpack_rows(read("1,red,2\n0,blue,3\n", {.label = "1"})) ==
          NamedRows{{{"2=red", 1}, {"3", 2}}, {{"2=blue", 1}, {"3", 3}}});
    CHECK(read("y,a\nn,b\ny,b\n", {.label = "1"}).rows() == 3);
    const std::string ambiguous = "1,about 30,2\n0,31,3\n1,32,4\n";
    check_throws([&] { read(ambiguous, {.label = "1"}); }, {"data:1:", "'about 30'", "`header`"});
    CHECK(read(ambiguous, {.header = true, .label = "1"}).rows() == 2);
    check_throws([&] { read(ambiguous, {.header = false, .label = "1"}); }, {"data:1:", "`categorical`"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: a row with the wrong field count is an error") {
    check_throws([&] { read("y,a,b\n1,2,3\n0,2\n1,2,3\n"); }, {"data:3:", "2 fields", "3"});
    check_throws([&] { read("y,a\n1,2,3\n0,2,4\n"); }, {"data:2:", "3 fields", "2"});
    check_throws([&] { read("a,red\nb,blue,2\na,red,3\nb,red,3\n", {.header = false, .label = "1"}); },
                 {"data:2:", "3 fields"});
    CHECK(read("y,a,b\n1,2,3\n0,2\n1,2,3,4\n0,1,1\n", {.skip_bad_rows = true}).rows() == 2);
    check_contains(notices, {"skipped 2 bad rows", "data:3:"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: text must be UTF-8 unless an encoding is given") {
    const NamedRows expected{{{"c=caf\u00E9", 1}}, {{"c=tea", 1}}};
    check_throws([&] { read("y,c\n1,caf\xE9\n0,tea\n"); }, {"data:2:", "caf\\xe9", "encoding"});
    CHECK(unpack_rows(read("y,c\n1,caf\xE9\n0,tea\n", {.encoding = "cp1252"})) == expected);
    CHECK(unpack_rows(read("y,c\n1,cafe\u0301\n0,tea\n")) == expected);
    std::string utf16 = "\xFF\xFE";
    for (const char byte : std::string("y,c\n1,caf\xE9\n0,tea\n")) (utf16 += byte) += '\0';
    check_throws([&] { read(utf16); }, {"encoding"});
    CHECK(unpack_rows(read(utf16, {.encoding = "utf-16"})) == expected);
    check_throws([&] { read(utf16 + "x", {.encoding = "utf-16"}); }, {"is not utf-16"});
    check_throws<UsageError>([&] { read(utf16, {.encoding = "klingon"}); }, {"encoding"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: reads row names, aligned columns, long separators and comments") {
    const Model model = fit(read("y,x\n3,1\n5,2\n7,3\n"), {.loss = Loss::squared});
    const std::string expected = predict(model, "x\n1\n2\n3\n");
    for (const char* text :
         {"\"y\" \"x\"\n\"1\" 3 1\n\"2\" 5 2\n\"3\" 7 3\n", "y\tx\nFiat 128\t3\t1\nVolvo\t5\t2\nValiant\t7\t3\n",
          "y,x\n1,3,1\n2,5,2\n3,7,3\n", "y,x\n3,1,\n5,2,\n7,3,\n", "   y     x\n   3   1.0\n   5     2 \r\n\t7\t3\n",
          "y::x\n3::1\n5::2\n7::3\n", "# source: a, b\n# \"units\n\n#\ny,x\n3,1\n5,2\n7,3\n",
          "# exported today\n# y,x\n3,1\n5,2\n7,3\n", "# y x\n3 1\n5 2\n7 3\n", "#,y,x\n1,3,1\n2,5,2\n3,7,3\n"}) {
        INFO(std::string(text));
        const Dataset data = read(text);
        CHECK(unpack_rows(data) == NamedRows{{{"x", 1}}, {{"x", 2}}, {{"x", 3}}});
        CHECK(get_labels(data) == std::vector<double>{3, 5, 7});
        CHECK(predict(model, text) == expected);
    }
    CHECK(read("# colors\n#ff0000,1\nred,0\nred,1\n", {.header = false, .label = "2"}).rows() == 3);
    CHECK(read("1::7::8\n2::5::9\n", {.label = "3"}).rows() == 2);
    check_throws([&] { read("# note\ny::x\n3::1\n5::2\n7\n"); }, {"data:5:"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: the only feature column is not split at spaces or commas") {
    const Model model =
        fit(read("spam\tcall 555 now\nham\tsee you, then\n", {.header = false, .label = "1", .text = {"2"}}));
    CHECK(predict(model, "call 555\n") == "spam\n");
    CHECK(predict(model, "call now, you\n") == "spam\n");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: a last row of column sums is not trained on") {
    const std::string table = "shop,y,x\na,3,1.5\nb,5,2\na,7,3\nb,1,1\n";
    for (const char* total : {"Total,16,7.5\n", "Grand total,16,1.875\n,,\n", ",16,7.5"}) {
        CHECK(read(table + total).rows() == 4);
        check_contains(notices, {"data:6:", "column sums"});
    }
    CHECK(read("year;y\n2020;1,5\n2021;2\nSumme;3,5\n").rows() == 2);
    CHECK(read(table + "Total,4,2\n").rows() == 5);
    const std::string large = "shop,y,x\n" + repeat_text("a,1,2\n", 100'000);
    check_throws([&] { read(large + "Total,100000,200000\n"); }, {"data:100002:", "column sums"});
    CHECK(read(large + "Total,1,2\n").rows() == 100'001);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: a blank record is predicted only if a nonblank one follows") {
    const Model model = fit(read("y,a,b\n1,1,2\n2,3,1\n4,4,4\n"), {.loss = Loss::squared});
    const std::string missing = predict(model, "a,b\nNA,NA\n");
    const std::string present = predict(model, "a,b\n1,2\n");
    CHECK(predict(model, "a,b\n1,2\n,\n\n1,2\n,\n\"\",\n") == present + missing + present);
    constexpr std::size_t kBlankCount = 200'000;  // Several chunks.
    const std::string blanks = repeat_text(",\n", kBlankCount);
    CHECK((predict(model, "a,b\n1,2\n" + blanks + "1,2\n" + blanks) ==
           present + repeat_text(missing, kBlankCount) + present));
    const Model single = fit(read("y,a\n1,1\n2,3\n"), {.loss = Loss::squared});
    CHECK(predict(single, "a\n1\n\"\"\n\n3\n\n") == predict(single, "a\n1\nNA\nNA\n3\n"));
}

}  // namespace
}  // namespace stampede::testing
