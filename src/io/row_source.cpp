#include "io/row_source.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/format.hpp"
#include "base/usage_errors.hpp"
#include "io/format_registry.hpp"
#include "io/read_option_checks.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Threads idle for half a chunk at the end of a batch, but a larger batch would evict its blocks from the cache.
std::size_t choose_batch_capacity(const ThreadPool& pool) {
    return std::min(RowSource::kMinBatchChunkCount * pool.get_thread_count(), RowSource::kMaxBatchChunkCount);
}

}  // namespace

RowSource::RowSource(Paths paths, const ReadRequest& request, Schema& schema, const ThreadPool& pool,
                     PipeSpools* spools)
    : paths_(std::move(paths)),
      request_(request),
      schema_(schema),
      pool_(pool),
      spools_(spools),
      blocks_(choose_batch_capacity(pool)),
      chunk_buffers_(pool.get_thread_count()),
      statistics_(pool.get_thread_count()),
      decoders_(pool.get_thread_count()) {
    validate_read_options(request.options);
    require_usage(!paths_.empty(), "no data file was given");
    progress_.total_bytes = total_bytes_ = get_total_size(paths_);
    if (progress_.total_bytes) *progress_.total_bytes /= request.sharding.get_shard_count();
    if (request.options.weight_file && request.communicator.is_single_rank())
        weight_file_.emplace(*request.options.weight_file);
}

bool RowSource::open_next_file() {
    for (; !file_ && next_path_index_ < paths_.size(); ++next_path_index_) {
        if (const auto range = request_.sharding.get_range(next_path_index_)) open_file(next_path_index_, *range);
    }
    return file_.has_value();
}

std::span<RowBlock> RowSource::read_batch(BlockCallback on_decoded, std::size_t max_chunk_count) {
    const std::size_t chunk_count = std::min(max_chunk_count, blocks_.size());
    while (open_next_file()) {
        const std::span<RowBlock> batch(blocks_.data(), decode_batch(on_decoded, chunk_count));
        for (RowBlock& block : batch) account_for_block(block);
        progress_.bytes = closed_file_bytes_ + file_->get_input().get_position();
        if (request_.options.progress) request_.options.progress(progress_);
        if (batch.size() < chunk_count && !file_->is_paused()) {
            reader_->finish_file();
            close_file();
        }
        if (!batch.empty()) return batch;
    }
    allreduce_totals();
    if (!schema_.is_provisional_table()) report_errors();
    return {};
}

void RowSource::open_file(std::size_t index, ByteRange range) {
    std::filesystem::path path = paths_[index];
    std::optional<std::string> encoding = request_.options.encoding;
    file_name_ = format_file_name(path);
    const bool has_copy = spools_ != nullptr && spools_->contains(index);
    if (has_copy) {
        spools_->at(index).require_complete(file_name_);
        path = spools_->at(index).get_path();
        encoding.reset();
    }
    TextFile& file = file_.emplace(path, encoding, request_.is_streaming);
    InputFile input{file, file_name_, path, encoding, total_bytes_};
    if (!has_copy && !get_total_size({path})) {
        spool_ = spools_ != nullptr && schema_.stage == Schema::Stage::provisional ? &(*spools_)[index] : nullptr;
        input.path = spool_ != nullptr ? spool_->get_path() : "";
        input.encoding.reset();
    }
    require_text(input);
    file.skip_lines(request_.options.skip_lines.value_or(0));
    // The copy keeps the line numbers, and the header that the reader is about to consume.
    const std::string head =
        spool_ != nullptr ? std::string(file.get_skipped_line_count(), '\n') += file.get_head() : "";
    const std::uint64_t head_offset = file.get_offset() - file.get_skipped_line_count();
    reader_ = file.is_blank() ? nullptr : open_row_reader(input, request_, schema_);
    if (reader_ && !schema_.is_provisional_table()) spool_ = nullptr;
    if (spool_ != nullptr) spool_->append(std::string_view(head).substr(0, file.get_offset() - head_offset));
    if (!reader_) {
        if (paths_.size() > 1) request_.notify(file_name_ + " is empty");
        return close_file();
    }
    recreate_decoders();
    shard_.emplace(file, path, range, !reader_->has_multiline_records());
    shard_line_count_ = 0;
}

