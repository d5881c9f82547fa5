#include "predict/scored_rows.hpp"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "base/format.hpp"
#include "data/targets.hpp"
#include "io/format_registry.hpp"
#include "io/read_option_checks.hpp"
#include "io/row_source.hpp"
#include "models/model_data.hpp"
#include "models/scoring.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// The approximate limit on scores in memory, independent of the class count.
constexpr std::size_t kMaxBufferedScoreCount = std::size_t{1} << 22U;

class FileScorer {
public:
    FileScorer(const ModelData& model, const ThreadPool& pool, const ScoredBlockCallbacks& callbacks)
        : model_(model), pool_(pool), callbacks_(callbacks) {}

    void score_text(const Paths& paths, ReadRequest& request, Schema& schema) {
        constexpr std::size_t kMinChunkBytes = 1024;
        constexpr std::size_t kOutputsPerFullChunk = 16;
        request.chunk_bytes =
            std::min(request.chunk_bytes,
                     std::max(kMinChunkBytes, request.chunk_bytes * kOutputsPerFullChunk / get_output_count()));

        RowSource source(paths, request, schema, pool_);
        const auto process_block = [&](RowBlock& block, std::size_t slot) {
            scores_[slot].resize(block.get_row_count() * get_output_count());
            unseen_count_ += score_block(model_, block, scores_[slot].data());
            callbacks_.process(make_scored_block(block, slot));
        };
        for (auto batch = source.read_batch(process_block); !batch.empty(); batch = source.read_batch(process_block)) {
            for (std::size_t slot = 0; slot < batch.size(); ++slot) {
                callbacks_.consume(make_scored_block(batch[slot], slot));
                record_count_ += batch[slot].get_row_count() + batch[slot].skipped_rows.size();
            }
        }
    }

    void score_binary(const Samples& samples, bool has_labels) {
        const DatasetScorer scorer(model_, samples);
        const Buffer<double> targets = has_labels ? encode_labels(model_.classes, samples, pool_) : Buffer<double>();
        const std::size_t row_count = samples.rows.count;
        const std::size_t slot_count = std::min(kScoreSlotCount, 8 * pool_.get_thread_count());
        const std::size_t block_size =
            std::max<std::size_t>(1, kMaxBufferedScoreCount / slot_count /
                                         std::max(get_output_count(), samples.rows.get_entry_count() / row_count + 16));
        for (; record_count_ < row_count;
             record_count_ = std::min(row_count, record_count_ + slot_count * block_size)) {
            std::vector<ScoredBlock> blocks(
                std::min(slot_count, (row_count - record_count_ + block_size - 1) / block_size));
            pool_.for_each_queued(blocks.size(), [&](std::size_t slot, std::size_t /*thread*/) {
                const std::size_t first = record_count_ + slot * block_size;
                const std::size_t size = std::min(block_size, row_count - first);
                const auto get_block_values = [&](std::span<const double> values) {
                    return values.empty() ? values : values.subspan(first, size);
                };
                scores_[slot].resize(size * get_output_count());
                unseen_count_ += scorer.score(first, first + size, scores_[slot].data());
                blocks[slot] = {slot, scores_[slot], get_block_values({targets.data(), targets.size()}),
                                get_block_values(samples.weights)};
                callbacks_.process(blocks[slot]);
            });
            for (const ScoredBlock& block : blocks) callbacks_.consume(block);
        }
    }

    [[nodiscard]] std::size_t get_record_count() const { return record_count_; }
    [[nodiscard]] std::size_t get_unseen_count() const { return unseen_count_; }

private:
    [[nodiscard]] std::size_t get_output_count() const { return model_.coefficients.outputs; }

    [[nodiscard]] ScoredBlock make_scored_block(const RowBlock& block, std::size_t slot) const {
        return {slot, scores_[slot], block.labels, block.weights, block.skipped_rows, &block};
    }

    const ModelData& model_;
    const ThreadPool& pool_;
    const ScoredBlockCallbacks& callbacks_;
    std::vector<std::vector<double>> scores_{kScoreSlotCount};
    std::size_t record_count_ = 0;
    std::atomic<std::size_t> unseen_count_ = 0;
};

}  // namespace

std::size_t score_files(const Model& model, const Paths& paths, ReadRequest request, LabelReader labels,
                        const ThreadPool& pool, const ScoredBlockCallbacks& callbacks) {
    Schema schema{Schema::Stage::fixed, std::move(labels), model.data().features->vocabulary};
    ReadOptions column_options = request.options;
    if (schema.has_labels()) {
        column_options.label.reset();
        column_options.weight.reset();
    }
    reject_column_options(column_options, "the model determines the role of each column");
    FileScorer scorer(model.data(), pool, callbacks);
    const auto samples = load_packed_samples(paths, request, schema);
    samples ? scorer.score_binary(*samples, schema.has_labels()) : scorer.score_text(paths, request, schema);
    if (scorer.get_unseen_count() > 0) {
        request.notify(format_text("{} {} to features or categories unseen in training, and counted as zero",
                                   scorer.get_unseen_count(),
                                   scorer.get_unseen_count() == 1 ? "value belonged" : "values belonged"));
    }
    return scorer.get_record_count();
}

}  // namespace stampede
