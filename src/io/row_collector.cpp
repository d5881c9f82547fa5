#include "io/row_collector.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "data/limits.hpp"
#include "data/pack.hpp"
#include "data/pager.hpp"
#include "io/schema/schema_sync.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

std::span<const std::uint32_t> get_first_row_keys(const RowBlock& block) {
    return {block.keys.data(), block.starts[1]};
}

bool has_uniform_keys(const RowBlock& block) {
    if (block.uniform) return true;
    const auto first_keys = get_first_row_keys(block);
    if (first_keys.empty() || first_keys.back() >= RowBlock::kNewKeyFlag ||
        block.get_entry_count() != first_keys.size() * block.get_row_count())
        return false;
    for (std::size_t row = 0; row < block.get_row_count(); ++row) {
        if (block.starts[row] != row * first_keys.size()) return false;
    }
    return std::ranges::is_sorted(first_keys) &&
           std::equal(block.keys.data() + first_keys.size(), block.keys.data() + block.get_entry_count(),
                      block.keys.data());
}

}  // namespace

RowCollector::RowCollector(RowSource& source, const ReadRequest& request, const Schema& schema, const ThreadPool& pool)
    : source_(source),
      request_(request),
      schema_(schema),
      pool_(pool),
      memory_limit_(request.options.memory),
      block_statistics_(source.get_batch_capacity()),
      label_words_(request.options) {}

RowCollector::BlockStatistics RowCollector::compute_statistics(RowBlock& block) {
    std::int32_t max_key = -1;  // New keys are negative as signed numbers, so they do not count.
    for (const std::uint32_t key : block.get_written_keys())
        max_key = std::max(max_key, static_cast<std::int32_t>(key));
    return {.values = summarize_values(std::span<const double>(block.values).first(block.get_entry_count())),
            .is_uniform = block.get_row_count() > 0 && has_uniform_keys(block),
            .key_bound = static_cast<std::size_t>(std::int64_t{max_key} + 1)};
}

bool RowCollector::add_batch(std::size_t max_chunk_count) {
    const auto batch = source_.read_batch(
        [&](RowBlock& block, std::size_t index) { block_statistics_[index] = compute_statistics(block); },
        max_chunk_count);
    std::size_t row_count = rows_.count;
    std::size_t entry_count = entry_count_;
    bool is_uniform = row_count == 0 || rows_.is_uniform();
    bool has_weights = !rows_.weights.empty();
    bool has_offsets = !rows_.score_offsets.empty();
    std::vector<SourceRows> sources;
    for (std::size_t index = 0; index < batch.size(); ++index) {
        RowBlock& block = batch[index];
        BlockStatistics& statistics = block_statistics_[index];
        statistics.first_row = std::exchange(row_count, row_count + block.get_row_count());
        statistics.first_entry = std::exchange(entry_count, entry_count + block.get_entry_count());
        if (block.get_row_count() == 0) continue;
        const auto first_keys = get_first_row_keys(block);
        if (statistics.first_row == 0) rows_.pattern.assign(first_keys.begin(), first_keys.end());
        is_uniform = is_uniform && statistics.is_uniform && std::ranges::equal(first_keys, rows_.pattern);
        has_weights = has_weights || !block.weights.empty();
        has_offsets = has_offsets || !block.score_offsets.empty();
        sources.push_back({statistics.first_row, row_count, block.values.data(), 0, statistics.values});
        merge_block_metadata(block, statistics);
    }
    if (row_count == rows_.count) return !batch.empty();
    resize_arrays(row_count, entry_count, is_uniform, has_weights);
    if (has_offsets) rows_.score_offsets.resize(row_count);
    const auto copy_task = [&](std::size_t index) {
        if (batch[index].get_row_count() > 0) copy_block(batch[index], block_statistics_[index]);
    };
    pool_.for_each(batch.size(), copy_task);
    low_bits_.add_rows(rows_, sources, pool_);
    rows_.release();
    return true;
}

