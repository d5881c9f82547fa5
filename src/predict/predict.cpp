#include "stampede/predict.hpp"

#include <string>
#include <utility>
#include <vector>

#include "base/format.hpp"
#include "base/usage_errors.hpp"
#include "data/limits.hpp"
#include "predict/metrics_accumulator.hpp"
#include "predict/prediction_writer.hpp"
#include "predict/scored_rows.hpp"

namespace stampede {

std::size_t predict(const Model& model, const Paths& paths, const TextSink& sink, const PredictOptions& options,
                    const ReadOptions& reading) {
    reject_options({{"weight_file", reading.weight_file.has_value()}},
                   "a prediction does not depend on a row's weight");
    PredictionWriter writer(model, options);
    std::string header = writer.format_header();
    std::vector<std::string> texts(kScoreSlotCount);
    const auto format_block = [&](const ScoredBlock& block) { writer.format_block(block, texts[block.slot]); };
    const auto write_block = [&](const ScoredBlock& block) {
        if (!header.empty()) sink(std::exchange(header, {}));
        sink(texts[block.slot]);
    };
    const ReadRequest request{.options = reading, .passthrough_columns = options.keep, .is_streaming = true};
    const std::size_t record_count =
        score_files(model, paths, request, {LabelReader::Kind::unused},
                    ThreadPool(resolve_thread_count(reading.threads)), {format_block, write_block});
    if (const std::size_t count = writer.get_escaped_count(); count > 0) {
        request.notify(
            format_text("prefixed {} {} with an apostrophe, because a spreadsheet would evaluate such text; "
                        "`verbatim` writes it unchanged",
                        count, count == 1 ? "field" : "fields"));
    }
    return record_count;
}

Metrics evaluate(const Model& model, const Paths& paths, const ReadOptions& reading) {
    const ThreadPool pool(resolve_thread_count(reading.threads));
    MetricsAccumulator accumulator(model);
    std::vector<std::vector<RowEvaluation>> evaluations(kScoreSlotCount);
    const auto evaluate_block = [&](const ScoredBlock& block) {
        evaluations[block.slot] = accumulator.evaluate_rows(block.scores, block.targets);
    };
    const auto add_block = [&](const ScoredBlock& block) { accumulator.add(evaluations[block.slot], block.weights); };
    score_files(model, paths, {.options = reading}, LabelReader::for_classes(model.classes()), pool,
                {evaluate_block, add_block});
    return accumulator.compute_metrics(pool);
}

}  // namespace stampede
