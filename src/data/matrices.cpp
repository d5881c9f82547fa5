#include "data/matrices.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "base/format.hpp"
#include "data/precision.hpp"
#include "data/row_keys.hpp"
#include "kernels/value_summary.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

template <class Spans>
std::size_t get_size(const Spans& spans) {
    return std::visit([](auto span) { return span.size(); }, spans);
}

bool is_finite(float value) {
    return std::abs(value) <= std::numeric_limits<float>::max();
}

/// Whether test(index) is true for any index below `count`. Without an early exit, the loop is vectorized.
template <class Test>
bool is_any_true(std::size_t count, const Test& test) {
    unsigned found = 0;
    for (std::size_t index = 0; index < count; ++index) found |= test(index) ? 1U : 0U;
    return found != 0;
}

/// Entries that are converted at a time, so that they are still in the cache when they are validated.
constexpr std::size_t kTileEntryCount = 8192;

/// Stores the values of `source` in `rows`, whose keys are set. `column_stride` is as in `SourceRows`.
/// get_column(entry) is for error messages.
template <class Value>
void copy_values(const Value* source, std::size_t column_stride, FunctionRef<std::int64_t(std::size_t)> get_column,
                 RawRows& rows, const ThreadPool& pool) {
    constexpr std::size_t kMinEntriesPerPart = std::size_t{1} << 15U;
    constexpr std::size_t kMinTileRowCount = 16;
    rows.values.resize(rows.get_start(rows.count));
    float* values = rows.values.data();
    const std::size_t width = rows.pattern.size();
    const std::size_t tile_row_count =
        std::max(kMinTileRowCount, kTileEntryCount / (rows.values.size() / rows.count + 1));
    const auto copy_tile = [&](std::size_t begin, std::size_t end) {
        if (column_stride == 0)
            std::copy(source + rows.get_start(begin), source + rows.get_start(end), values + rows.get_start(begin));
        for (std::size_t column = 0; column_stride != 0 && column < width; ++column) {
            for (std::size_t row = begin; row < end; ++row)
                values[row * width + column] = static_cast<float>(source[column * column_stride + row]);
        }
        const ValueSummary summary =
            summarize_values(std::span<const float>(values + rows.get_start(begin), values + rows.get_start(end)));
        if (!summary.has_nan && std::isfinite(summary.max_magnitude)) return summary;
        const auto entry = static_cast<std::size_t>(
            std::find_if_not(values + rows.get_start(begin), values + rows.get_start(end), is_finite) - values);
        while (rows.get_start(begin + 1) <= entry) ++begin;
        reject_value(begin, get_column(entry),
                     source[column_stride == 0 ? entry : entry % width * column_stride + begin]);
    };
    std::vector<SourceRows> parts(
        std::clamp<std::size_t>(rows.values.size() / kMinEntriesPerPart, 1, pool.get_thread_count()));
    pool.for_each(parts.size(), [&](std::size_t index) {
        // One contiguous part a thread, so that no two wait for the same huge page to be cleared.
        SourceRows part{rows.count * index / parts.size(), rows.count * (index + 1) / parts.size(), nullptr,
                        column_stride};
        for (std::size_t row = part.first_row; row < part.end_row; row += tile_row_count)
            part.summary.merge(copy_tile(row, std::min(row + tile_row_count, part.end_row)));
        if constexpr (std::is_same_v<Value, double>)
            part.values = source + (column_stride == 0 ? rows.get_start(part.first_row) : part.first_row);
        parts[index] = part;
    });
    rows.may_have_zeros =
        std::ranges::any_of(parts, [](const SourceRows& part) { return part.summary.zero_count > 0; });
    if constexpr (std::is_same_v<Value, double>) LowBitsCollector().add_rows(rows, parts, pool);
}

/// Validates the column indices of rows [begin, end), and stores them as keys.
template <class Index>
void copy_indices(const Index* indices, std::size_t columns, const RawRows& rows, std::size_t begin, std::size_t end) {
    RowKeys seen_columns;
    for (std::size_t row = begin; row < end; ++row) {
        const Index* source = indices + rows.get_start(row);
        std::uint32_t* target = rows.keys.data() + rows.get_start(row);
        const std::size_t size = rows.get_start(row + 1) - rows.get_start(row);
        if (size == 0) continue;
        target[0] = static_cast<std::uint32_t>(source[0]);
        const bool is_unordered = is_any_true(size - 1, [&](std::size_t index) {
            target[index + 1] = static_cast<std::uint32_t>(source[index + 1]);
            return source[index + 1] <= source[index];
        });
        if (!is_unordered && source[0] >= 0 && static_cast<std::size_t>(source[size - 1]) < columns) continue;
        seen_columns.start_row();
        for (std::size_t index = 0; index < size; ++index) {
            const auto column = static_cast<std::size_t>(source[index]);
            if (column >= columns) reject_index(row, source[index], columns);
            if (seen_columns.find_or_insert(column, index) != index) {
                throw DataError(format_text("row {} has column {} twice; sum the duplicates first", row, column));
            }
        }
    }
}

