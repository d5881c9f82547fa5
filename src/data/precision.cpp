#include "data/precision.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

namespace stampede {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Calls visit(entry, key, value) for each entry of one row of `source`.
template <class Visit>
void for_each_entry(const RawRows& rows, const SourceRows& source, std::size_t row, Visit visit) {
    const std::size_t first_entry = rows.get_start(row);
    const std::span<const std::uint32_t> keys = rows.get_keys(row);
    const std::size_t stride = std::max<std::size_t>(source.column_stride, 1);
    const std::size_t first_index =
        source.column_stride != 0 ? row - source.first_row : first_entry - rows.get_start(source.first_row);
    for (std::size_t index = 0; index < keys.size(); ++index) {
        const std::size_t entry = first_entry + index;
        visit(entry, keys[index],
              source.values != nullptr ? source.values[first_index + index * stride] : rows.get_value(entry));
    }
}

/// NaN, the placeholder of a value that is imputed later, has an empty range.
ColumnRange make_range(std::uint32_t key, double value) {
    if (std::isnan(value)) return {key, kInfinity, -kInfinity};
    return {key, static_cast<float>(value), static_cast<float>(value), extract_low_bits(value) != 0 ? 1U : 0U};
}

/// Keeps the columns that are off-center in the union of both sets of rows. `other` is sorted by key.
void intersect(OffCenterColumns& columns, std::span<const ColumnRange> other) {
    if (!columns) columns.emplace(other.begin(), other.end());
    auto kept = columns->begin();
    auto match = other.begin();
    for (const ColumnRange range : *columns) {
        while (match != other.end() && match->key < range.key) ++match;
        if (match == other.end() || match->key != range.key) continue;
        *kept = {range.key, std::min(range.minimum, match->minimum), std::max(range.maximum, match->maximum),
                 range.is_inexact | match->is_inexact};
        if (kept->is_off_center()) ++kept;
    }
    columns->erase(kept, columns->end());
}

bool is_empty(const OffCenterColumns& columns) {
    return columns && columns->empty();
}

void intersect_rows(OffCenterColumns& columns, const RawRows& rows, const SourceRows& source) {
    std::vector<ColumnRange> ranges;
    for (std::size_t row = source.first_row; row < source.end_row && !is_empty(columns); ++row) {
        const std::uint32_t min_key = columns ? columns->front().key : 0;
        const std::uint32_t max_key = columns ? columns->back().key : std::numeric_limits<std::uint32_t>::max();
        ranges.clear();
        for_each_entry(rows, source, row, [&](std::size_t /*entry*/, std::uint32_t key, double value) {
            if (key >= min_key && key <= max_key) ranges.push_back(make_range(key, value));
        });
        if (!std::ranges::is_sorted(ranges, {}, &ColumnRange::key)) std::ranges::sort(ranges, {}, &ColumnRange::key);
        intersect(columns, ranges);
    }
}

bool is_large(double value) {
    return std::abs(static_cast<float>(value)) >= kMinExactMagnitude;
}

bool has_inexact_large_value(const RawRows& rows, const SourceRows& source) {
    if (!is_large(source.summary.max_magnitude)) return false;
    bool is_found = false;
    for (std::size_t row = source.first_row; row < source.end_row && !is_found; ++row) {
        for_each_entry(rows, source, row, [&](std::size_t /*entry*/, std::uint32_t /*key*/, double value) {
            is_found = is_found || (is_large(value) && extract_low_bits(value) != 0);
        });
    }
    return is_found;
}

/// Of the rows on all ranks.
std::vector<ColumnRange> find_off_center_columns(const RawRows& rows, const ThreadPool& pool) {
    std::vector<OffCenterColumns> parts(pool.get_thread_count());
    rows.sweep(pool, [&](std::size_t begin, std::size_t end, std::size_t part) {
        intersect_rows(parts[part], rows, {begin, end});
    });
    OffCenterColumns local;
    for (const OffCenterColumns& part : parts) {
        if (part) intersect(local, *part);
    }
    const auto ranges = rows.communicator.gather(local.value_or(std::vector<ColumnRange>()));
    OffCenterColumns columns;
    std::size_t first = 0;
    for (const std::size_t size :
         rows.communicator.gather(local ? std::vector{local->size()} : std::vector<std::size_t>()))
        intersect(columns, std::span(ranges).subspan(std::exchange(first, first + size), size));
    return columns.value_or(std::vector<ColumnRange>());
}

}  // namespace

