#include "io/row_stream.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include "io/batch_reader.hpp"

namespace stampede {
namespace {

/// Delivers the blocks of a batch in order. A thread that submits a block delivers all that are ready, unless another
/// thread is doing so, in which case it returns to decoding. No thread waits.
class ReorderBuffer {
public:
    explicit ReorderBuffer(std::size_t capacity) : ready_blocks_(capacity + 1) {}

    void start_batch() { next_index_ = 0; }

    /// `deliver` returns false to stop all further delivery.
    void submit_block(const RowBlock& block, std::size_t index, FunctionRef<bool(const RowBlock&)> deliver) {
        std::unique_lock lock(mutex_);
        ready_blocks_[index] = &block;
        if (std::exchange(is_delivering_, true)) return;
        while (const RowBlock* next = std::exchange(ready_blocks_[next_index_], nullptr)) {
            ++next_index_;
            lock.unlock();
            if (!deliver(*next)) return;
            lock.lock();
        }
        is_delivering_ = false;
    }

private:
    std::mutex mutex_;
    std::vector<const RowBlock*> ready_blocks_;
    std::size_t next_index_ = 0;
    bool is_delivering_ = false;
};

void stream_blocks(RowSource& source, const Schema& schema, bool skips_bad_rows, const RowConsumer& consumer) {
    Labels labels{.values = {}, .words = schema.labels.classes};
    const auto deliver = [&](const RowBlock& block) {
        labels.values = block.labels;
        consumer.consume_block(block, labels, *schema.vocabulary);
        return block.skipped_rows.empty() || skips_bad_rows;
    };
    ReorderBuffer buffer(source.get_batch_capacity());
    const auto submit = [&](RowBlock& block, std::size_t index) { buffer.submit_block(block, index, deliver); };
    while (!source.read_batch(submit).empty()) buffer.start_batch();
}

}  // namespace

void stream_rows(const Paths& paths, ReadRequest request, Schema schema, const RowConsumer& consumer) {
    SampleStream stream(paths, std::move(request), std::move(schema));
    const ReadOptions& options = stream.get_request().options;
    const LabelReader& labels = stream.get_schema().labels;
    RowSource* source = stream.open_row_source();
    if (source != nullptr && !stream.get_schema().is_table() && !options.weight_file &&
        labels.kind != LabelReader::Kind::words)
        return stream_blocks(*source, stream.get_schema(), options.skip_bad_rows, consumer);
    while (auto batch = stream.read_batch(1)) {
        if (source != nullptr && !labels.classes.empty()) batch->labels.words = labels.classes;
        consumer.consume_batch(*batch);
    }
}

}  // namespace stampede
