#include "data/pack.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "base/format.hpp"
#include "data/limits.hpp"
#include "data/precision.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

using Counts = Buffer<std::uint32_t>;

/// Rows are stored dense when at least one entry in this many is nonzero.
constexpr std::size_t kMaxDenseEntriesPerNonzero = 3;

void count_uniform_keys(const RawRows& rows, std::size_t begin, std::size_t end, Counts& counts) {
    const std::size_t width = rows.pattern.size();
    std::vector<std::uint32_t> nonzeros(width);
    for (const float* row = rows.values.data() + begin * width; begin < end; ++begin, row += width) {
        for (std::size_t column = 0; column < width; ++column) nonzeros[column] += row[column] != 0 ? 1 : 0;
    }
    for (std::size_t column = 0; column < width; ++column) counts[rows.pattern[column]] += nonzeros[column];
}

void count_sparse_keys(const RawRows& rows, std::size_t begin, std::size_t end, std::uint32_t* counts) {
    const std::uint32_t* keys = rows.keys.data();
    const float* values = rows.values.data();
    const std::size_t last = rows.get_start(end);
    if (rows.may_have_zeros) {
        for (std::size_t entry = rows.get_start(begin); entry < last; ++entry)
            counts[keys[entry]] += values[entry] != 0 ? 1 : 0;
    } else {
        for (std::size_t entry = rows.get_start(begin); entry < last; ++entry) ++counts[keys[entry]];
    }
}

/// The keys with a nonzero count, sorted by feature index, so that the order does not depend on `direct_key_count`.
std::vector<std::uint32_t> list_nonzero_keys(const Counts& counts, const Vocabulary& vocabulary) {
    std::vector<std::uint32_t> keys(
        static_cast<std::size_t>(std::count_if(counts.begin(), counts.end(), [](auto count) { return count != 0; })));
    for (std::uint32_t key = 0, key_count = 0; key_count < keys.size(); ++key) {
        keys[key_count] = key;
        key_count += counts[key] != 0 ? 1 : 0;
    }
    if (vocabulary.table) return keys;
    const auto large = std::ranges::lower_bound(keys, vocabulary.direct_key_count);
    std::vector<std::pair<std::uint64_t, std::uint32_t>> by_index;
    for (auto key = large; key != keys.end(); ++key) by_index.emplace_back(vocabulary.get_index(*key), *key);
    std::ranges::sort(by_index);
    std::ranges::transform(by_index, large, [](const auto& entry) { return entry.second; });
    return keys;
}

