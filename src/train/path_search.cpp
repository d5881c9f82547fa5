#include "train/path_search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace stampede {

PathSearch::PathSearch(std::vector<double> strengths) : grid_(std::move(strengths)) {
    std::ranges::sort(grid_, std::greater());
    grid_.erase(std::ranges::unique(grid_).begin(), grid_.end());
    point_count_ = grid_.size();
}

PathSearch::PathSearch(const PenaltyRange& range, std::size_t point_count)
    : point_count_(point_count), all_columns_active_(range.all_columns_active) {
    constexpr std::size_t kPointsPerBisection = 5;  // At least one point in this many is reserved for bisection.
    const std::size_t grid_size = point_count - point_count / kPointsPerBisection;
    for (std::size_t step = 0; step < grid_size; ++step) {
        grid_.push_back(range.strongest * std::pow(range.weakest / range.strongest,
                                                   static_cast<double>(step) / static_cast<double>(grid_size - 1)));
    }
}

std::optional<double> PathSearch::propose_strength() const {
    if (trials_.size() == point_count_) return std::nullopt;
    return trials_.size() < grid_.size() ? grid_[trials_.size()] : find_midpoint_near_best();
}

std::size_t PathSearch::record_trial(const Trial& trial) {
    const auto weaker = std::ranges::find_if(trials_, [&](const Trial& t) { return t.strength < trial.strength; });
    const auto index = static_cast<std::size_t>(weaker - trials_.begin());
    trials_.insert(weaker, trial);
    if (trials_.size() < grid_.size() && has_passed_minimum()) grid_.resize(trials_.size());
    return index;
}

std::size_t PathSearch::find_best() const {
    const auto is_better = [](const Trial& a, const Trial& b) { return a.cost < b.cost; };
    return static_cast<std::size_t>(std::ranges::min_element(trials_, is_better) - trials_.begin());
}

std::size_t PathSearch::find_strongest_within_standard_error() const {
    const Trial& best_trial = trials_[find_best()];
    std::size_t index = 0;
    while (trials_[index].cost > best_trial.cost + best_trial.standard_error) ++index;
    return index;
}

// The last cost must have increased 1, 2 or 4 times in a row, if it exceeds the best by more than two standard errors,
// by more than one, or by less.
bool PathSearch::has_passed_minimum() const {
    std::size_t increase_count = 0;
    for (std::size_t index = trials_.size() - 1; index > 0 && trials_[index].cost > trials_[index - 1].cost; --index) {
        if (trials_[index].strength < all_columns_active_) ++increase_count;
    }
    const Trial& best_trial = trials_[find_best()];
    const double excess_cost = trials_.back().cost - best_trial.cost;
    if (excess_cost > 2 * best_trial.standard_error) return increase_count >= 1;
    return increase_count >= (excess_cost > best_trial.standard_error ? 2U : 4U);
}

double PathSearch::find_midpoint_near_best() const {
    const double log_best = std::log(trials_[find_best()].strength);
    double max_priority = 0;
    double midpoint = log_best;
    for (std::size_t upper = 0; upper + 1 < trials_.size(); ++upper) {
        const double high = std::log(trials_[upper].strength);
        const double low = std::log(trials_[upper + 1].strength);
        // Wide intervals first, discounted by their distance from the best, in factors of e.
        const double priority = (high - low) / (1 + std::abs((high + low) / 2 - log_best));
        if (priority <= max_priority) continue;
        max_priority = priority;
        midpoint = (high + low) / 2;
    }
    return std::exp(midpoint);
}

}  // namespace stampede
