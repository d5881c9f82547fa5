#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/feature_space.hpp"

namespace stampede {

/// Why one record is invalid.
struct RowError {
    std::string message;
};

using RowStatus = std::expected<void, RowError>;

/// The rows in which a numeric column is missing.
struct MissingTotals {
    double weight = 0;
    std::size_t count = 0;

    void operator+=(const MissingTotals& other) { *this = {weight + other.weight, count + other.count}; }
};

/// The encoded rows of one chunk of input. Aligned because different threads fill adjacent blocks.
struct alignas(128) RowBlock {
    /// Marks a key as an index into `new_entries`. The vocabulary is read-only while threads decode, and new entries
    /// are merged afterwards in file order, so keys do not depend on the thread count or the chunk size.
    static constexpr std::uint32_t kNewKeyFlag = 1U << 31U;

    std::vector<std::uint32_t> starts{0};  ///< The first entry of each row, followed by the entry count.
    std::vector<std::uint32_t> keys;       ///< Like `values`, it may be longer than the entry count.
    std::vector<double> values;            ///< Within float's range. The collector chooses the stored precision.
    /// Whether every row has the ascending keys of the first row. If so, only those keys are written.
    bool uniform = false;
    std::vector<double> labels;
    std::vector<double> weights;        ///< Empty if all are 1.
    std::vector<double> score_offsets;  ///< Empty if all are 0.
    Dictionary new_entries;
    Dictionary label_words;
    std::vector<std::uint64_t> label_word_counts;  ///< The row count of each of `label_words`, if labels are numbers.

    /// By key, while a table's means are being computed. The sums are weighted.
    std::vector<double> column_sums;
    std::vector<MissingTotals> missing_totals;

    /// The unescaped passthrough fields of every record, including skipped ones, and the start of each field.
    std::string passthrough_text;
    std::vector<std::size_t> passthrough_starts{0};

    std::size_t line_count = 0;
    std::vector<std::uint32_t> skipped_rows;  ///< For each invalid record, the number of rows before it.
    std::size_t first_error_line = 0;         ///< 0-based, within the chunk.
    std::string first_error_message;

    [[nodiscard]] std::size_t get_row_count() const { return starts.size() - 1; }
    [[nodiscard]] std::size_t get_entry_count() const { return starts.back(); }

    [[nodiscard]] std::span<std::uint32_t> get_written_keys() {
        return {keys.data(), uniform && get_row_count() > 0 ? starts[1] : get_entry_count()};
    }

    void clear();
    /// Writes the keys that `uniform` implies, and resets `uniform`.
    void materialize_keys();
    /// Makes `keys` and `values` writable up to `entry_count`.
    void reserve_capacity(std::size_t entry_count) {
        if (entry_count > keys.size()) [[unlikely]]
            grow(entry_count);
    }

    /// Returns the key of a dictionary entry or of a feature index, adding to `new_entries` if necessary.
    std::uint32_t get_key(const Vocabulary& vocabulary, std::uint32_t group, std::string_view text) {
        const auto entry = vocabulary.entries.find(group, text);
        return entry ? vocabulary.direct_key_count + *entry : kNewKeyFlag | new_entries.add(group, text);
    }
    std::uint32_t get_key(const Vocabulary& vocabulary, std::uint64_t index) {
        if (index < vocabulary.direct_key_count) return static_cast<std::uint32_t>(index);
        return get_key(vocabulary, Vocabulary::kIndexGroup, view_bytes(index));
    }

private:
    void grow(std::size_t entry_count);
};

inline bool is_in_float_range(double value) {
    return std::isfinite(static_cast<float>(value));
}

std::unexpected<RowError> make_float_range_error(std::string_view token);
std::unexpected<RowError> make_utf8_error(std::string_view text);

}  // namespace stampede
