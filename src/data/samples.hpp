#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/rows.hpp"
#include "parallel/communicator.hpp"

namespace stampede {

struct FeatureSpace;

class Mapping;
class Pager;

/// The labels as they were read, before they are interpreted as classes or regression targets.
struct Labels {
    std::span<const double> values;  ///< One a row: the number itself, or an index into `words`.
    std::vector<std::string> words;  ///< The distinct labels, if they are text.
    /// The row count of each numeric label text that `to_text` might not reproduce.
    std::map<std::string, std::uint64_t> spelling_counts{};
};

/// The contents of a `Dataset`: views of arrays that `storage` keeps alive, in the order of the user's rows.
///
/// Sparse columns are numbered from the most frequent to the least, so that the most accessed weights share
/// cache lines, and the frequent features are always a prefix. Every column is nonzero in some row.
struct Samples {
    Rows rows;
    std::size_t nonzeros = 0;
    Labels labels;
    std::span<const double> weights;                       ///< One a row; empty when all are 1.
    std::span<const std::uint64_t> column_nonzero_counts;  ///< Empty when the rows are dense.
    std::span<const double> score_offsets;                 ///< One a row, added to its score; empty when all are 0.
    /// For each column, the value that was subtracted from it in every row. Empty unless the rows come from a version 1
    /// data file, which has no `Rows::low_bits`.
    std::span<const double> column_shifts;
    std::shared_ptr<const FeatureSpace> features;
    std::vector<std::shared_ptr<const void>> storage;
    std::vector<std::shared_ptr<const Mapping>> mappings;  ///< The storage that can be on disk.
    std::shared_ptr<const Pager> pager;   ///< Set when the rows are on disk and may not all be in memory at once.
    std::optional<std::uint64_t> memory;  ///< The memory limit in bytes, if it was given or queried.

    /// With several ranks, the per-row arrays are this rank's shard, and the other members describe all rows.
    Communicator communicator;
    std::size_t remote_row_count = 0;
    std::size_t remote_entry_count = 0;

    [[nodiscard]] std::size_t get_total_row_count() const { return rows.count + remote_row_count; }
    [[nodiscard]] std::size_t get_total_entry_count() const { return rows.get_entry_count() + remote_entry_count; }

    /// Declares `rows` to be this rank's shard of the rows of `ranks`. Collective.
    void set_communicator(const Communicator& ranks) {
        communicator = ranks;
        remote_row_count = communicator.sum(rows.count) - rows.count;
        remote_entry_count = communicator.sum(rows.get_entry_count()) - rows.get_entry_count();
    }
};

}  // namespace stampede
