#include "stampede/sparse_rows.hpp"

#include <cstdint>
#include <vector>

#include <doctest/doctest.h>

namespace stampede {
namespace {

TEST_CASE("SparseRows: dense rows are converted without their zeros") {
    const std::vector<double> values{1e6, 0, 2, 1e6 + 1, 0, 0};
    const std::vector<double> labels{3, 4};
    const std::vector<double> weights{1, 5};
    const auto rows = to_sparse_rows(Dataset(DenseMatrix{2, 3, values}, labels).with_weights(weights));
    CHECK(rows.columns == 3);
    CHECK(rows.starts == std::vector<std::int64_t>{0, 2, 3});
    CHECK(std::get<0>(rows.indices) == std::vector<std::int32_t>{0, 2, 0});
    CHECK(rows.values == std::vector<float>{1e6, 2, 1e6 + 1});
    CHECK(rows.exact_values.empty());
    CHECK(rows.labels == labels);
    CHECK(rows.weights == weights);
}

TEST_CASE("SparseRows: values that float would round are also returned in double") {
    const std::vector<double> values{1'700'000'001, 0.1};
    CHECK(to_sparse_rows(Dataset(DenseMatrix{2, 1, values}, values)).exact_values == values);
}

TEST_CASE("SparseRows: indices have 64 bits if one exceeds 32 bits") {
    const std::vector<std::int64_t> starts{0, 1, 1, 1, 2};
    const std::vector<std::int64_t> indices{5'000'000'000, 7};
    const std::vector<float> values{1, 1};
    const std::vector<double> labels{0, 1, 0, 1};
    const auto rows = to_sparse_rows(Dataset(SparseMatrix{6'000'000'000, starts, indices, values}, labels));
    CHECK(rows.columns == 5'000'000'001);
    CHECK(rows.starts == starts);
    CHECK(std::get<1>(rows.indices) == indices);
    CHECK(rows.values == values);
}

}  // namespace
}  // namespace stampede
