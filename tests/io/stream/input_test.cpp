#include "io/stream/input.hpp"

#include <optional>
#include <span>
#include <string>

#include "base/format.hpp"
#include "support/compression.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

std::string read_all(const std::filesystem::path& path, const std::optional<std::string>& encoding = {}) {
    Input input(path, encoding);
    std::string text;
    std::string block(1000, '\0');
    while (const std::size_t size = input.read(block.data(), block.size())) text.append(block, 0, size);
    return text;
}

std::string make_numbered_lines(int count) {
    std::string text;
    for (int index = 0; index < count; ++index) text += format_text("{}\n", index * 7919);
    return text;
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Input: concatenated streams are read, and other trailing bytes are rejected") {
    const std::string text = make_numbered_lines(50'000);
    for (const Compression compression : kCompressions) {
        CAPTURE(compression);
        const std::string first = compress(text, compression);
        const std::string second = compress("last", compression);
        CHECK((read_all(write(compress("", compression) + first += second)) == text + "last"));
        CHECK(read_all(write(second + std::string(100, '\0'))) == "last");
        CHECK(read_all(write(second + "\r\n")) == "last");
        for (const std::string& suffix : {std::string("0 1:3\n"), "?" + second.substr(1), second.substr(0, 1)}) {
            check_throws([&] { read_all(write(second + suffix)); }, {"data: cannot read"});
        }
        for (const std::size_t size : {first.size() / 2, first.size() - 1}) {
            check_throws([&] { read_all(write(first.substr(0, size))); }, {"truncated"});
        }
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Input: a flipped bit in a gzip file is detected") {
    const std::string bytes = compress(make_numbered_lines(1000), Compression::gzip);
    constexpr std::size_t kHeaderSize = 10;
    for (std::size_t index = bytes.size() - 1; index > kHeaderSize; index -= 7) {
        std::string corrupted = bytes;
        corrupted[index] = static_cast<char>(corrupted[index] ^ 1);
        CHECK_THROWS_AS(read_all(write(corrupted)), DataError);
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Input: text that resembles a magic number is not decompressed") {
    for (const std::string text : {"", "B", "BZh", "BZhours,y\n1,2\n", "(a)\n"}) CHECK(read_all(write(text)) == text);
}

TEST_CASE("Decompressor: input and output may advance one byte at a time") {
    for (const Compression compression : kCompressions) {
        std::string bytes = compress("abcabcabc", compression);
        if (compression == Compression::gzip) {
            bytes[3] = 8;  // FNAME: the header includes a file name.
            bytes.insert(10, "name", 5);
        }
        Decompressor decompressor(bytes);
        std::string text;
        for (const char& input_byte : bytes) {
            for (std::string_view input(&input_byte, 1);;) {
                char output_byte = 0;
                std::span<char> output(&output_byte, 1);
                REQUIRE(decompressor.decode(input, output));
                if (!output.empty()) break;
                text += output_byte;
            }
        }
        CHECK(text == "abcabcabc");
        CHECK_FALSE(decompressor.is_inside_stream());
    }
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Input: a converter's buffered last character is flushed") {
    CHECK(read_all(write("1,\xE0\xE1"), "cp1255") == "1,אב");
    CHECK(read_all(write("1,ca"), "cp1258") == "1,ca");
    CHECK(read_all(write(compress("1,ca", Compression::zstd)), "cp1258") == "1,ca");
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "Input: a character may span two blocks, but not the end of the file") {
    const std::string text = "x" + repeat_text("\x93\xFA", 100'000);
    CHECK((read_all(write(text), "shift_jis") == "x" + repeat_text("日", 100'000)));
    check_throws([&] { read_all(write(text + "\x93"), "shift_jis"); }, {"byte 200002 is not shift_jis"});
    check_throws([&] { read_all(write("ab\x81z"), "cp1252"); }, {"byte 3 is not cp1252", "`encoding`"});
}

}  // namespace
}  // namespace stampede::testing
