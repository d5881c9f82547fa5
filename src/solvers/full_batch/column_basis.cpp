#include "solvers/full_batch/column_basis.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "kernels/linear.hpp"
#include "solvers/full_batch/cholesky.hpp"
#include "solvers/full_batch/hessian_approximation.hpp"

namespace stampede {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// A column is nearly dependent if its residual has less than this fraction of its mean square.
constexpr double kMinPivot = 1e-5;
/// An L2 penalty of this fraction of a column's curvature keeps its pivot far above the jitter.
constexpr double kMinRelativePenalty = 1e-9;
constexpr std::size_t kMinSampleRowCount = 2048;
constexpr std::size_t kSampleRowsPerColumn = 4;
/// Limits on the nearly dependent columns. Each costs a fraction of a pass over all rows, which is expensive only if
/// there are enough rows to sample.
constexpr std::size_t kMaxDependentCount = 512;
constexpr std::size_t kMaxSampledDependentCount = 32;
constexpr int kRefinementStepCount = 2;
/// The relative error of a difference of two entries of a Gram matrix.
constexpr double kGramResolution = 1e-13;

/// Calls visit(entry of `matrix`, its index in `layout`), where the matrix has a row for each feature and the
/// intercept.
template <class Matrix, class Visit>
void for_each_entry(const WeightLayout& layout, Matrix& matrix, Visit visit) {
    for (Index k = 0; k < matrix.cols(); ++k) {
        const auto output = static_cast<std::size_t>(k);
        for (std::size_t j = 0; j < layout.feature_count; ++j)
            visit(matrix(static_cast<Index>(j), k), layout.get_index(j, output));
        if (layout.has_intercept) visit(matrix(matrix.rows() - 1, k), output);
    }
}

/// The kernels compute both products, with the columns of `vectors` as outputs. `gram` is zero unless `needs_gram`.
std::vector<BasisProducts> multiply(LinearObjective& objective, const MatrixXd& vectors, std::size_t stride,
                                    bool needs_gram, const RowCurvatures& curvatures = {}) {
    WeightLayout layout = objective.get_layout();
    layout.output_count = static_cast<std::size_t>(vectors.cols());
    const std::size_t padded_output_count = layout.get_padded_output_count();
    const WeightLayout gram_layout{.feature_count = needs_gram ? padded_output_count : 0,
                                   .output_count = layout.output_count};
    const std::size_t matrix_size = layout.size() + gram_layout.size();
    Buffer<double> packed(layout.size());
    for_each_entry(layout, vectors, [&](double entry, std::size_t index) { packed[index] = entry; });

    std::vector<Buffer<double>> sums(objective.get_shard_count());
    std::vector<Buffer<double>> scratch(objective.get_shard_count());
    objective.sweep(curvatures.weights, nullptr, {.stride = stride, .needs_rows = true}, [&](const Chunk& chunk) {
        const std::size_t count = chunk.rows.count;
        double* sum = sums[chunk.shard].scratch(curvatures.matrix_count * matrix_size);
        double* z = scratch[chunk.shard].scratch(count * (2 * padded_output_count + 1));
        double* weighted = z + count * padded_output_count;
        double* h = weighted + count * padded_output_count;
        score_rows(chunk.rows, layout, packed.data(), z);
        for (std::size_t matrix = 0; matrix < curvatures.matrix_count; ++matrix, sum += matrix_size) {
            curvatures.write ? curvatures.write(chunk, matrix, h)
                             : void(std::copy_n(chunk.normalized_weights, count, h));
            for (std::size_t i = 0; i < count; ++i) {
                for (std::size_t k = 0; k < layout.output_count; ++k)
                    weighted[i * padded_output_count + k] = h[i] * z[i * padded_output_count + k];
            }
            add_rows(chunk.rows, layout, weighted, sum);
            if (needs_gram)
                add_rows({.count = count, .width = padded_output_count, .double_values = z}, gram_layout, weighted,
                         sum + layout.size());
        }
    });
    Buffer<double> total(curvatures.matrix_count * matrix_size);
    for (const Buffer<double>& sum : sums) std::ranges::transform(sum, total, total.begin(), std::plus());
    objective.get_communicator().allreduce_sum(total);

    std::vector<BasisProducts> products;
    for (const double* sum = total.begin(); sum != total.end(); sum += matrix_size) {
        auto& [cross, gram] = products.emplace_back(MatrixXd(vectors.rows(), vectors.cols()),
                                                    MatrixXd(needs_gram ? vectors.cols() : 0, vectors.cols()));
        for_each_entry(layout, cross, [&](double& entry, std::size_t index) { entry = sum[index]; });
        if (needs_gram)
            for_each_entry(
                {.feature_count = layout.output_count, .output_count = layout.output_count}, gram,
                [&, first = sum + layout.size()](double& entry, std::size_t index) { entry = first[index]; });
    }
    return products;
}

/// Cholesky factorization with diagonal pivoting, which stops at `kMinPivot` of the original diagonal. Column 0 is the
/// first pivot. Returns the pivot columns in order, and sets `factor` to L such that gram(pivots, pivots) = L·Lᵀ.
std::vector<Index> factorize_with_pivoting(const MatrixXd& gram, MatrixXd& factor) {
    const VectorXd inverse_diagonal = (gram.diagonal().array() > 0).select(gram.diagonal().cwiseInverse(), 0);
    VectorXd residuals = gram.diagonal();
    MatrixXd columns(gram.rows(), gram.cols());
    std::vector<Index> pivots;
    for (Index rank = 0; rank < gram.rows(); ++rank) {
        Index pivot = 0;
        if ((rank > 0 || gram(0, 0) <= 0) && !(residuals.cwiseProduct(inverse_diagonal).maxCoeff(&pivot) > kMinPivot))
            break;
        const VectorXd pivot_row = columns.row(pivot).head(rank);
        columns.col(rank) = (gram.col(pivot) - columns.leftCols(rank) * pivot_row) / std::sqrt(residuals[pivot]);
        residuals -= columns.col(rank).cwiseAbs2();
        pivots.push_back(pivot);
    }
    factor = columns(pivots, Eigen::seqN(0, std::ssize(pivots)));
    return pivots;
}

/// Orthogonalizes X·v for the columns v of `vectors` by Gram-Schmidt, given their Gram matrix. Returns the mean square
/// of each residual, or 0 if it is within the rounding error of the data or of `gram`.
VectorXd orthogonalize(MatrixXd gram, const VectorXd& rounding_variances, MatrixXd& vectors) {
    const VectorXd resolutions = kGramResolution * gram.diagonal();
    VectorXd residuals = VectorXd::Zero(gram.rows());
    for (Index k = 0; k < gram.rows(); ++k) {
        if (gram(k, k) <= std::max(vectors.col(k).cwiseAbs2().dot(rounding_variances), resolutions[k])) continue;
        residuals[k] = gram(k, k);
        for (Index later = k + 1; later < gram.rows(); ++later) {
            const double coefficient = gram(later, k) / residuals[k];
            vectors.col(later) -= coefficient * vectors.col(k);
            gram.col(later) -= coefficient * gram.col(k);
        }
    }
    return residuals;
}

MatrixXd make_unit_vectors(Index dimension, const std::vector<Index>& coordinates) {
    MatrixXd vectors = MatrixXd::Zero(dimension, std::ssize(coordinates));
    for (Index k = 0; k < vectors.cols(); ++k) vectors(coordinates[static_cast<std::size_t>(k)], k) = 1;
    return vectors;
}

}  // namespace

