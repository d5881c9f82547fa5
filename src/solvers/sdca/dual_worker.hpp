#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "base/state_archive.hpp"
#include "kernels/dual_ascent.hpp"
#include "objective/linear_objective.hpp"
#include "solvers/feature_frequency.hpp"

namespace stampede {

/// The inputs of a worker's updates during one synchronization round.
struct DualContext {
    DualMetric metric;
    float* sums = nullptr;  ///< The worker's replica of u.
    float* dual_variables = nullptr;
    float damping = 1;          ///< Multiplies the subproblem's curvature.
    double negligible_gap = 0;  ///< A row with a smaller duality gap is not updated.
    double min_active_gap = 0;  ///< A row with a larger estimated gap after its update joins the active set.
};

/// Totals over the visited rows, weighted by row weight.
struct PassStatistics {
    double dual_increase = 0;
    double gap = 0;
    double active_work = 0;  ///< For one visit to each row that joined the active set.
};

/// One SDCA worker. Its active set has the rows whose gap is large and decreases slowly, such as support vectors and
/// rows with a large norm.
class alignas(128) DualWorker {
public:
    explicit DualWorker(const LinearObjective& objective) : objective_(objective) {}

    /// Updates the rows at positions [begin, end) of `order`.
    void process_rows(const DualContext& context, const EpochOrder& order, std::size_t begin, std::size_t end);

    /// Sweeps the active set in shuffled order, removing converged rows, until about `work` is spent.
    void iterate_active_set(const DualContext& context, double work);
    void clear_active_set();

    /// Returns the totals since the last call.
    PassStatistics consume_statistics() { return std::exchange(statistics_, {}); }
    void serialize(StateArchive& archive) { archive(sweep_count_); }

    /// In units of the time of one nonzero.
    static double estimate_work(std::size_t row_count, std::size_t nonzero_count) {
        return static_cast<double>(nonzero_count + kDualRowOverhead * row_count);
    }

private:
    template <class GetRange>
    void process_ranges(const DualContext& context, GetRange get_range, std::size_t begin, std::size_t end);

    /// Repeats the dual step on one row, adding to `dual_variables` and `changes`. Returns the dual increase.
    float repeat_step(std::size_t row, const float* scores, float* dual_variables, StepLimits limits, float* changes);

    const LinearObjective& objective_;
    Buffer<float> kernel_scratch_;
    Buffer<float> step_scratch_;
    Conditioning::Scratch row_scratch_;
    PassStatistics statistics_;
    std::vector<std::size_t> active_set_;  ///< The rows for the next sweep.
    double active_work_ = 0;
    std::vector<std::size_t> sweep_rows_;  ///< The rows of the current sweep.
    double sweep_work_ = 0;
    std::size_t sweep_position_ = 0;
    std::size_t sweep_count_ = 0;
};

}  // namespace stampede