/// A stable counting sort by descending count. The few keys whose count exceeds its buckets are sorted by comparison.
std::vector<std::uint32_t> sort_by_frequency(const std::vector<std::uint32_t>& keys, const Counts& counts) {
    constexpr std::uint32_t kBuckets = 4096;
    const auto get_bucket = [&](std::uint32_t key) { return kBuckets - std::min(counts[key], kBuckets); };
    std::vector<std::uint32_t> next(kBuckets + 1);
    for (const std::uint32_t key : keys) ++next[get_bucket(key) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<std::uint32_t> sorted(keys.size());
    for (const std::uint32_t key : keys) sorted[next[get_bucket(key)]++] = key;
    std::stable_sort(sorted.begin(), sorted.begin() + next[0],
                     [&](std::uint32_t a, std::uint32_t b) { return counts[a] > counts[b]; });
    return sorted;
}

void discard_entries_before(const RawRows& rows, std::size_t row) {
    rows.keys.discard_before(rows.get_start(row));
    rows.values.discard_before(rows.get_start(row));
    rows.low_bits.discard_before(rows.get_start(row));
}

void convert_to_dense(RawRows& rows, const FeatureSpace& features, const ThreadPool& pool) {
    const std::size_t width = features.keys.size();
    const auto values = rows.make_array<float>(rows.count * width);
    const auto low_bits = rows.make_array<std::int32_t>(rows.low_bits.empty() ? 0 : values.size());
    const auto scatter_rows = [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        const std::uint32_t* columns = features.columns.data();
        const auto scatter_array = [&]<class T>(const MappedArray<T>& source, const MappedArray<T>& destination) {
            for (std::size_t row = begin; row < end; ++row) {
                T* target = destination.data() + row * width;
                const T* next = source.empty() ? nullptr : source.data() + rows.get_start(row);
                for (const std::uint32_t key : rows.get_keys(row)) {
                    const T element = next != nullptr ? *next++ : 1;
                    if (columns[key] != 0) target[columns[key] - 1] = element;
                }
            }
        };
        scatter_array(rows.values, values);
        if (!low_bits.empty()) scatter_array(rows.low_bits, low_bits);
    };
    rows.sweep(pool, pool.get_thread_count(), scatter_rows, [&](std::size_t end) {
        discard_entries_before(rows, end);
        for (const auto& mapping : {values.mapping(), low_bits.mapping()}) mapping->release();
    });
    rows.values = values;
    rows.low_bits = low_bits;
    rows.starts = {};
    rows.keys = {};
}

/// Converts to sparse rows without explicit zeros, and without values if all the others are 1.
void remove_zeros(RawRows& rows, const ThreadPool& pool) {
    const auto starts = rows.make_array<std::uint64_t>(rows.count + 1);
    std::atomic<bool> needs_values = !rows.low_bits.empty();
    const auto count_nonzeros = [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        bool are_all_ones = true;
        for (std::size_t row = begin; row < end; ++row) {
            const std::span<const float> values(rows.values.data() + rows.get_start(row), rows.get_keys(row).size());
            const auto count = std::ranges::count_if(values, [](float value) { return value != 0; });
            are_all_ones = are_all_ones && std::ranges::count(values, 1.0F) == count;
            starts.data()[row + 1] = static_cast<std::uint64_t>(count);
        }
        if (!are_all_ones) needs_values = true;
    };
    std::size_t next_row = 0;
    rows.sweep(pool, pool.get_thread_count(), count_nonzeros, [&](std::size_t end) {
        for (; next_row < end; ++next_row) starts.data()[next_row + 1] += starts.data()[next_row];
        starts.mapping()->release();
    });

    const auto keys = rows.make_array<std::uint32_t>(starts.data()[rows.count]);
    const auto values = rows.make_array<float>(needs_values ? keys.size() : 0);
    const auto low_bits = rows.make_array<std::int32_t>(rows.low_bits.empty() ? 0 : keys.size());
    const auto copy_nonzeros = [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        std::size_t target = starts.data()[begin];
        for (std::size_t row = begin, entry = rows.get_start(begin); row < end; ++row) {
            for (const std::uint32_t key : rows.get_keys(row)) {
                if (const float value = rows.values.data()[entry]; value != 0) {
                    if (!values.empty()) values.data()[target] = value;
                    if (!low_bits.empty()) low_bits.data()[target] = rows.low_bits.data()[entry];
                    keys.data()[target++] = key;
                }
                ++entry;
            }
        }
    };
    rows.sweep(pool, pool.get_thread_count(), copy_nonzeros, [&](std::size_t end) {
        discard_entries_before(rows, end);
        for (const auto& mapping : {starts.mapping(), keys.mapping(), values.mapping(), low_bits.mapping()})
            mapping->release();
    });
    rows.pattern.clear();
    rows.starts = starts;
    rows.keys = keys;
    rows.values = values;
    rows.low_bits = low_bits;
}

void replace_keys_with_columns(const RawRows& rows, const FeatureSpace& features, const ThreadPool& pool) {
    rows.sweep(pool, [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        const std::uint32_t* columns = features.columns.data();
        for (auto& key : std::span(rows.keys.data() + rows.get_start(begin), rows.keys.data() + rows.get_start(end))) {
            key = columns[key] - 1;
        }
    });
}

/// Conditioning scales the rows of every rank or of none, so all ranks store values if any does.
void materialize_values_on_all_ranks(RawRows& rows, const ThreadPool& pool) {
    if (!rows.communicator.any(!rows.values.empty()) || !rows.values.empty()) return;
    rows.values = rows.make_array<float>(rows.keys.size() + 1);
    rows.sweep(pool, [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        std::fill(rows.values.data() + rows.get_start(begin), rows.values.data() + rows.get_start(end), 1.0F);
    });
}

Counts count_local_keys(const RawRows& rows, const ThreadPool& pool) {
    if (rows.is_uniform() && !rows.may_have_zeros) {
        Counts counts(rows.key_bound);
        for (const std::uint32_t key : rows.pattern) counts[key] = static_cast<std::uint32_t>(rows.count);
        return counts;
    }
    // Each part has separate counters, whose total size must stay small relative to the rows.
    const std::size_t part_count =
        std::clamp<std::size_t>(rows.get_start(rows.count) / (4 * rows.key_bound + 1), 1, pool.get_thread_count());
    std::vector<Counts> counts;
    counts.reserve(part_count);
    for (std::size_t part = 0; part < part_count; ++part) counts.emplace_back(rows.key_bound);
    const auto count = [&](std::size_t begin, std::size_t end, std::size_t part) {
        rows.is_uniform() ? count_uniform_keys(rows, begin, end, counts[part])
                          : count_sparse_keys(rows, begin, end, counts[part].data());
    };
    rows.sweep(pool, part_count, count, [](std::size_t /*end*/) {});
    pool.for_each_range(rows.key_bound, [&](std::size_t begin, std::size_t end) {
        for (std::size_t part = 1; part < part_count; ++part) {
            for (std::size_t key = begin; key < end; ++key) counts[0][key] += counts[part][key];
        }
    });
    return std::move(counts[0]);
}

}  // namespace