ColumnBasis::ColumnBasis(LinearObjective& objective) : objective_(objective) {
    const WeightLayout& layout = objective.get_layout();
    const ProblemStatistics& statistics = objective.get_statistics();
    const auto feature_count = static_cast<Index>(layout.feature_count);
    l2_.setZero(feature_count + (layout.has_intercept ? 1 : 0));
    if (objective.get_penalty().has_threshold()) return;
    // The intercept comes first, so that it is never the dependent column.
    std::vector<Index> candidates(layout.has_intercept ? 1 : 0, feature_count);
    for (Index j = 0; j < feature_count; ++j) {
        const auto feature = static_cast<std::size_t>(j);
        l2_[j] = objective.get_penalty().get_l2(feature);
        if (l2_[j] < kMinRelativePenalty * statistics.traits.smoothness * estimate_mean_square(objective, feature))
            candidates.push_back(j);
    }
    if (candidates.size() < 2) return;

    const std::size_t sample_size = std::max(kMinSampleRowCount, kSampleRowsPerColumn * candidates.size());
    const std::size_t stride = std::max<std::size_t>(1, statistics.term_count / sample_size);
    const MatrixXd gram =
        multiply(objective, make_unit_vectors(l2_.size(), candidates), stride, false)[0].cross(candidates, Eigen::all);
    VectorXd mean_squares = VectorXd::Zero(l2_.size());
    mean_squares(candidates) = gram.diagonal();
    MatrixXd factor;
    std::vector<Index> independent = factorize_with_pivoting(gram, factor);
    for (Index& column : independent) column = candidates[static_cast<std::size_t>(column)];
    std::vector<Index> dependent = candidates;
    std::erase_if(dependent, [&](Index column) { return std::ranges::contains(independent, column); });
    if (dependent.empty()) return;
    std::ranges::stable_partition(dependent, [&](Index j) { return mean_squares[j] > 0; });
    dependent.resize(std::min(dependent.size(), stride > 1 ? kMaxSampledDependentCount : kMaxDependentCount));

    // Regress the dependent columns on the others, with iterative refinement.

    MatrixXd vectors = make_unit_vectors(l2_.size(), dependent);
    for (int step = 0; step <= kRefinementStepCount && !independent.empty(); ++step) {
        MatrixXd correction = multiply(objective, vectors, stride, false)[0].cross(independent, Eigen::all);
        factor.triangularView<Eigen::Lower>().solveInPlace(correction);
        factor.triangularView<Eigen::Lower>().adjoint().solveInPlace(correction);
        vectors(independent, Eigen::all) -= correction;
    }
    classify_residuals(dependent, std::move(vectors), mean_squares);
}

