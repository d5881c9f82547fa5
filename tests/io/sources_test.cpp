#include <sys/stat.h>

#include <future>
#include <random>

#include "base/format.hpp"
#include "support/compression.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

/// Returns the bytes of the data set's binary file.
std::string serialize_dataset(const Dataset& data, const TempDirectoryFixture& files) {
    data.save(files.temp_directory / "saved");
    return read_file(files.temp_directory / "saved");
}

/// The same rows as LIBSVM and CSV. They start uniform and all ones, so implicit keys and values must be materialized.
struct EquivalentFiles {
    explicit EquivalentFiles(unsigned seed) {
        std::mt19937 random(seed);
        for (unsigned row = 0; row < 400; ++row) {
            const auto label = random() % 2;
            libsvm += std::to_string(label);
            csv += std::to_string(label);
            for (unsigned column = 1; column <= 6; ++column) {
                const double random_value = row < 200 ? 1 : static_cast<double>(random() % 4000) / 100 - 20;
                const double value = row >= 100 * (seed % 4) && random() % 10 < 2 * (seed % 5) + 1 ? 0 : random_value;
                if (value != 0) libsvm += format_text(" {}:{}", column, value);
                csv += random() % 4 == 0 ? format_text(",\"{}\"", value) : format_text(",{}", value);
            }
            const std::array notes{"\"a,\r\n\"\"b\"\"\n\"", "5\" nail", " \"x\ny\" ", "\"\"", "plain", R"("""")"};
            csv += format_text(",{}{}", notes.at(random() % notes.size()), row % 3 == 0 ? "\r\n" : "\n");
            libsvm += row % 3 == 0 ? "\r\n" : "\n";
        }
    }

    std::string libsvm;
    std::string csv = "y,1,2,3,4,5,6,note\n";
};

TEST_CASE_FIXTURE(TempDirectoryFixture, "RowSource: rows do not depend on the format, chunk size or thread count") {
    for (unsigned seed = 0; seed < 20; ++seed) {
        const EquivalentFiles files(seed);
        const Dataset numbers = read(files.libsvm);
        CHECK((unpack_rows(read(files.csv, {.ignore = {"note"}})) == unpack_rows(numbers)));
        for (const std::string& text : {files.libsvm, files.csv}) {
            const std::string expected = serialize_dataset(read(text, {.threads = 1}), *this);
            for (const int threads : {1, 2, 7}) {
                const std::size_t chunk = 1 + 5 * seed + static_cast<std::size_t>(threads);
                CHECK(
                    (serialize_dataset(read_in_chunks({write(text)}, chunk, {.threads = threads}), *this) == expected));
            }
        }
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "RowSource: compressed and piped input equals plain input") {
    const EquivalentFiles files(3);
    for (const std::string& text : {files.libsvm, files.csv}) {
        const std::string expected = serialize_dataset(read(text), *this);
        std::vector<std::string> files{text};
        for (const Compression compression : kCompressions) files.push_back(compress(text, compression));
        for (const std::string& bytes : files) {
            CHECK((serialize_dataset(read(bytes), *this) == expected));
            REQUIRE(mkfifo((temp_directory / "pipe").c_str(), S_IRWXU) == 0);
            auto writer = std::async(std::launch::async, [&] { write(bytes, "pipe"); });
            CHECK((serialize_dataset(read_dataset(temp_directory / "pipe"), *this) == expected));
            writer.get();
            std::filesystem::remove(temp_directory / "pipe");
        }
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "FormatRegistry: errors identify nested archives") {
    const std::string gzipped = compress("1 1:1\n0 1:2\n", Compression::gzip);
    check_throws([&] { read(compress(gzipped, Compression::gzip)); }, {"compressed twice"});
    std::string tar(1024, '\0');
    tar.replace(0, 8, "rows.svm").replace(257, 5, "ustar");
    check_throws([&] { read(compress(tar, Compression::gzip)); }, {"a tar archive"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "RowSource: multiple files form one data set") {
    const Dataset data =
        read_datasets({write("y,a,b\nno,1,red\n", "one"), write("", "none"), write("b;y;a\nblue;yes;2,5\n", "two")});
    CHECK(unpack_rows(data) == NamedRows{{{"a", 1}, {"b=red", 1}}, {{"a", 2.5}, {"b=blue", 1}}});
    check_throws([&] { read_datasets({write("1 1:1\n", "one"), write("0 1:1\n0 x:1\n", "two")}); }, {"two:2:"});
    check_throws([&] { read_datasets({write("1 1:1\n", "one"), write("y,a\n1,2\n", "two")}); },
                 {"two: looks like a table"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "RowSource: a first file without rows does not affect the schema") {
    const std::string header = "y,time,colour\n";
    const std::string table = header + "no,1700000001,red\nyes,1700000002,blue\n";
    CHECK((serialize_dataset(read_datasets({write(header, "one"), write(table, "two")}), *this) ==
           serialize_dataset(read(table), *this)));
    const std::string rows = "no 1:1\nyes 1:2\n";
    CHECK(unpack_rows(read_datasets({write("# none\n", "one"), write(rows, "two")})) == unpack_rows(read(rows)));
    check_throws([&] { read(header); }, {"has no rows"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "CsvReader: skips the repeated header of concatenated files") {
    for (const std::string header : {"y,colour,size\n", "\xEF\xBB\xBF\"y\",\"colour\",\"size\"\r\n"}) {
        for (const std::string rows : {"no,red,large\nyes,blue,small\n", "0,red,1\n1,blue,2.5\n"}) {
            const std::string expected = serialize_dataset(read(header + repeat_text(rows, 2)), *this);
            CHECK((serialize_dataset(read(repeat_text(header + rows, 2)), *this) == expected));
        }
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture,
                  "BatchReader: returns all rows in order, imputed with the first batch's means") {
    const std::string padding(200, 'x');
    const auto path = write("y,x,c,pad\n" + repeat_text("a,2,red," + padding + "\n", 30'000) + "b,,blue,\n");
    BatchReader reader({path}, {.ignore = {"pad"}, .threads = 1});
    std::vector<Dataset> batches;
    while (auto batch = reader.next()) batches.push_back(*batch);
    REQUIRE(batches.size() == 2);
    CHECK(batches[0].rows() + batches[1].rows() == 30'001);
    CHECK(unpack_rows(batches[0]).back() == NamedRow{{"x", 2}, {"c=red", 1}});
    CHECK(unpack_rows(batches[1]).back() == NamedRow{{"x", 2}, {"x is missing", 1}, {"c=blue", 1}});
    CHECK(batches[1].samples().labels.words == std::vector<std::string>{"a", "b"});
    CHECK_FALSE(reader.next());
}

TEST_CASE_FIXTURE(TempDirectoryFixture,
                  "RowSource: the progress callback reaches the file size and can cancel the read") {
    ReadProgress last;
    read("1 1:1\n0 1:2\n", {.progress = [&](const ReadProgress& progress) { last = progress; }});
    CHECK(last.rows == 2);
    CHECK(last.bytes == 12);
    CHECK(last.total_bytes == 12);
    const auto interrupt = [](const ReadProgress& /*progress*/) { throw std::logic_error("stop"); };
    CHECK_THROWS_AS(read("1 1:1\n", {.progress = interrupt}), std::logic_error);
}

}  // namespace
}  // namespace stampede::testing
