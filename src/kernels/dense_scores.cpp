#include "kernels/dense_scores.hpp"

#include <algorithm>
#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dense_scores.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

/// Four lanes saturate memory bandwidth, and keep the scalar remainder of a narrow row short.
using Doubles = hn::CappedTag<double, 4>;

/// Four rows share each load of the weights. Rows past the end are replaced by the last row.
template <class Value>
HWY_INLINE void score_by_row(const DenseModel& model, const DenseBlock<Value>& block, double* scores) {
    const Doubles d;
    const std::size_t vectorized_column_count = model.columns - model.columns % hn::Lanes(d);
    for (std::size_t first = 0; first < block.rows; first += 4) {
        std::array<const Value*, 4> rows{};
        for (std::size_t i = 0; i < rows.size(); ++i)
            rows[i] = block.values + std::min(first + i, block.rows - 1) * model.columns;
        for (std::size_t output = 0; output < model.outputs; ++output) {
            const double* weights = model.weights + output * model.columns;
            auto sum0 = hn::Zero(d);
            auto sum1 = sum0;
            auto sum2 = sum0;
            auto sum3 = sum0;
            for (std::size_t j = 0; j < vectorized_column_count; j += hn::Lanes(d)) {
                const auto weight = hn::LoadU(d, weights + j);
                sum0 = hn::MulAdd(load_values(d, rows[0] + j), weight, sum0);
                sum1 = hn::MulAdd(load_values(d, rows[1] + j), weight, sum1);
                sum2 = hn::MulAdd(load_values(d, rows[2] + j), weight, sum2);
                sum3 = hn::MulAdd(load_values(d, rows[3] + j), weight, sum3);
            }
            std::array sums{sum_lanes(d, sum0), sum_lanes(d, sum1), sum_lanes(d, sum2), sum_lanes(d, sum3)};
            for (std::size_t i = 0; i < std::min(rows.size(), block.rows - first); ++i) {
                for (std::size_t j = vectorized_column_count; j < model.columns; ++j)
                    sums[i] += rows[i][j] * weights[j];
                scores[(first + i) * model.outputs + output] = sums[i] + model.intercepts[output];
            }
        }
    }
}

/// The sums of a tile of rows stay in the cache during the loop over columns.
template <class Value>
HWY_INLINE void score_by_column(const DenseModel& model, const DenseBlock<Value>& block, double* scores) {
    const std::size_t tile_row_count = std::min(block.rows, std::max<std::size_t>(64, 4096 / model.outputs));
    std::vector<double> sums(tile_row_count * model.outputs);
    for (std::size_t first = 0; first < block.rows; first += tile_row_count) {
        const std::size_t count = std::min(tile_row_count, block.rows - first);
        std::ranges::fill(sums, 0);
        for (std::size_t j = 0; j < model.columns; ++j) {
            const Value* column = block.values + j * block.column_stride + first;
            for (std::size_t output = 0; output < model.outputs; ++output) {
                const double weight = model.weights[output * model.columns + j];
                double* HWY_RESTRICT sum = sums.data() + output * tile_row_count;
                for (std::size_t i = 0; i < count; ++i) sum[i] += weight * column[i];
            }
        }
        for (std::size_t i = 0; i < count; ++i) {
            for (std::size_t output = 0; output < model.outputs; ++output)
                scores[(first + i) * model.outputs + output] =
                    sums[output * tile_row_count + i] + model.intercepts[output];
        }
    }
}

}  // namespace

void score_doubles(const DenseModel& model, const DenseBlock<double>& block, double* scores) {
    block.column_stride == 1 ? score_by_row(model, block, scores) : score_by_column(model, block, scores);
}

void score_floats(const DenseModel& model, const DenseBlock<float>& block, double* scores) {
    block.column_stride == 1 ? score_by_row(model, block, scores) : score_by_column(model, block, scores);
}

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(score_doubles);
HWY_EXPORT(score_floats);

void compute_dense_scores(const DenseModel& model, const DenseBlock<double>& block, double* scores) {
    HWY_DYNAMIC_DISPATCH(score_doubles)(model, block, scores);
}

void compute_dense_scores(const DenseModel& model, const DenseBlock<float>& block, double* scores) {
    HWY_DYNAMIC_DISPATCH(score_floats)(model, block, scores);
}

}  // namespace stampede
#endif