/// Orthogonalizes the residuals X·v over all rows, and sorts them into replacements and null vectors.
/// A residual that is not small was an artifact of the sample, and its column is left unchanged.
void ColumnBasis::classify_residuals(const std::vector<Index>& columns, MatrixXd vectors,
                                     const VectorXd& mean_squares) {
    VectorXd rounding_variances = VectorXd::Zero(l2_.size());
    std::ranges::copy(objective_.get_conditioning().estimate_rounding_variances(), rounding_variances.begin());
    // The second pass resolves residuals that are too small for the first Gram matrix.
    VectorXd residuals;
    for (Index pass = 0; pass < std::min<Index>(vectors.cols(), 2); ++pass)
        residuals = orthogonalize(multiply(objective_, vectors, 1, true)[0].gram, rounding_variances, vectors);
    std::vector<Index> replacement_positions;
    std::vector<Index> null_positions;
    for (Index k = 0; k < residuals.size(); ++k) {
        const Index column = columns[static_cast<std::size_t>(k)];
        const double residual = residuals[k];
        if (residual == 0) {
            if (objective_.get_penalty().l2 > 0) continue;
            redundant_columns_.push_back(column);
            null_positions.push_back(k);
            continue;
        }
        if (residual > kMinPivot * mean_squares[column]) continue;
        vectors.col(k) *= std::sqrt(mean_squares[column] / residual);
        replaced_columns_.push_back(column);
        replacement_positions.push_back(k);
    }
    replacements_ = vectors(Eigen::all, replacement_positions);
    if (null_positions.empty()) return;
    null_vectors_ = vectors(Eigen::all, null_positions);
    // Q = (NᵀUN)⁻¹NᵀU, where U is the metric of an L2 penalty.
    VectorXd metric = VectorXd::Zero(l2_.size());
    for (std::size_t j = 0; j < objective_.get_layout().feature_count; ++j)
        metric[static_cast<Index>(j)] = std::pow(objective_.get_penalty().get_feature_scale(j), 2);
    const MatrixXd weighted = (metric.asDiagonal() * null_vectors_).transpose();
    MatrixXd normal_matrix = weighted * null_vectors_;
    Eigen::LLT<MatrixXd> factor;
    factorize_with_jitter(normal_matrix, factor);
    null_coefficients_ = factor.solve(weighted);
}

std::vector<BasisProducts> ColumnBasis::compute_products(const RowCurvatures& curvatures, std::size_t stride) const {
    if (replaced_columns_.empty()) return {};
    return multiply(objective_, replacements_, stride, true, curvatures);
}

void ColumnBasis::transform_block(const BasisProducts& products, bool is_diagonal, Eigen::Ref<MatrixXd> block) const {
    const MatrixXd penalty = l2_.asDiagonal() * replacements_ * (is_diagonal ? 1.0 : 0.0);
    MatrixXd cross = products.cross + penalty;
    cross(replaced_columns_, Eigen::all) = products.gram + MatrixXd(replacements_.transpose()) * penalty;
    block(Eigen::all, replaced_columns_) = cross;
    block(replaced_columns_, Eigen::all) = cross.transpose();
}

void ColumnBasis::transform_gradients(Eigen::Ref<MatrixXd> gradients) const {
    for (auto gradient : gradients.colwise()) {
        const VectorXd original = gradient;
        for (Index k = 0; k < null_vectors_.cols(); ++k)
            gradient -= null_vectors_.col(k).dot(original) * null_coefficients_.row(k).transpose();
        const VectorXd projected = gradient;
        for (Index k = 0; k < replacements_.cols(); ++k)
            gradient[replaced_columns_[static_cast<std::size_t>(k)]] = replacements_.col(k).dot(projected);
        for (const Index column : redundant_columns_) gradient[column] = 0;
    }
}

void ColumnBasis::transform_steps(Eigen::Ref<MatrixXd> steps) const {
    for (auto step : steps.colwise()) {
        const VectorXd original = step;
        for (const Index column : replaced_columns_) step[column] = 0;
        for (Index k = 0; k < replacements_.cols(); ++k)
            step += original[replaced_columns_[static_cast<std::size_t>(k)]] * replacements_.col(k);
        const VectorXd unprojected = step;
        for (Index k = 0; k < null_vectors_.cols(); ++k)
            step -= null_coefficients_.row(k).dot(unprojected) * null_vectors_.col(k);
    }
}

}  // namespace stampede