std::uint64_t RowCollector::get_memory_limit() {
    if (!memory_limit_) memory_limit_ = stampede::get_memory_limit();
    return *memory_limit_;
}

void RowCollector::check_dictionary_size(std::size_t new_entry_count) {
    const Dictionary& entries = schema_.mutable_vocabulary->entries;
    const std::size_t bytes = entries.bytes(new_entry_count);
    if (bytes < kMinCheckedBytes || bytes <= get_memory_limit() / 2) return;
    throw DataError(
        format_text("{}: more than {} distinct features need {} MB, over half of the memory limit; raise `memory`, or "
                    "set `hash_bits` for a table",
                    source_.get_file_name(), entries.size(), bytes >> 20U));
}

void RowCollector::merge_new_entries(const Dictionary& entries, BlockStatistics& statistics) {
    Vocabulary& vocabulary = *schema_.mutable_vocabulary;
    // Checked first, because it is the rehash that would exhaust the memory.
    check_dictionary_size(entries.size());
    std::vector<Dictionary::Pair> pairs(entries.size());
    for (std::size_t entry = 0; entry < pairs.size(); ++entry)
        pairs[entry] = {entries.group(entry), entries.text(entry)};
    statistics.new_keys.resize(pairs.size());
    vocabulary.entries.add_all(pairs, statistics.new_keys.data());
    for (std::uint32_t& key : statistics.new_keys) {
        key += vocabulary.direct_key_count;
        statistics.key_bound = std::max<std::size_t>(statistics.key_bound, key + 1);
    }
}

void RowCollector::merge_block_metadata(RowBlock& block, BlockStatistics& statistics) {
    merge_new_entries(block.new_entries, statistics);
    if (schema_.labels.kind == LabelReader::Kind::words) label_words_.merge_block(block, source_.get_file_name());
    merge_label_spellings(block, label_spelling_counts_);
    rows_.key_bound = std::max(rows_.key_bound, statistics.key_bound);
    rows_.may_have_zeros = rows_.may_have_zeros || statistics.values.zero_count > 0;
    are_all_ones_ = are_all_ones_ && statistics.values.are_all_ones;
    imputer_.add_block(block);
}

/// Also materializes, for the earlier rows, the keys, values and weights that were implicit.
void RowCollector::resize_arrays(std::size_t row_count, std::size_t entry_count, bool is_uniform, bool has_weights) {
    const bool materializes_keys = !is_uniform && rows_.is_uniform();
    const bool materializes_values = !are_all_ones_ && rows_.values.empty();
    const bool materializes_weights = has_weights && rows_.weights.empty();
    spill_if_needed((materializes_keys || materializes_values ? entry_count_ : 0) * sizeof(float));
    rows_.labels.resize(row_count);
    if (has_weights) rows_.weights.resize(row_count);
    if (is_uniform || !are_all_ones_) rows_.values.resize(entry_count);
    if (!is_uniform) {
        rows_.starts.resize(row_count + 1);
        rows_.keys.resize(entry_count);
    }
    if (materializes_keys || materializes_values || materializes_weights) {
        rows_.sweep(pool_, [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
            if (materializes_values)
                std::fill(rows_.values.data() + rows_.get_start(begin), rows_.values.data() + rows_.get_start(end),
                          1.0F);
            if (materializes_weights) std::fill(rows_.weights.data() + begin, rows_.weights.data() + end, 1.0);
            for (std::size_t row = begin; materializes_keys && row < end; ++row) {
                std::ranges::copy(rows_.pattern, rows_.keys.data() + rows_.get_start(row));
                rows_.starts.data()[row + 1] = rows_.get_start(row + 1);
            }
        });
    }
    if (!is_uniform) rows_.pattern.clear();
    if (!is_uniform && are_all_ones_ && !rows_.values.empty()) {
        rows_.values = {};
        if (rows_.is_on_disk()) rows_.values.spill();
    }
    rows_.count = row_count;
    entry_count_ = entry_count;
}