void RowSource::recreate_decoders() {
    for (std::size_t thread = 0; reader_ && thread < decoders_.size(); ++thread)
        decoders_[thread] = reader_->make_decoder(schema_.is_provisional_table() ? &statistics_[thread] : nullptr);
}

std::size_t RowSource::decode_batch(BlockCallback on_decoded, std::size_t chunk_count) {
    std::mutex input_mutex;
    std::size_t block_count = 0;
    bool is_input_stopped = false;
    std::atomic<bool> has_failed = false;  // Ends the batch early, because a slow pipe would take long to fill it.
    const auto find_records_end = [&](std::string_view text) { return reader_->find_records_end(text); };
    const auto decode_chunks = [&](std::size_t thread) {
        for (std::unique_lock lock(input_mutex); !is_input_stopped && !has_failed && block_count < chunk_count;
             lock.lock()) {
            is_input_stopped = true;  // Stays set if the read throws.
            const auto chunk = shard_->read_chunk(chunk_buffers_[thread], request_.chunk_bytes, find_records_end);
            if (chunk.empty()) return;
            reader_->observe_chunk({chunk.data(), chunk.size()});
            if (spool_ != nullptr) spool_->append({chunk.data(), chunk.size()});
            is_input_stopped = false;
            const std::size_t index = block_count++;
            lock.unlock();
            decoders_[thread]->decode_chunk(chunk, blocks_[index], continues_after_error());
            if (!blocks_[index].skipped_rows.empty() && !continues_after_error()) has_failed = true;
            try {
                on_decoded(blocks_[index], index);
            } catch (...) {
                has_failed = true;
                throw;
            }
        }
    };
    const bool is_one_chunk = file_->is_head_whole_file() && file_->get_input().get_position() <= request_.chunk_bytes;
    pool_.for_each(is_one_chunk ? 1 : pool_.get_thread_count(), decode_chunks);
    return block_count;
}

void RowSource::account_for_block(RowBlock& block) {
    if (!block.skipped_rows.empty() && invalid_record_count_ == 0) {
        const std::size_t line =
            shard_->count_preceding_lines(request_.options.encoding) + shard_line_count_ + block.first_error_line + 1;
        first_error_message_ = format_text("{}:{}: {}", file_name_, line, block.first_error_message);
        if (!continues_after_error()) throw DataError(first_error_message_);
    }
    invalid_record_count_ += block.skipped_rows.size();
    shard_line_count_ += block.line_count;
    progress_.rows += block.get_row_count();
    if (weight_file_) weight_file_->read_weights(block.get_row_count(), block.weights);
}

void RowSource::close_file() {
    closed_file_bytes_ += file_->get_input().get_position();
    std::ranges::fill(decoders_, nullptr);
    reader_.reset();
    shard_.reset();
    file_.reset();
    spool_ = nullptr;
}

void RowSource::allreduce_totals() {
    request_.communicator.allreduce_each(progress_.rows, invalid_record_count_);
    const auto keep_first = [&](std::size_t /*rank*/, std::string_view message) {
        if (first_error_message_.empty()) first_error_message_ = message;
    };
    request_.communicator.for_each_rank(std::exchange(first_error_message_, {}), keep_first);
}

TableStatistics RowSource::merge_statistics() const {
    TableStatistics merged;
    merged.columns.resize(schema_.vocabulary->table->get_input_columns().size());
    merged.merge(statistics_, pool_);
    merged.allreduce(request_.communicator);
    return merged;
}

void RowSource::report_errors() {
    if (invalid_record_count_ > 0 && !request_.options.skip_bad_rows) throw DataError(first_error_message_);
    if (progress_.rows == 0) {
        throw DataError(invalid_record_count_ > 0 ? "every row is invalid; the first is " + first_error_message_
                                                  : file_name_ + ": has no rows");
    }
    if (weight_file_) weight_file_->check_end_of_file();
    if (invalid_record_count_ == 0) return;
    request_.notify(format_text("skipped {} bad {}; the first is {}", invalid_record_count_,
                                invalid_record_count_ == 1 ? "row" : "rows",
                                first_error_message_.substr(0, first_error_message_.find("; `skip_bad_rows`"))));
}

}  // namespace stampede
