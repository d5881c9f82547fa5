#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "data/support.hpp"

namespace stampede::testing {
namespace {

/// The same random numbers in every matrix format.
struct MatrixFormats {
    MatrixFormats(std::size_t row_count, std::size_t column_count, double density, bool is_binary)
        : rows(row_count),
          columns(column_count),
          row_major_values(rows * columns),
          column_major_values(rows * columns),
          labels(rows),
          expected(rows) {
        std::mt19937 random(static_cast<unsigned>(rows + columns));
        std::vector<std::int32_t> order(columns);
        std::ranges::iota(order, 0);
        for (std::size_t row = 0; row < rows; ++row) {
            labels[row] = static_cast<double>(random() % 2);
            if (row % 5 == 0) std::shuffle(order.begin(), order.end(), random);
            for (const std::int32_t column : order) {
                if (!std::bernoulli_distribution(density)(random)) continue;
                const float value = is_binary ? 1 : static_cast<float>(random() % 64) / 8 - 2;
                const auto index = static_cast<std::size_t>(column);
                row_major_values[row * columns + index] = column_major_values[index * rows + row] = value;
                indices.push_back(column);
                values.push_back(value);
                if (value != 0) expected[row][std::to_string(column)] = value;
            }
            starts.push_back(static_cast<std::int64_t>(indices.size()));
        }
    }

    std::size_t rows;
    std::size_t columns;
    std::vector<double> row_major_values;
    std::vector<float> column_major_values;
    std::vector<std::int64_t> starts{0};
    std::vector<std::int32_t> indices;
    std::vector<float> values;
    std::vector<double> labels;
    NamedRows expected;
};

TEST_CASE("Dataset: every matrix format and thread count gives the same rows") {
    for (const double density : {0.02, 0.25, 0.5, 1.0}) {
        for (const bool is_binary : {false, true}) {
            const MatrixFormats formats(1500, 60, density, is_binary);
            for (const Matrix& matrix :
                 {Matrix(DenseMatrix{formats.rows, formats.columns, formats.row_major_values}),
                  Matrix(DenseMatrix{formats.rows, formats.columns, formats.column_major_values, Layout::column_major}),
                  Matrix(SparseMatrix{formats.columns, formats.starts, formats.indices, formats.values})}) {
                const Dataset data(matrix, formats.labels, is_binary ? 1 : 3);
                const Rows& rows = data.samples().rows;
                CHECK((unpack_rows(data) == formats.expected));
                CHECK((get_labels(data) == formats.labels));
                CHECK(rows.is_dense() == (density > 0.34));
                CHECK((rows.values == nullptr) == (is_binary && !rows.is_dense()));
                CHECK(data.nonzeros() == formats.row_major_values.size() -
                                             static_cast<std::size_t>(std::count(formats.row_major_values.begin(),
                                                                                 formats.row_major_values.end(), 0)));
            }
        }
    }
}

TEST_CASE("Dataset: sparse columns are sorted by descending frequency, then by index") {
    const std::vector<std::int32_t> starts{0, 2, 4, 5, 5, 5, 5, 7};
    const std::vector<std::int64_t> indices{9, 5'000'000'000, 7, 9, 4'000'000'000, 9, 7};
    const std::vector<double> values(7, 2);
    const Dataset data(SparseMatrix{std::size_t{1} << 40U, starts, indices, values}, values);
    const Samples& samples = data.samples();
    std::vector<std::string> names;
    for (const auto key : samples.features->keys) names.push_back(samples.features->vocabulary->get_feature_name(key));
    CHECK(names == std::vector<std::string>{"9", "7", "4000000000", "5000000000"});
    CHECK(std::vector(samples.column_nonzero_counts.begin(), samples.column_nonzero_counts.end()) ==
          std::vector<std::uint64_t>{3, 2, 1, 1});
}

TEST_CASE("Dataset: weights and offsets are stored independently") {
    const std::vector<double> weights{1, 2};
    const std::vector<double> offsets{-3, 4};
    const Dataset data = Dataset(DenseMatrix{2, 1, weights}, weights).with_offsets(offsets).with_weights(weights);
    CHECK(std::ranges::equal(data.samples().score_offsets, offsets));
    CHECK(std::ranges::equal(data.samples().weights, weights));
    check_throws([&] { return data.with_offsets(std::vector{1.0}); }, {"1 offsets for 2 rows"});
    check_throws([&] { return data.with_offsets(std::vector{1.0, std::nan("")}); }, {"offset of row 1"});
}

TEST_CASE("Dataset: errors for invalid matrices, labels and weights name the row and column") {
    const std::vector<double> labels{0, 1};
    const auto make_dense = [&](const std::vector<double>& values) {
        return Dataset(DenseMatrix{2, 2, values}, labels);
    };
    check_throws([&] { make_dense({1, 2, std::nan(""), 4}); }, {"row 1, column 0", "nan"});
    check_throws([&] { make_dense({1, 2, 3, 1e300}); }, {"row 1, column 1", "float32"});
    check_throws([&] { make_dense({1, 2, 3}); }, {"2 by 2", "3 values"});
    check_throws([&] { static_cast<void>(make_dense({1, 2, 3, 4}).with_weights(std::vector<double>{1, -1})); },
                 {"weight of row 1"});

    const auto make_sparse = [&](const std::vector<int>& starts, const std::vector<int>& indices,
                                 const std::vector<double>& values) {
        return Dataset(SparseMatrix{5, starts, indices, values}, labels);
    };
    check_throws([&] { make_sparse({0, 1, 3}, {0, 2, 2}, {1, 1, 1}); }, {"row 1", "column 2 twice"});
    check_throws([&] { make_sparse({0, 1, 2}, {0, 5}, {1, 1}); }, {"row 1", "column 5"});
    check_throws([&] { make_sparse({0, 1, 2}, {-1, 4}, {1, 1}); }, {"row 0", "column -1"});
    check_throws([&] { make_sparse({0, 2, 1}, {0, 4}, {1, 1}); }, {"starts"});
    check_throws([&] { make_sparse({0, 1, 3}, {0, 4}, {1, 1}); }, {"starts"});
    check_throws([&] { make_sparse({0, 1, 2}, {0, 4}, {1, std::numeric_limits<double>::infinity()}); },
                 {"row 1, column 4"});
    check_throws([&] { make_sparse({0, 1}, {0}, {1}); }, {"2 labels for 1 rows"});
    const std::vector<double> labels_with_nan{0, std::nan("")};
    check_throws([&] { return Dataset(DenseMatrix{2, 1, labels}, labels_with_nan); }, {"label of row 1"});
}

}  // namespace
}  // namespace stampede::testing
