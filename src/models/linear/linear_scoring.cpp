// The scores of the linear model, for each representation of rows.

#include <algorithm>
#include <cmath>
#include <limits>
#include <variant>

#include "data/matrices.hpp"
#include "kernels/dense_scores.hpp"
#include "models/linear/linear_model.hpp"
#include "models/scoring.hpp"

namespace stampede {
namespace {

/// Scores a row whose i-th entry has the model column get_column(i) and the value get_value(i). Returns the number of
/// nonzero values without a column.
template <class GetColumn, class GetValue>
std::size_t score_entries(const ModelData& model, std::size_t entry_count, const GetColumn& get_column,
                          const GetValue& get_value, double* scores) {
    const std::size_t output_count = model.coefficients.outputs;
    const double* weights = model.coefficients.values.data();
    std::size_t unseen_count = 0;
    const auto for_each_known_entry = [&](const auto& add) {
        for (std::size_t entry = 0; entry < entry_count; ++entry) {
            const std::size_t column = get_column(entry);
            const double value = get_value(entry);
            if (column != FeatureSpace::kAbsent) {
                add(column, value);
            } else if (value != 0) {
                ++unseen_count;
            }
        }
    };
    if (output_count == 1) {
        double sum = model.get_intercepts()[0];
        for_each_known_entry([&](std::size_t column, double value) { sum += weights[column] * value; });
        *scores = sum;
    } else {
        std::ranges::copy(model.get_intercepts(), scores);
        for_each_known_entry([&](std::size_t column, double value) {
            for (std::size_t output = 0; output < output_count; ++output)
                scores[output] += weights[column * output_count + output] * value;
        });
    }
    return unseen_count;
}

/// Scores a row of the caller's arrays. A value that is not finite either makes the score so or counts as unseen, so
/// the values are validated only in those cases.
template <class GetIndex, class GetColumn, class Value>
void score_and_validate(const ModelData& model, std::size_t row, std::span<const Value> values,
                        const GetIndex& get_index, const GetColumn& get_column, double* scores) {
    const auto get_value = [&](std::size_t entry) { return values[entry]; };
    if (score_entries(model, values.size(), get_column, get_value, scores) == 0 && std::isfinite(*scores)) return;
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
        if (!std::isfinite(values[entry]))
            reject_value(row, static_cast<std::int64_t>(get_index(entry)), values[entry]);
    }
}

template <class Index, class Value>
void score_indexed_row(const ModelData& model, std::size_t row, std::span<const Index> indices, const Value* values,
                       std::size_t column_count, double* scores) {
    const FeatureSpace& features = *model.features;
    const std::size_t direct_count =
        std::min({std::size_t{features.vocabulary->direct_key_count}, features.columns.size(), column_count});
    const auto get_column = [&](std::size_t entry) {
        const auto index = static_cast<std::size_t>(indices[entry]);
        if (index < direct_count) return features.columns[index] - 1;
        if (index >= column_count) reject_index(row, indices[entry], column_count);
        return features.find_column_by_index(index);
    };
    score_and_validate(
        model, row, std::span(values, indices.size()), [&](std::size_t entry) { return indices[entry]; }, get_column,
        scores);
}

/// The weights of the matrix columns, for one output after another, with zero for those that the model lacks.
std::vector<double> gather_weights_by_index(const ModelData& model, std::size_t column_count) {
    const std::size_t output_count = model.coefficients.outputs;
    std::vector<double> weights(output_count * column_count);
    for (std::size_t index = 0; index < column_count; ++index) {
        const std::uint32_t column = model.features->find_column_by_index(index);
        for (std::size_t output = 0; column != FeatureSpace::kAbsent && output < output_count; ++output)
            weights[output * column_count + index] = model.get_weights(column)[output];
    }
    return weights;
}

void score_all_rows(const ModelData& model, const DenseMatrix& matrix, double* scores, std::optional<int> threads) {
    check_shape(matrix);
    const std::size_t output_count = model.coefficients.outputs;
    const std::vector<double> weights = gather_weights_by_index(model, matrix.columns);
    const DenseModel dense_model{matrix.columns, output_count, weights.data(), model.get_intercepts().data()};
    const bool is_row_major = matrix.layout == Layout::row_major;
    const std::size_t row_stride = is_row_major ? matrix.columns : 1;
    const std::size_t column_stride = is_row_major ? 1 : matrix.rows;
    const auto score_values = [&]<class Value>(std::span<const Value> values) {
        for_each_row_range(matrix.rows, values.size(), threads, [&](std::size_t begin, std::size_t end) {
            const DenseBlock<Value> block{values.data() + begin * row_stride, end - begin, column_stride};
            compute_dense_scores(dense_model, block, scores + begin * output_count);
            // A value that is not finite makes the score so, even if its weight is zero.
            for (std::size_t row = begin; row < end; ++row) {
                for (std::size_t column = 0; !std::isfinite(scores[row * output_count]) && column < matrix.columns;
                     ++column) {
                    const double value = values[row * row_stride + column * column_stride];
                    if (!std::isfinite(value)) reject_value(row, static_cast<std::int64_t>(column), value);
                }
            }
        });
    };
    std::visit(score_values, matrix.values);
}

/// The result is not finite if an index is out of range or a value is not finite.
template <class Index, class Value>
double add_products(double sum, std::span<const double> weights, std::span<const Index> indices, const Value* values) {
    for (std::size_t entry = 0; entry < indices.size(); ++entry) {
        const auto index = static_cast<std::size_t>(indices[entry]);
        if (index >= weights.size()) return std::numeric_limits<double>::quiet_NaN();
        sum += weights[index] * values[entry];
    }
    return sum;
}

void score_all_rows(const ModelData& model, const SparseMatrix& matrix, double* scores, std::optional<int> threads) {
    // Above this many entries a column, looking up each column once is faster than looking it up for each entry.
    constexpr std::size_t kMinEntriesPerColumn = 8;
    check_shape(matrix);
    const std::size_t output_count = model.coefficients.outputs;
    const auto get_row_start = [&](std::size_t row) {
        return std::visit([&](auto starts) { return static_cast<std::size_t>(starts[row]); }, matrix.starts);
    };
    const auto score_values = [&](auto indices, auto values) {
        const bool gathers_weights = output_count == 1 && values.size() / kMinEntriesPerColumn > matrix.columns;
        const std::vector<double> weights = gather_weights_by_index(model, gathers_weights ? matrix.columns : 0);
        const double intercept = model.get_intercepts()[0];
        for_each_row_range(
            rows_of(matrix), values.size() * output_count, threads, [&](std::size_t begin, std::size_t end) {
                for (std::size_t row = begin; row < end; ++row) {
                    const std::size_t start = get_row_start(row);
                    const auto row_indices = indices.subspan(start, get_row_start(row + 1) - start);
                    if (gathers_weights)
                        scores[row] = add_products(intercept, weights, row_indices, values.data() + start);
                    if (gathers_weights && std::isfinite(scores[row])) continue;
                    score_indexed_row(model, row, row_indices, values.data() + start, matrix.columns,
                                      scores + row * output_count);
                }
            });
    };
    std::visit(score_values, matrix.indices, matrix.values);
}

}  // namespace