template <class Index, class Value>
void copy_entries(const Index* indices, const Value* values, std::size_t columns, CopiedMatrix& copied,
                  const ThreadPool& pool) {
    RawRows& rows = copied.rows;
    std::atomic<bool> needs_values = false;
    rows.sweep(pool, [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        copy_indices(indices, columns, rows, begin, end);
        for (std::size_t first = rows.get_start(begin); first < rows.get_start(end) && !needs_values;
             first += kTileEntryCount) {
            if (!summarize_values(std::span(values + first, std::min(kTileEntryCount, rows.get_start(end) - first)))
                     .are_all_ones)
                needs_values = true;
        }
    });
    rows.key_bound = columns;
    if (columns > copied.vocabulary.direct_key_count) {
        for (std::size_t index = 0; index < rows.keys.size(); ++index) {
            rows.keys.data()[index] = copied.vocabulary.add_index(static_cast<std::uint64_t>(indices[index]));
        }
        rows.key_bound = copied.vocabulary.direct_key_count + copied.vocabulary.entries.size();
    }
    if (needs_values)
        copy_values(values, 0, [&](std::size_t entry) { return std::int64_t{indices[entry]}; }, rows, pool);
}

}  // namespace

std::size_t rows_of(const Matrix& matrix) {
    if (const auto* dense = std::get_if<DenseMatrix>(&matrix)) return dense->rows;
    return std::max<std::size_t>(get_size(std::get<SparseMatrix>(matrix).starts), 1) - 1;
}

void check_shape(const DenseMatrix& matrix) {
    const std::size_t size = get_size(matrix.values);
    if (matrix.columns == 0 ? size != 0 : size % matrix.columns != 0 || size / matrix.columns != matrix.rows) {
        throw DataError(format_text("a matrix of {} by {} was given {} values", matrix.rows, matrix.columns, size));
    }
}

void check_shape(const SparseMatrix& matrix) {
    const std::size_t entries = std::min(get_size(matrix.indices), get_size(matrix.values));
    const auto are_starts_valid = [&](auto starts) {
        return starts.empty() || (starts.front() >= 0 && static_cast<std::size_t>(starts.back()) <= entries &&
                                  std::is_sorted(starts.begin(), starts.end()));
    };
    if (!std::visit(are_starts_valid, matrix.starts)) {
        throw DataError(format_text(
            "the starts of a sparse matrix must be ascending, from 0 up to its entry count of {}", entries));
    }
}

void reject_value(std::size_t row, std::int64_t column, double value) {
    throw DataError(format_text("row {}, column {} is {}, but must be finite and within float32's range: no NaN or inf",
                                row, column, value));
}

void reject_index(std::size_t row, std::int64_t index, std::size_t columns) {
    throw DataError(format_text("row {} has column {}, but the matrix has {} columns", row, index, columns));
}

CopiedMatrix copy_matrix(const DenseMatrix& matrix, const ThreadPool& pool) {
    check_shape(matrix);
    if (matrix.columns == 0) throw DataError("the matrix has no columns");
    CopiedMatrix copied;
    RawRows& rows = copied.rows;
    rows.count = matrix.rows;
    rows.key_bound = matrix.columns;
    copied.vocabulary.direct_key_count = static_cast<std::uint32_t>(matrix.columns);
    rows.pattern.resize(matrix.columns);
    std::ranges::iota(rows.pattern, 0U);
    const std::size_t column_stride = matrix.layout == Layout::column_major ? matrix.rows : 0;
    const auto get_column = [&](std::size_t entry) { return static_cast<std::int64_t>(entry % matrix.columns); };
    std::visit([&](auto values) { copy_values(values.data(), column_stride, get_column, rows, pool); }, matrix.values);
    return copied;
}

CopiedMatrix copy_matrix(const SparseMatrix& matrix, const ThreadPool& pool) {
    check_shape(matrix);
    CopiedMatrix copied;
    RawRows& rows = copied.rows;
    rows.count = rows_of(matrix);
    rows.starts.resize(rows.count + 1);
    const auto copy_starts = [&](auto starts) {
        std::transform(starts.begin(), starts.end(), rows.starts.data(), [&](auto start) { return start - starts[0]; });
        return static_cast<std::size_t>(starts[0]);
    };
    const std::size_t first = std::visit(copy_starts, matrix.starts);
    rows.keys.resize(rows.get_start(rows.count));
    copied.vocabulary.direct_key_count = Vocabulary::choose_direct_key_count(4 * rows.keys.size());
    const auto copy = [&](auto indices, auto values) {
        copy_entries(indices.data() + first, values.data() + first, matrix.columns, copied, pool);
    };
    std::visit(copy, matrix.indices, matrix.values);
    return copied;
}

}  // namespace stampede
