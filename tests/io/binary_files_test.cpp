#include <sys/resource.h>

#include <csignal>

#include "io/serialization/binary_container.hpp"
#include "stampede/output_file.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

const std::filesystem::path kFixtures = std::filesystem::path(STAMPEDE_FIXTURES);
constexpr std::string_view kTable =
    "y,t,colour,note,w\nno,1700000001,red,a b,1\nyes,1700000004,blue,b c,2\nmaybe,,red,c,1\n";
const ReadOptions kTableOptions{.weight = "w", .text = {"note"}, .cross = {"colour,colour"}};
constexpr std::string_view kSparse = "1 1:1\n0 2:0.5\n1 3:1\n0 5000000000:2\n";

/// Recomputes the checksum of modified bytes.
std::string update_checksum(std::string bytes) {
    bytes.resize(bytes.size() - sizeof(std::uint64_t));
    return bytes += view_bytes(hash_text(bytes, 0));
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "BinaryFiles: models and data survive a save and load") {
    for (const Dataset& data :
         {read(kTable, kTableOptions), read(kSparse), read("1 1:1 2:2\n0 1:3 2:4\n"), read("1\n0\n")}) {
        data.save(temp_directory / "binary");
        const Dataset mapped = read_dataset(temp_directory / "binary");
        CHECK(unpack_rows(mapped) == unpack_rows(data));
        const Model model = fit(data);
        CHECK((fit(mapped).to_bytes() == model.to_bytes()));
        model.save(temp_directory / "model");
        CHECK((Model::load(temp_directory / "model").to_bytes() == model.to_bytes()));
    }
    check_throws<UsageError>([&] { read_dataset(temp_directory / "binary", {.label = "y"}); }, {"`label`", "binary"});
    check_throws([&] { Model::load(temp_directory / "binary"); }, {"not a Stampede model"});
    check_throws([&] { read_dataset(temp_directory / "model"); }, {"is a model"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "BinaryFiles: a file that is truncated or modified at any byte is rejected") {
    const Dataset data = read(kTable, kTableOptions);
    data.save(temp_directory / "binary");
    const auto check_every_byte = [](const std::string& bytes, const auto& open) {
        for (std::size_t index = 0; index < bytes.size(); ++index) {
            std::string modified = bytes;
            modified[index] = static_cast<char>(modified[index] ^ 1);
            CHECK_THROWS_AS(open(modified), DataError);
            CHECK_THROWS_AS(open(bytes.substr(0, index)), DataError);
        }
    };
    check_every_byte(fit(data).to_bytes(), Model::from_bytes);
    check_every_byte(read_file(temp_directory / "binary"), [&](const std::string& bytes) { read(bytes); });
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "BinaryFiles: a modified model with a valid checksum is rejected or usable") {
    const std::string bytes = fit(read(kTable, kTableOptions)).to_bytes();
    REQUIRE(update_checksum(bytes) == bytes);
    std::size_t rejected_count = 0;
    for (std::size_t index = 0; index + sizeof(std::uint64_t) < bytes.size(); ++index) {
        for (const int flip : {1, 4, 128}) {
            std::string modified = bytes;
            modified[index] = static_cast<char>(modified[index] ^ flip);
            try {
                const Model model = Model::from_bytes(update_checksum(modified));
                export_model(model, ExportFormat::json);
                predict(model, kTable, {}, {.threads = 1});
            } catch (const DataError&) {
                ++rejected_count;
            }
        }
    }
    CHECK(rejected_count > bytes.size());
    std::string newer = bytes;
    newer[kModelFile.magic.size()] = 99;
    check_throws([&] { Model::from_bytes(update_checksum(newer)); }, {"version 99", "upgrade"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "BinaryFiles: a cross of an ignored column is rejected") {
    std::string bytes = fit(read(kTable, kTableOptions)).to_bytes();
    bytes[bytes.find("colour") + std::string_view("colour").size()] = static_cast<char>(ColumnRole::ignored);
    check_throws([&] { Model::from_bytes(update_checksum(bytes)); }, {"damaged"});
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "BinaryFiles: files of every version open with the same contents") {
    for (const std::string version : {"v1", "v2"}) {
        CAPTURE(version);
        CHECK(unpack_rows(read_dataset(kFixtures / ("table-" + version + ".data"))) ==
              unpack_rows(read(kTable, kTableOptions)));
        CHECK(unpack_rows(read_dataset(kFixtures / ("sparse-" + version + ".data"))) == unpack_rows(read(kSparse)));
        CHECK(predict(Model::load(kFixtures / ("table-" + version + ".model")), kTable) == "no\nyes\nmaybe\n");
        CHECK(predict(Model::load(kFixtures / ("hashed-" + version + ".model")), kTable) == "no\nyes\nmaybe\n");
        CHECK(predict(Model::load(kFixtures / ("sparse-" + version + ".model")), kSparse) == "1\n0\n1\n0\n");
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "OutputFile: replacement is atomic") {
    const auto path = write("before");
    std::filesystem::permissions(path, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
    {
        OutputFile uncommitted(path);
        uncommitted.write("half");
    }
    // A file size limit simulates a full disk.
    rlimit original_limit{};
    getrlimit(RLIMIT_FSIZE, &original_limit);
    const rlimit small_limit{3, original_limit.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small_limit);
    std::string message;
    try {
        save_file(path, "too long");
    } catch (const DataError& error) {
        message = error.what();
    }
    setrlimit(RLIMIT_FSIZE, &original_limit);
    std::signal(SIGXFSZ, handler);
    check_contains(message, {"data: cannot write"});
    CHECK(read_file(path) == "before");
    CHECK(std::distance(std::filesystem::directory_iterator(temp_directory), {}) == 1);

    std::filesystem::create_symlink(path, temp_directory / "link");
    save_file(temp_directory / "link", "after");
    CHECK(read_file(path) == "after");
    CHECK((std::filesystem::status(path).permissions() & std::filesystem::perms::others_read) ==
          std::filesystem::perms::none);
    check_throws([&] { save_file(temp_directory / "absent" / "file", "x"); }, {"absent/file: cannot write"});
}

}  // namespace
}  // namespace stampede::testing