Counts count_keys(const RawRows& rows, const ThreadPool& pool) {
    if (rows.communicator.sum(rows.count) > kMaxRowCount)
        throw DataError(format_text("the row count exceeds the maximum of {}", kMaxRowCount));
    Counts counts = count_local_keys(rows, pool);
    rows.communicator.allreduce_sum(counts);
    return counts;
}

Samples pack(RawRows rows, Counts counts, std::shared_ptr<const Vocabulary> vocabulary, const ThreadPool& pool) {
    Samples samples;
    auto features = std::make_shared<FeatureSpace>();
    features->keys = list_nonzero_keys(counts, *vocabulary);
    features->vocabulary = std::move(vocabulary);
    const std::size_t width = features->keys.size();
    samples.nonzeros = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
    discard_unneeded_low_bits(rows, samples.nonzeros, pool);
    const bool is_dense =
        width > 0 && samples.nonzeros * kMaxDenseEntriesPerNonzero >= rows.communicator.sum(rows.count) * width;
    if (!is_dense) {
        features->keys = sort_by_frequency(features->keys, counts);
        const auto column_counts = std::make_shared<Buffer<std::uint64_t>>(width);
        std::ranges::transform(features->keys, column_counts->begin(), [&](auto key) { return counts[key]; });
        samples.column_nonzero_counts = *column_counts;
        samples.storage.push_back(column_counts);
    }
    for (std::uint32_t column = 0; column < width; ++column) counts[features->keys[column]] = column + 1;
    features->columns = std::move(counts);

    if (is_dense) {
        if (rows.pattern != features->keys) convert_to_dense(rows, *features, pool);
        samples.rows = {rows.count, width, nullptr, nullptr, rows.values.data()};
    } else {
        if (rows.is_uniform() || rows.may_have_zeros) remove_zeros(rows, pool);
        materialize_values_on_all_ranks(rows, pool);
        replace_keys_with_columns(rows, *features, pool);
        samples.rows = {rows.count, width, rows.starts.data(), rows.keys.data(),
                        rows.values.empty() ? nullptr : rows.values.data()};
    }
    if (!rows.low_bits.empty()) samples.rows.low_bits = rows.low_bits.data();
    samples.labels = {rows.labels.span(), std::move(rows.label_words)};
    samples.weights = rows.weights.span();
    samples.score_offsets = rows.score_offsets.span();
    samples.features = std::move(features);
    samples.mappings = rows.get_mappings();
    samples.set_communicator(rows.communicator);
    return samples;
}

}  // namespace stampede