bool ColumnRange::is_off_center() const {
    // In any other column, rounding changes a value by at most 2⁻¹⁶ of the column's range.
    constexpr double kMaxDistanceToRangeRatio = 256;
    // Dates that count days with a fraction, as in spreadsheets, are above this whatever their range.
    constexpr double kMaxDistance = 0x1p14;
    const double distance = std::max(minimum, -maximum);
    return distance > 0 && distance > std::min(kMaxDistanceToRangeRatio * (double{maximum} - minimum), kMaxDistance);
}

void LowBitsCollector::add_rows(RawRows& rows, std::span<const SourceRows> sources, const ThreadPool& pool) {
    bool may_have_large_value = false;
    for (const SourceRows& source : sources) {
        nonzero_count_ += rows.get_start(source.end_row) - rows.get_start(source.first_row) - source.summary.zero_count;
        may_have_large_value = may_have_large_value || is_large(source.summary.max_magnitude);
    }
    if (!is_empty(off_center_columns_) || (may_have_large_value && !has_inexact_large_value_)) {
        std::vector<OffCenterColumns> parts(sources.size(), off_center_columns_);
        std::atomic<bool> is_found = has_inexact_large_value_;
        pool.for_each(sources.size(), [&](std::size_t part) {
            intersect_rows(parts[part], rows, sources[part]);
            if (!is_found && has_inexact_large_value(rows, sources[part])) is_found = true;
        });
        has_inexact_large_value_ = is_found;
        for (const OffCenterColumns& part : parts) {
            if (part) intersect(off_center_columns_, *part);
        }
    }

    const bool is_required = nonzero_count_ <= kMaxExactNonzeroCount || has_inexact_large_value_ ||
                             std::ranges::any_of(off_center_columns_.value(), &ColumnRange::is_inexact);
    if (!is_required || rows.values.empty()) {
        if (!rows.low_bits.empty()) rows.low_bits = rows.make_array<std::int32_t>(0);
        return;
    }
    rows.low_bits.resize(rows.values.size());
    pool.for_each(sources.size(), [&, low_bits = rows.low_bits.data()](std::size_t part) {
        const SourceRows source = sources[part];
        for (std::size_t row = source.first_row; row < source.end_row; ++row) {
            // Pages that are never written take no memory.
            for_each_entry(rows, source, row, [&](std::size_t entry, std::uint32_t /*key*/, double value) {
                if (const std::int32_t bits = extract_low_bits(value)) low_bits[entry] = bits;
            });
        }
    });
}

void discard_unneeded_low_bits(RawRows& rows, std::size_t total_nonzero_count, const ThreadPool& pool) {
    if (!rows.communicator.any(!rows.low_bits.empty())) return;
    const bool keeps_all = total_nonzero_count <= kMaxExactNonzeroCount;
    const auto columns = keeps_all ? std::vector<ColumnRange>() : find_off_center_columns(rows, pool);
    if (rows.low_bits.empty()) return;
    std::atomic<bool> has_low_bits = false;
    rows.sweep(pool, [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        std::int32_t kept_bits = 0;
        for (std::size_t row = begin, entry = rows.get_start(begin); row < end && (!keeps_all || kept_bits == 0);
             ++row) {
            for (const std::uint32_t key : rows.get_keys(row)) {
                std::int32_t& bits = rows.low_bits.data()[entry];
                const float value = rows.values.data()[entry++];
                if (bits == 0) continue;
                if (!keeps_all && !is_large(value) && !std::ranges::binary_search(columns, key, {}, &ColumnRange::key))
                    bits = 0;
                kept_bits |= bits;
            }
        }
        if (kept_bits != 0) has_low_bits = true;
    });
    if (!has_low_bits) rows.low_bits = rows.make_array<std::int32_t>(0);
}

}  // namespace stampede
