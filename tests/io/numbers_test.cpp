#include <cmath>
#include <cstdlib>
#include <random>

#include <hwy/targets.h>

#include "base/format.hpp"
#include "kernels/number_scan.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {
namespace {

/// Of any length, with or without decimal mark, sign and exponent.
std::string generate_number(std::mt19937_64& random) {
    const auto kind = random() % 10;
    std::string number = kind == 0 ? format_text("{}", std::generate_canonical<double, 53>(random)) : "";
    for (const std::size_t digits = 1 + random() % 34; kind != 0 && number.size() < digits;)
        number += static_cast<char>('0' + (random() % 3 == 0 ? 0 : random() % 10));
    if (kind > 1) number.insert(random() % std::min<std::size_t>(number.size() + 1, 18), ".");
    if (kind == 8) number += format_text("e{}", static_cast<int>(random() % 80) - 60);
    if (kind == 9) number += format_text("E{:+0{}}", static_cast<int>(random() % 40) - 20, 3 + random() % 2);
    return std::array{"", "", "-", "-", "+"}.at(random() % 5) + number;
}

template <class Check>
void run_on_every_instruction_set(const Check& check) {
    for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
        hwy::SetSupportedTargetsForTest(targets);
        check();
    }
    hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE_FIXTURE(TempDirectoryFixture, "NumberScan: matches strtod on every instruction set") {
    std::mt19937_64 random(7);
    std::string libsvm;
    std::string table = "y,a\n";
    NamedRows expected_pairs;
    NamedRows expected_cells;
    for (int row = 0; row < 20'000; ++row) {
        const std::string number = generate_number(random);
        const std::string index = std::to_string(random() >> (40 + random() % 24));
        const std::string_view padding = std::array{"", "", " ", "\""}.at(random() % 4);
        libsvm += format_text("1 {}:{}\n", index, number);
        table += format_text("1,{0}{1}{0}\n", padding, number);
        // Below float's normal range, a value has no low bits.
        const double exact = std::strtod(number.c_str(), nullptr);
        const double value = std::abs(exact) < 0x1p-126 ? static_cast<float>(exact) : exact;
        expected_pairs.push_back(value == 0 ? NamedRow{} : NamedRow{{index, value}});
        expected_cells.push_back(value == 0 ? NamedRow{} : NamedRow{{"a", value}});
    }
    run_on_every_instruction_set([&] {
        CHECK((unpack_rows(read(libsvm)) == expected_pairs));
        CHECK((unpack_rows(read(table)) == expected_cells));
    });
}

TEST_CASE("NumberScan: returns NaN exactly for cells that are not numbers within float's range") {
    std::mt19937_64 random(8);
    std::string text;
    std::vector<TextRange> cells;
    std::vector<std::uint32_t> indices;
    std::vector<double> expected;
    for (std::uint32_t index = 0; index < 50'000; ++index) {
        std::string cell = generate_number(random).substr(0, 1 + random() % 30);
        if (index % 2 == 0) cell[random() % cell.size()] = std::string_view("-+.eE/:\x80").at(random() % 8);
        char* end = nullptr;
        const double value = std::strtod(cell.c_str(), &end);
        expected.push_back(*end == '\0' && std::isfinite(static_cast<float>(value)) ? value : std::nan(""));
        indices.push_back(index);
        const auto begin = static_cast<std::uint32_t>(text.size());
        cells.push_back({begin, static_cast<std::uint32_t>((text += cell).size())});
    }
    text.append(kScanPadding, '1');
    run_on_every_instruction_set([&] {
        std::vector<double> values(cells.size() + kScanPadding);
        CHECK_FALSE(read_numbers(text.data(), cells.data(), {cells.size(), indices.data()}, values.data()));
        std::size_t mismatch_count = 0;
        for (std::size_t index = 0; index < cells.size(); ++index)
            mismatch_count +=
                (std::isnan(values[index]) && std::isnan(expected[index])) || values[index] == expected[index] ? 0 : 1;
        CHECK(mismatch_count == 0);
    });
}

}  // namespace
}  // namespace stampede::testing
