#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/pipe_spool.hpp"
#include "io/read_request.hpp"
#include "io/row_reader.hpp"
#include "io/schema/column_statistics.hpp"
#include "io/schema/schema.hpp"
#include "io/stream/text_file.hpp"
#include "io/weight_file.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// The copies of the pipes among some paths, by index. They outlive one pass over the input.
using PipeSpools = std::map<std::size_t, PipeSpool>;

/// One pass over text files, in batches of a few megabytes. Within a batch, each thread takes the next chunk under a
/// lock and decodes it outside the lock, so reading and decompression overlap with decoding. Between batches, the
/// calling thread processes the blocks in order, which makes results and messages deterministic.
class RowSource {
public:
    /// The batch size with one thread. A batch of this size does not depend on the thread count.
    static constexpr std::size_t kMinBatchChunkCount = 32;
    static constexpr std::size_t kMaxBatchChunkCount = 512;

    using BlockCallback = FunctionRef<void(RowBlock& block, std::size_t index)>;

    /// If `spools` is set, a pipe that holds a table is copied to it, or read from its copy if there is one.
    RowSource(Paths paths, const ReadRequest& request, Schema& schema, const ThreadPool& pool,
              PipeSpools* spools = nullptr);

    /// The maximum number of blocks in a batch.
    [[nodiscard]] std::size_t get_batch_capacity() const { return blocks_.size(); }

    /// Returns the next batch, which is empty at the end. `on_decoded` runs on the thread that decoded the block.
    /// Unless the schema is provisional, throws `DataError` for the first invalid record, and calls `report_errors` at
    /// the end.
    std::span<RowBlock> read_batch(BlockCallback on_decoded, std::size_t max_chunk_count = kMaxBatchChunkCount);

    /// Opens files until one has rows, which determines the format. Returns false if there is none.
    bool open_next_file();

    /// Must be called after the roles or the stage of the schema change.
    void recreate_decoders();

    /// The file that the last batch came from.
    [[nodiscard]] const std::string& get_file_name() const { return file_name_; }

    // The following are valid after the last batch, and cover all ranks.

    [[nodiscard]] std::size_t get_invalid_record_count() const { return invalid_record_count_; }
    /// What the decoders recorded under a provisional schema. A collective operation.
    [[nodiscard]] TableStatistics merge_statistics() const;
    /// Throws `DataError` if there is no row, or an invalid record that may not be skipped.
    void report_errors();

private:
    void open_file(std::size_t index, ByteRange range);
    std::size_t decode_batch(BlockCallback on_decoded, std::size_t chunk_count);
    void account_for_block(RowBlock& block);
    void close_file();
    void allreduce_totals();
    [[nodiscard]] bool continues_after_error() const {
        return request_.options.skip_bad_rows || schema_.is_provisional_table();
    }

    Paths paths_;
    const ReadRequest& request_;
    Schema& schema_;
    const ThreadPool& pool_;
    PipeSpools* spools_;
    std::vector<RowBlock> blocks_;
    std::optional<WeightFile> weight_file_;

    // One per thread.
    std::vector<Buffer<char>> chunk_buffers_;
    std::vector<TableStatistics> statistics_;

    // The current file.
    std::size_t next_path_index_ = 0;
    std::string file_name_;
    std::optional<TextFile> file_;
    std::optional<FileShard> shard_;
    std::unique_ptr<RowReader> reader_;
    std::vector<std::unique_ptr<RowDecoder>> decoders_;
    PipeSpool* spool_ = nullptr;
    std::size_t shard_line_count_ = 0;

    std::optional<std::uint64_t> total_bytes_;
    std::uint64_t closed_file_bytes_ = 0;
    ReadProgress progress_;
    std::size_t invalid_record_count_ = 0;
    std::string first_error_message_;
};

}  // namespace stampede
