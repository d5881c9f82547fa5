#include "stampede/metrics.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "data/limits.hpp"
#include "data/targets.hpp"
#include "io/schema/reencode.hpp"
#include "models/scoring.hpp"
#include "predict/metrics_accumulator.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Accumulates the rows in parallel blocks. `compute_scores(first, scores)` scores the rows that start at `first`.
Metrics compute_block_metrics(const Model& model, std::span<const double> targets, std::span<const double> weights,
                              const ThreadPool& pool,
                              FunctionRef<void(std::size_t, std::span<double>)> compute_scores) {
    constexpr std::size_t kScoresPerBlock = 4096;  // Fits in the L1 cache.
    const std::size_t block_size = std::max<std::size_t>(1, kScoresPerBlock / model.outputs());
    const std::size_t block_count = (targets.size() + block_size - 1) / block_size;
    MetricsAccumulator accumulator(model);
    std::vector<std::vector<RowEvaluation>> evaluations(8 * pool.get_thread_count());
    for (std::size_t first = 0; first < block_count; first += evaluations.size()) {
        const auto get_block = [&](std::span<const double> values, std::size_t slot) {
            const std::size_t begin = (first + slot) * block_size;
            return values.empty() ? values : values.subspan(begin, std::min(block_size, values.size() - begin));
        };
        const std::size_t slot_count = std::min(evaluations.size(), block_count - first);
        pool.for_each(slot_count, [&](std::size_t slot) {
            std::vector<double> scores(get_block(targets, slot).size() * model.outputs());
            compute_scores((first + slot) * block_size, scores);
            evaluations[slot] = accumulator.evaluate_rows(scores, get_block(targets, slot));
        });
        for (std::size_t slot = 0; slot < slot_count; ++slot)
            accumulator.add(evaluations[slot], get_block(weights, slot));
    }
    return accumulator.compute_metrics(pool);
}

}  // namespace

Metrics measure(const Model& model, std::span<const double> scores, std::span<const double> targets,
                std::span<const double> weights) {
    if (scores.size() != targets.size() * model.outputs() || (!weights.empty() && weights.size() != targets.size())) {
        throw UsageError(format_text("there are {} scores and {} weights for {} targets and {} outputs", scores.size(),
                                     weights.size(), targets.size(), model.outputs()));
    }
    return compute_block_metrics(model, targets, weights, ThreadPool(1),
                                 [&](std::size_t first, std::span<double> block) {
                                     std::copy_n(&scores[first * model.outputs()], block.size(), block.begin());
                                 });
}

Metrics evaluate(const Model& model, const Dataset& data, std::optional<int> threads) {
    const ThreadPool pool(resolve_thread_count(threads));
    const auto reencoded =
        reencode_samples(data.samples(), *model.data().features->vocabulary, "the data set", true, threads);
    const Samples& samples = reencoded ? *reencoded : data.samples();
    const Buffer<double> targets = encode_labels(model.classes(), samples, pool);
    const DatasetScorer scorer(model.data(), samples);
    // In a validation fold most rows have weight 0, and need no score.
    const auto score_weighted_rows = [&](std::size_t first, std::span<double> block) {
        for (std::size_t index = 0, row = first; index < block.size(); index += model.outputs(), ++row) {
            if (has_positive_weight(samples, row)) scorer.score(row, row + 1, &block[index]);
        }
    };
    return compute_block_metrics(model, {targets.data(), targets.size()}, samples.weights, pool, score_weighted_rows);
}

}  // namespace stampede
