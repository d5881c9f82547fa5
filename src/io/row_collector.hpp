#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/precision.hpp"
#include "data/raw_rows.hpp"
#include "data/samples.hpp"
#include "io/row_source.hpp"
#include "io/schema/mean_imputer.hpp"

namespace stampede {

/// Appends batches of blocks to one `RawRows`, which spills to disk if it exceeds its part of the memory limit.
class RowCollector {
public:
    RowCollector(RowSource& source, const ReadRequest& request, const Schema& schema, const ThreadPool& pool);

    /// Returns false at the end of the input.
    bool add_batch(std::size_t max_chunk_count = RowSource::kMaxBatchChunkCount);

    [[nodiscard]] std::size_t get_row_count() const { return rows_.count; }
    [[nodiscard]] const LabelWords& get_label_words() const { return label_words_; }

    /// Returns the rows added since the last call, with keys that all ranks share and missing numbers imputed.
    RawRows take_rows();

    /// `key_counts` is the result of `count_keys`. The result keeps `vocabulary`.
    Samples pack_rows(RawRows rows, Buffer<std::uint32_t> key_counts, std::shared_ptr<const Vocabulary> vocabulary);

private:
    /// Which arrays a block requires, and where it goes in them.
    struct BlockStatistics {
        ValueSummary values{};
        bool is_uniform = false;
        std::size_t key_bound = 0;
        std::size_t first_row = 0;
        std::size_t first_entry = 0;
        std::vector<std::uint32_t> new_keys{};  ///< The key of each of the block's new entries.
    };

    static BlockStatistics compute_statistics(RowBlock& block);
    void merge_block_metadata(RowBlock& block, BlockStatistics& statistics);
    void merge_new_entries(const Dictionary& entries, BlockStatistics& statistics);
    void resize_arrays(std::size_t row_count, std::size_t entry_count, bool is_uniform, bool has_weights);
    void copy_block(RowBlock& block, const BlockStatistics& statistics) const;
    void check_dictionary_size(std::size_t new_entry_count);
    void spill_if_needed(std::size_t additional_bytes);
    std::uint64_t get_memory_limit();
    void merge_ranks();

    RowSource& source_;
    const ReadRequest& request_;
    const Schema& schema_;
    const ThreadPool& pool_;
    std::optional<std::uint64_t> memory_limit_;  ///< The system is queried only once the rows are large.
    std::vector<BlockStatistics> block_statistics_;
    LabelWords label_words_;
    std::map<std::string, std::uint64_t> label_spelling_counts_;
    MeanImputer imputer_;
    RawRows rows_;
    LowBitsCollector low_bits_;
    std::size_t entry_count_ = 0;
    bool are_all_ones_ = true;
};

}  // namespace stampede
