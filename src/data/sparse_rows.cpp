#include "stampede/sparse_rows.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/format.hpp"
#include "data/feature_space.hpp"
#include "data/limits.hpp"
#include "data/samples.hpp"
#include "parallel/thread_pool.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Calls visit(column, value) for each nonzero of a row, in the user's units.
template <class Visit>
void for_each_nonzero(const Samples& samples, std::size_t row, const Visit& visit) {
    samples.rows.slice(row, 1).for_each_in_row([&](std::size_t column, double stored) {
        const double value = samples.column_shifts.empty() ? stored : stored + samples.column_shifts[column];
        if (value != 0) visit(column, value);
    });
}

std::vector<std::int64_t> compute_row_starts(const Samples& samples, const ThreadPool& pool) {
    std::vector<std::int64_t> starts(samples.rows.count + 1);
    pool.for_each_range(samples.rows.count, [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row) {
            std::int64_t count = 0;
            for_each_nonzero(samples, row, [&](std::size_t /*column*/, double /*value*/) { ++count; });
            starts[row + 1] = count;
        }
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return starts;
}

template <class Index>
void copy_entries(const Samples& samples, const std::vector<std::uint64_t>& wide_indices, SparseRows& rows,
                  const ThreadPool& pool) {
    const std::vector<Index> feature_indices(wide_indices.begin(), wide_indices.end());
    auto& indices = rows.indices.emplace<std::vector<Index>>(rows.values.size());
    pool.for_each_range(samples.rows.count, [&](std::size_t begin, std::size_t end) {
        auto entry = static_cast<std::size_t>(rows.starts[begin]);
        for (std::size_t row = begin; row < end; ++row) {
            for_each_nonzero(samples, row, [&](std::size_t column, double value) {
                indices[entry] = feature_indices[column];
                if (!rows.exact_values.empty()) rows.exact_values[entry] = value;
                rows.values[entry++] = static_cast<float>(value);
            });
        }
    });
}

}  // namespace

SparseRows to_sparse_rows(const Dataset& data, std::optional<int> threads) {
    const Samples& samples = data.samples();
    const FeatureSpace& features = *samples.features;
    if (features.vocabulary->table) {
        throw DataError("the data is a table, whose features have names; a matrix requires feature indices");
    }
    std::vector<std::uint64_t> indices(features.keys.size());
    std::ranges::transform(features.keys, indices.begin(),
                           [&](std::uint32_t key) { return features.vocabulary->get_index(key); });
    const std::uint64_t max_index = indices.empty() ? 0 : std::ranges::max(indices);
    if (max_index >= std::numeric_limits<std::int64_t>::max()) {
        throw DataError(format_text("feature index {} exceeds the largest matrix column, 2^63 - 2", max_index));
    }

    const ThreadPool pool(resolve_thread_count(threads));
    SparseRows rows;
    rows.columns = max_index + 1;
    rows.starts = compute_row_starts(samples, pool);
    rows.values.resize(static_cast<std::size_t>(rows.starts.back()));
    if (samples.rows.low_bits != nullptr || !samples.column_shifts.empty())
        rows.exact_values.resize(rows.values.size());
    if (std::max(rows.columns, rows.values.size()) <= std::numeric_limits<std::int32_t>::max()) {
        copy_entries<std::int32_t>(samples, indices, rows, pool);
    } else {
        copy_entries<std::int64_t>(samples, indices, rows, pool);
    }
    rows.labels.assign(samples.labels.values.begin(), samples.labels.values.end());
    rows.label_words = samples.labels.words;
    rows.weights.assign(samples.weights.begin(), samples.weights.end());
    return rows;
}

}  // namespace stampede
