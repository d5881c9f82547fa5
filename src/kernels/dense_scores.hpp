#pragma once

#include <cstddef>

namespace stampede {

/// A linear model laid out for the columns of one matrix.
struct DenseModel {
    std::size_t columns = 0;
    std::size_t outputs = 0;
    const double* weights = nullptr;  ///< An outputs × columns matrix, row-major.
    const double* intercepts = nullptr;
};

/// Adjacent rows in the caller's memory, which has no padding.
template <class Value>
struct DenseBlock {
    const Value* values = nullptr;
    std::size_t rows = 0;
    std::size_t column_stride = 1;  ///< 1 if row-major; otherwise the distance between columns.
};

/// Writes `outputs` scores for each row, summed in double. A row's scores do not depend on the rows around it.
void compute_dense_scores(const DenseModel& model, const DenseBlock<double>& block, double* scores);
void compute_dense_scores(const DenseModel& model, const DenseBlock<float>& block, double* scores);

}  // namespace stampede
