#include "models/scoring.hpp"

#include <algorithm>
#include <span>

#include "data/limits.hpp"
#include "data/pager.hpp"
#include "models/model_type.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {
namespace {

void add_score_offsets(std::span<const double> offsets, std::size_t output_count, double* scores) {
    for (const double offset : offsets) {
        for (std::size_t output = 0; output < output_count; ++output) *scores++ += offset;
    }
}

}  // namespace

DatasetScorer::DatasetScorer(const ModelData& model, const Samples& samples)
    : model_(model), samples_(samples), model_columns_(model.features->match_columns(*samples.features)) {}

std::size_t DatasetScorer::score(std::size_t begin, std::size_t end, double* scores) const {
    if (samples_.pager) samples_.pager->acquire_rows(begin, end - begin);
    const std::size_t unseen_count = model_.type->score_packed_rows(model_, samples_.rows.slice(begin, end - begin),
                                                                    {model_columns_, samples_.column_shifts}, scores);
    if (!samples_.score_offsets.empty())
        add_score_offsets(samples_.score_offsets.subspan(begin, end - begin), model_.coefficients.outputs, scores);
    return unseen_count;
}

std::size_t score_block(const ModelData& model, RowBlock& block, double* scores) {
    // In a separate loop, the cache misses of a large model overlap.
    for (std::uint32_t& key : block.get_written_keys()) key = model.features->find_column_by_key(key);
    const std::size_t output_count = model.coefficients.outputs;
    std::size_t unseen_count = 0;
    for (std::size_t row = 0; row < block.get_row_count(); ++row) {
        const std::size_t start = block.starts[row];
        const std::span columns(block.keys.data() + (block.uniform ? 0 : start), block.starts[row + 1] - start);
        unseen_count +=
            model.type->score_parsed_row(model, columns, block.values.data() + start, scores + row * output_count);
    }
    add_score_offsets(block.score_offsets, output_count, scores);
    return unseen_count;
}

void for_each_row_range(std::size_t row_count, std::size_t operation_count, std::optional<int> threads,
                        FunctionRef<void(std::size_t, std::size_t)> task) {
    constexpr std::size_t kOperationsPerRange = std::size_t{1} << 17U;
    const std::size_t range_count = std::min(row_count, operation_count / kOperationsPerRange);
    if (range_count < 2) {
        task(0, row_count);
        return;
    }
    ThreadPool(resolve_thread_count(threads))
        .for_each_queued(range_count, [&](std::size_t range, std::size_t /*thread*/) {
            task(row_count * range / range_count, row_count * (range + 1) / range_count);
        });
}

}  // namespace stampede
