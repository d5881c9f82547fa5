#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <Eigen/Core>
#include <Eigen/SparseCore>

#include "stampede/error.hpp"
#include "stampede/matrix.hpp"
#include "stampede/model.hpp"

// Opt-in: the only public header that needs Eigen. A view copies nothing, so the matrix must outlive it:
//
//     stampede::Dataset data(stampede::view_of(x), stampede::span_of(y));

namespace stampede {

/// The coefficients of a matrix or vector, in storage order.
template <class Derived>
std::span<const typename Derived::Scalar> span_of(const Eigen::PlainObjectBase<Derived>& values) {
    return {values.data(), static_cast<std::size_t>(values.size())};
}

template <class Derived>
DenseMatrix view_of(const Eigen::PlainObjectBase<Derived>& matrix) {
    return {static_cast<std::size_t>(matrix.rows()), static_cast<std::size_t>(matrix.cols()), span_of(matrix),
            Derived::IsRowMajor ? Layout::row_major : Layout::column_major};
}

/// Eigen's default is column-major: assign such a matrix to a row-major one first.
template <class Scalar, class Index>
SparseMatrix view_of(const Eigen::SparseMatrix<Scalar, Eigen::RowMajor, Index>& matrix) {
    if (!matrix.isCompressed()) throw UsageError("the sparse matrix is not compressed; call makeCompressed()");
    const auto entries = static_cast<std::size_t>(matrix.nonZeros());
    return {static_cast<std::size_t>(matrix.cols()),
            std::span(matrix.outerIndexPtr(), static_cast<std::size_t>(matrix.rows()) + 1),
            std::span(matrix.innerIndexPtr(), entries), std::span(matrix.valuePtr(), entries)};
}

using ScoreMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A row of model.outputs() scores for each row.
inline ScoreMatrix scores_of(const Model& model, const Matrix& rows, std::optional<int> threads = {}) {
    ScoreMatrix scores(static_cast<Eigen::Index>(rows_of(rows)), static_cast<Eigen::Index>(model.outputs()));
    model.score(rows, {scores.data(), static_cast<std::size_t>(scores.size())}, threads);
    return scores;
}

}  // namespace stampede
