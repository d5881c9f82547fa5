#include "data/precision.hpp"

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "data/support.hpp"

namespace stampede::testing {
namespace {

constexpr std::size_t kWidth = 4;
constexpr std::size_t kLargeRowCount = kMaxExactNonzeroCount / kWidth + 1;

/// Row-major values in [-1, 1] that float cannot represent.
std::vector<double> generate_values(std::size_t row_count) {
    std::mt19937_64 random(1);
    std::vector<double> values(row_count * kWidth);
    for (double& value : values) value = std::uniform_real_distribution<double>(-1, 1)(random);
    return values;
}

/// For each column, the number of values that are stored exactly. It must be the same for every matrix layout.
std::vector<std::size_t> count_exact_values(const std::vector<double>& values) {
    const std::size_t row_count = values.size() / kWidth;
    std::vector<double> transposed(values.size());
    std::vector<std::int32_t> indices(values.size());
    std::vector<std::int32_t> starts(row_count + 1);
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
        transposed[entry % kWidth * row_count + entry / kWidth] = values[entry];
        indices[entry] = static_cast<std::int32_t>(entry % kWidth);
        starts[entry / kWidth + 1] = static_cast<std::int32_t>(entry + 1);
    }
    const std::vector<double> labels(row_count);
    std::vector<std::vector<std::size_t>> results;
    for (const Matrix& matrix : {Matrix(DenseMatrix{row_count, kWidth, values}),
                                 Matrix(DenseMatrix{row_count, kWidth, transposed, Layout::column_major}),
                                 Matrix(SparseMatrix{kWidth, starts, indices, values})}) {
        const Dataset data(matrix, labels);
        const Rows& rows = data.samples().rows;
        std::vector<std::size_t>& counts = results.emplace_back(kWidth);
        for (std::size_t entry = 0; entry < values.size(); ++entry)
            counts[entry % kWidth] += rows.get_value(entry) == values[entry] ? 1 : 0;
        CHECK((rows.low_bits == nullptr) == (std::ranges::max(counts) == 0));
    }
    CHECK(std::ranges::count(results, results[0]) == 3);
    return results[0];
}

using Counts = std::vector<std::size_t>;

TEST_CASE("Precision: a data set is exact up to the nonzero limit, and float above it") {
    CHECK(count_exact_values(generate_values(kLargeRowCount - 1)) == Counts(kWidth, kLargeRowCount - 1));
    CHECK(count_exact_values(generate_values(kLargeRowCount)) == Counts(kWidth, 0));
}

TEST_CASE("Precision: a large value is exact in any row") {
    for (const std::size_t row : {std::size_t{0}, kLargeRowCount - 1}) {
        std::vector<double> values = generate_values(kLargeRowCount);
        values[row * kWidth + 2] = 1'700'000'000'000'001;
        CHECK(count_exact_values(values) == Counts{0, 0, 1, 0});
    }
}

TEST_CASE("Precision: a column is exact only if it is off-center in every row") {
    std::vector<double> values = generate_values(kLargeRowCount);
    for (std::size_t row = 0; row < kLargeRowCount; ++row) {
        values[row * kWidth + 1] = -1 + 1e-4 * values[row * kWidth + 1];
        values[row * kWidth + 3] = 40'000 + 5'000 * values[row * kWidth + 3];
    }
    CHECK(count_exact_values(values) == Counts{0, kLargeRowCount, 0, kLargeRowCount});
    values[values.size() - 3] = 0.1;
    CHECK(count_exact_values(values) == Counts{0, 0, 0, kLargeRowCount});
}

TEST_CASE("Precision: low bits follow their values when zeros are removed") {
    constexpr std::size_t kSize = 8;
    std::vector<double> values(kSize * kSize);
    NamedRows expected;
    for (std::size_t row = 0; row < kSize; ++row) {
        values[row * kSize + row] = 1 + 1e-12 * static_cast<double>(row);
        expected.push_back({{std::to_string(row), values[row * kSize + row]}});
    }
    const std::vector<double> labels(kSize);
    CHECK((unpack_rows(Dataset(DenseMatrix{kSize, kSize, values}, labels)) == expected));
}

}  // namespace
}  // namespace stampede::testing