void RowCollector::spill_if_needed(std::size_t additional_bytes) {
    const std::size_t bytes = rows_.get_byte_count() + additional_bytes + schema_.mutable_vocabulary->entries.bytes();
    if (bytes < kMinCheckedBytes || rows_.is_on_disk() || bytes <= get_row_memory_limit(get_memory_limit())) return;
    request_.notify(format_text(
        "the rows do not fit in {} MB of memory together with the solver, so they are stored in a temporary file",
        get_memory_limit() >> 20U));
    rows_.spill();
}

void RowCollector::copy_block(RowBlock& block, const BlockStatistics& statistics) const {
    std::ranges::copy(block.labels, rows_.labels.data() + statistics.first_row);
    if (!rows_.weights.empty()) {
        block.weights.resize(block.get_row_count(), 1);
        std::ranges::copy(block.weights, rows_.weights.data() + statistics.first_row);
    }
    if (!block.score_offsets.empty())
        std::ranges::copy(block.score_offsets, rows_.score_offsets.data() + statistics.first_row);
    if (!rows_.values.empty())
        std::copy_n(block.values.data(), block.get_entry_count(), rows_.values.data() + statistics.first_entry);
    if (rows_.is_uniform()) return;
    block.materialize_keys();
    std::transform(block.starts.begin() + 1, block.starts.end(), rows_.starts.data() + statistics.first_row + 1,
                   [&](std::uint32_t start) { return statistics.first_entry + start; });
    for (std::size_t entry = 0; !statistics.new_keys.empty() && entry < block.get_entry_count(); ++entry) {
        if (block.keys[entry] >= RowBlock::kNewKeyFlag)
            block.keys[entry] = statistics.new_keys[block.keys[entry] - RowBlock::kNewKeyFlag];
    }
    std::copy_n(block.keys.data(), block.get_entry_count(), rows_.keys.data() + statistics.first_entry);
}

void RowCollector::merge_ranks() {
    rows_.communicator = request_.communicator;
    merge_rank_dictionaries(rows_, *schema_.mutable_vocabulary, pool_);
    if (schema_.labels.kind == LabelReader::Kind::words)
        merge_rank_label_words(rows_, label_words_, source_.get_file_name(), pool_);
    check_dictionary_size(0);
    if (request_.options.weight_file && source_.get_invalid_record_count() == 0) read_shard_weights(rows_, request_);
}

RawRows RowCollector::take_rows() {
    if (rows_.count == 0) resize_arrays(0, 0, false, false);
    if (!request_.communicator.is_single_rank()) merge_ranks();
    RawRows rows = std::exchange(rows_, {});
    low_bits_ = {};
    entry_count_ = 0;
    are_all_ones_ = true;
    rows.label_words = label_words_.get_words();
    const bool is_fixed = schema_.stage == Schema::Stage::fixed;
    if (!schema_.labels.forces_words && !is_fixed && !schema_.is_provisional_table())
        label_words_.check_not_numbers(source_.get_file_name());
    if (!schema_.is_table()) return rows;
    TableSchema& table = *schema_.mutable_vocabulary->table;
    rows.key_bound = std::max<std::size_t>(rows.key_bound, table.get_first_bucket());
    if (is_fixed) return rows;
    if (request_.options.weight_file && !rows.weights.empty())
        imputer_.reweight_totals(rows, table.numeric_columns.size(), pool_);
    imputer_.impute_means(rows, table, pool_);
    return rows;
}

Samples RowCollector::pack_rows(RawRows rows, Buffer<std::uint32_t> key_counts,
                                std::shared_ptr<const Vocabulary> vocabulary) {
    const bool is_on_disk = rows.is_on_disk();
    Samples samples = pack(std::move(rows), std::move(key_counts), std::move(vocabulary), pool_);
    samples.labels.spelling_counts = std::exchange(label_spelling_counts_, {});
    samples.memory = memory_limit_;
    if (is_on_disk) samples.pager = std::make_shared<Pager>(samples, get_memory_limit(), pool_.get_thread_count());
    return samples;
}

}  // namespace stampede
