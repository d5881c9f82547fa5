#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/function_ref.hpp"
#include "data/row_block.hpp"
#include "data/samples.hpp"
#include "models/model_data.hpp"

namespace stampede {

/// Scores the rows of a data set, with their offsets. It matches the features to the model's once.
class DatasetScorer {
public:
    /// Both arguments must outlive the scorer.
    DatasetScorer(const ModelData& model, const Samples& samples);

    /// Returns the number of nonzero values whose features the model lacks.
    std::size_t score(std::size_t begin, std::size_t end, double* scores) const;

private:
    const ModelData& model_;
    const Samples& samples_;
    std::vector<std::uint32_t> model_columns_;
};

/// The same for rows that were parsed with the model's vocabulary. Replaces the block's keys with model columns.
std::size_t score_block(const ModelData& model, RowBlock& block, double* scores);

/// Calls task(begin, end) on ranges that cover the rows. A job of few operations runs on the calling thread, because
/// starting a thread pool would take longer than the job.
void for_each_row_range(std::size_t row_count, std::size_t operation_count, std::optional<int> threads,
                        FunctionRef<void(std::size_t, std::size_t)> task);

}  // namespace stampede
