#include "predict/ranking.hpp"

#include <algorithm>
#include <limits>

namespace stampede {

void compute_ranking_metrics(std::array<std::vector<RankedRow>, 2>& rows, const ThreadPool& pool, Metrics& metrics) {
    constexpr double kRocSpacing = 1.0 / 200;
    if (rows[0].empty() || rows[1].empty()) return;
    std::array<double, 2> totals{};
    pool.for_each(2, [&](std::size_t class_index) {
        std::ranges::sort(rows[class_index], {}, &RankedRow::score);
        for (auto row = rows[class_index].rbegin(); row != rows[class_index].rend(); ++row)
            totals[class_index] += row->weight;
    });
    const auto get_max_score = [&](std::size_t class_index) {
        return rows[class_index].empty() ? -std::numeric_limits<double>::infinity() : rows[class_index].back().score;
    };

    // The threshold decreases by one distinct score per iteration, so tied rows cross it together.
    std::array<double, 2> weight_above{};
    double area = 0;
    double precision = 0;
    metrics.roc = {{0, 0}};
    while (!rows[0].empty() || !rows[1].empty()) {
        const double threshold = std::max(get_max_score(0), get_max_score(1));
        const auto previous_weight_above = weight_above;
        for (std::size_t class_index = 0; class_index < 2; ++class_index) {
            for (; !rows[class_index].empty() && get_max_score(class_index) == threshold; rows[class_index].pop_back())
                weight_above[class_index] += rows[class_index].back().weight;
        }
        area += (weight_above[0] - previous_weight_above[0]) * (weight_above[1] + previous_weight_above[1]) / 2;
        precision +=
            (weight_above[1] - previous_weight_above[1]) * weight_above[1] / (weight_above[0] + weight_above[1]);
        const RocPoint point{weight_above[0] / totals[0], weight_above[1] / totals[1]};
        const RocPoint last = metrics.roc.back();
        const double distance =
            point.false_positive_rate - last.false_positive_rate + point.true_positive_rate - last.true_positive_rate;
        if (distance >= kRocSpacing || weight_above == totals) metrics.roc.push_back(point);
    }
    metrics.auc = area / (totals[0] * totals[1]);
    metrics.average_precision = precision / totals[1];
}

}  // namespace stampede