void LinearModel::score_dense_row(const ModelData& model, const Numbers& values, double* scores) const {
    const auto get_index = [](std::size_t entry) { return entry; };
    const auto get_column = [&](std::size_t entry) { return model.features->find_column_by_index(entry); };
    std::visit([&](auto row) { score_and_validate(model, 0, row, get_index, get_column, scores); }, values);
}

void LinearModel::score_sparse_row(const ModelData& model, const Indices& indices, const Numbers& values,
                                   double* scores) const {
    const auto score_row = [&](auto row_indices, auto row_values) {
        score_indexed_row(model, 0, row_indices, row_values.data(), std::numeric_limits<std::int64_t>::max(), scores);
    };
    std::visit(score_row, indices, values);
}

void LinearModel::score_matrix(const ModelData& model, const Matrix& matrix, double* scores,
                               std::optional<int> threads) const {
    std::visit([&](const auto& rows) { score_all_rows(model, rows, scores, threads); }, matrix);
}

std::size_t LinearModel::score_packed_rows(const ModelData& model, const Rows& rows, const ColumnMapping& mapping,
                                           double* scores) const {
    std::size_t unseen_count = 0;
    for (std::size_t row = 0; row < rows.count; ++row, scores += model.coefficients.outputs) {
        const std::size_t start = rows.is_dense() ? row * rows.width : rows.starts[row];
        const std::size_t entry_count = rows.is_dense() ? rows.width : rows.starts[row + 1] - start;
        const auto get_data_column = [&](std::size_t entry) -> std::size_t {
            return rows.is_dense() ? entry : rows.columns[start + entry];
        };
        const auto get_column = [&](std::size_t entry) { return mapping.model_columns[get_data_column(entry)]; };
        const auto get_value = [&](std::size_t entry) { return rows.get_value(start + entry); };
        const auto get_unshifted_value = [&](std::size_t entry) {
            return get_value(entry) + mapping.shifts[get_data_column(entry)];
        };
        unseen_count += mapping.shifts.empty()
                            ? score_entries(model, entry_count, get_column, get_value, scores)
                            : score_entries(model, entry_count, get_column, get_unshifted_value, scores);
    }
    return unseen_count;
}

std::size_t LinearModel::score_parsed_row(const ModelData& model, std::span<const std::uint32_t> model_columns,
                                          const double* values, double* scores) const {
    return score_entries(
        model, model_columns.size(), [&](std::size_t entry) { return model_columns[entry]; },
        [&](std::size_t entry) { return values[entry]; }, scores);
}

}  // namespace stampede
