#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "data/dictionary.hpp"
#include "data/table_schema.hpp"
#include "stampede/dataset.hpp"

namespace stampede {

/// Maps each feature to a 32-bit key, so that memory is proportional to the features that occur. An index below
/// `direct_key_count` equals its key. Larger indices, categories and words have the key `direct_key_count` + their
/// entry index.
struct Vocabulary {
    /// The group of `entries` for large indices. The values of a table's column c are in group c + 1.
    static constexpr std::uint32_t kIndexGroup = 0;

    std::uint32_t direct_key_count = 0;
    Dictionary entries;
    std::optional<TableSchema> table;

    /// Returns a `direct_key_count` whose lookup tables are small relative to data with `nonzeros` entries.
    static std::uint32_t choose_direct_key_count(std::uint64_t nonzeros);

    std::uint32_t add_index(std::uint64_t index);
    [[nodiscard]] std::optional<std::uint32_t> find_index(std::uint64_t index) const {
        if (index < direct_key_count) return static_cast<std::uint32_t>(index);
        const auto entry = entries.find(kIndexGroup, view_bytes(index));
        return entry ? std::optional(direct_key_count + *entry) : std::nullopt;
    }

    /// Returns the key itself for a category or a word, which has no index.
    [[nodiscard]] std::uint64_t get_index(std::uint32_t key) const;
    [[nodiscard]] std::string get_feature_name(std::uint32_t key) const;
    /// Returns the table column that produces `key`; nothing for a hash bucket.
    [[nodiscard]] std::optional<std::size_t> find_source_column(std::uint32_t key) const;
};

/// Maps the columns of packed rows to the features of the input.
struct FeatureSpace {
    static constexpr std::uint32_t kAbsent = std::numeric_limits<std::uint32_t>::max();

    std::shared_ptr<const Vocabulary> vocabulary;
    std::vector<std::uint32_t> keys;  ///< One per column.
    /// For each key, its column plus 1, so that pages of keys that never occur are never touched.
    Buffer<std::uint32_t> columns;

    /// Fills `columns` from `keys`.
    void build_key_index();

    [[nodiscard]] std::uint32_t find_column_by_key(std::size_t key) const {
        return key < columns.size() ? columns[key] - 1 : kAbsent;
    }
    [[nodiscard]] std::uint32_t find_column_by_index(std::uint64_t index) const {
        if (vocabulary->table) return find_column_by_key(index);
        const auto key = vocabulary->find_index(index);
        return key ? find_column_by_key(*key) : kAbsent;
    }

    /// Returns, for each column of `other`, the column that has the same index or name, or `kAbsent`.
    [[nodiscard]] std::vector<std::uint32_t> match_columns(const FeatureSpace& other) const;

    [[nodiscard]] std::vector<ColumnSummary> summarize_columns() const;
};

}  // namespace stampede
