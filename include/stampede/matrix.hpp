#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#pragma GCC visibility push(default)
namespace stampede {

using Numbers = std::variant<std::span<const double>, std::span<const float>>;
using Indices = std::variant<std::span<const std::int32_t>, std::span<const std::int64_t>>;

enum class Layout { row_major, column_major };

/// A view of rows × columns numbers in the caller's memory. A feature's index is its column, from 0.
struct DenseMatrix {
    std::size_t rows = 0;
    std::size_t columns = 0;
    Numbers values{};
    Layout layout = Layout::row_major;
};

/// A view of compressed sparse rows in the caller's memory, in the layout of SciPy and Eigen.
struct SparseMatrix {
    std::size_t columns = 0;
    Indices starts{};   ///< One more than there are rows: row i has the entries from starts[i] up to starts[i + 1].
    Indices indices{};  ///< Each below `columns`; distinct within a row, in any order.
    Numbers values{};
};

using Matrix = std::variant<DenseMatrix, SparseMatrix>;

[[nodiscard]] std::size_t rows_of(const Matrix& matrix);

}  // namespace stampede
#pragma GCC visibility pop
