#pragma once

#include <cstddef>
#include <cstdint>

#include "data/feature_space.hpp"
#include "data/raw_rows.hpp"
#include "parallel/thread_pool.hpp"
#include "stampede/matrix.hpp"

namespace stampede {

/// Throws `DataError` unless the arrays have the sizes that the shape requires, and sparse row starts are ascending.
void check_shape(const DenseMatrix& matrix);
void check_shape(const SparseMatrix& matrix);

[[noreturn]] void reject_value(std::size_t row, std::int64_t column, double value);
[[noreturn]] void reject_index(std::size_t row, std::int64_t index, std::size_t columns);

/// The features of a matrix, ready for `pack`.
struct CopiedMatrix {
    RawRows rows;
    Vocabulary vocabulary;
};

CopiedMatrix copy_matrix(const DenseMatrix& matrix, const ThreadPool& pool);
CopiedMatrix copy_matrix(const SparseMatrix& matrix, const ThreadPool& pool);

}  // namespace stampede
