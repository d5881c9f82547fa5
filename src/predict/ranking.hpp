#pragma once

#include <array>
#include <vector>

#include "parallel/thread_pool.hpp"
#include "stampede/metrics.hpp"

namespace stampede {

struct RankedRow {
    double score = 0;
    double weight = 0;
};

/// Sets `auc`, `average_precision` and `roc` from the negative (0) and positive (1) rows, if both occur. Empties
/// `rows`.
void compute_ranking_metrics(std::array<std::vector<RankedRow>, 2>& rows, const ThreadPool& pool, Metrics& metrics);

}  // namespace stampede
