#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "train/penalty_range.hpp"

namespace stampede {

/// Selects the penalty strengths that cross-validation evaluates.
///
/// It evaluates a grid in decreasing order. A grid that it generates is coarse and geometric, and is abandoned once the
/// cost has passed its minimum, because the weakest penalties take the most epochs. The remaining points bisect the
/// intervals near the best trial.
class PathSearch {
public:
    struct Trial {
        double strength = 0;
        double cost = 0;  ///< Lower is better.
        double standard_error = 0;
    };

    /// Tries all of `strengths`.
    explicit PathSearch(std::vector<double> strengths);
    PathSearch(const PenaltyRange& range, std::size_t point_count);

    [[nodiscard]] std::size_t get_point_count() const { return point_count_; }
    [[nodiscard]] std::optional<double> propose_strength() const;

    /// Returns the trial's index among those so far, in order of decreasing strength.
    std::size_t record_trial(const Trial& trial);

    /// Indices as in `record_trial`. Of two equal costs, the stronger penalty is selected.
    [[nodiscard]] std::size_t find_best() const;
    [[nodiscard]] std::size_t find_strongest_within_standard_error() const;

private:
    [[nodiscard]] bool has_passed_minimum() const;
    [[nodiscard]] double find_midpoint_near_best() const;

    std::vector<double> grid_;
    std::size_t point_count_;
    double all_columns_active_ = 0;
    std::vector<Trial> trials_;
};

}  // namespace stampede
