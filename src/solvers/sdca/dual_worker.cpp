#include "solvers/sdca/dual_worker.hpp"

#include <algorithm>
#include <cmath>

namespace stampede {
namespace {

/// On a loss with a saturating derivative, one dual step changes a score by at most about 1.
constexpr float kTruncatedScoreChange = 0.7F;
constexpr int kMaxRepeatedSteps = 32;
constexpr float kMinSubproblemCurvature = 1e-20F;
/// A row's gap after its update is estimated as its gap before minus this multiple of its dual increase.
constexpr float kGapReductionPerIncrease = 4;

bool is_step_truncated(const float* changes, std::size_t output_count, float subproblem_curvature) {
    return std::any_of(changes, changes + output_count,
                       [&](float change) { return std::abs(change) * subproblem_curvature > kTruncatedScoreChange; });
}

}  // namespace

// The scores of a row with a large norm can be wrong by hundreds. They are linear in the dual change, so further steps
// need no access to the weights.
float DualWorker::repeat_step(std::size_t row, const float* scores, float* dual_variables, StepLimits limits,
                              float* changes) {
    const std::size_t output_count = objective_.get_layout().output_count;
    const std::size_t padded_count = objective_.get_layout().get_intercept_block_size();
    float* updated_scores = step_scratch_.scratch(2 * padded_count);
    float* step_changes = updated_scores + padded_count;
    float dual_increase = 0;
    for (int step = 0; step < kMaxRepeatedSteps; ++step) {
        for (std::size_t k = 0; k < output_count; ++k)
            updated_scores[k] = scores[k] - limits.subproblem_curvature * changes[k];
        dual_increase +=
            objective_.get_loss()
                .compute_dual_step(objective_.get_target(row), updated_scores, dual_variables, limits, step_changes)
                .dual_increase;
        for (std::size_t k = 0; k < output_count; ++k) {
            dual_variables[k] += step_changes[k];
            changes[k] += step_changes[k];
        }
        if (!is_step_truncated(step_changes, output_count, limits.subproblem_curvature)) break;
    }
    return dual_increase;
}

template <class GetRange>
void DualWorker::process_ranges(const DualContext& context, GetRange get_range, std::size_t begin, std::size_t end) {
    const WeightLayout layout = objective_.get_layout();
    const std::size_t row_stride = layout.get_padded_output_count();
    const double inverse_term_count = 1 / static_cast<double>(objective_.get_statistics().term_count);
    const LossFunction& loss = objective_.get_loss();
    // With a soft threshold, the scores are not linear in the dual change.
    const bool repeats_steps =
        objective_.get_statistics().traits.has_saturating_derivative && !objective_.get_penalty().has_threshold();
    RowRange range;
    Rows rows;
    const auto update_row = [&](std::size_t i, const float* scores, float scaled_squared_norm, float* changes) {
        const std::size_t row = range.first + i;
        const float offset_score = scores[0] + static_cast<float>(objective_.get_score_offset(row));
        if (objective_.has_score_offsets()) scores = &offset_score;
        const double row_weight = objective_.get_row_weight(row);
        const auto normalized_weight = static_cast<float>(row_weight * inverse_term_count);
        float* dual_variables = context.dual_variables + row * row_stride;
        const auto negligible_gap = static_cast<float>(context.negligible_gap / row_weight);
        const float curvature =
            std::max(scaled_squared_norm * (normalized_weight * context.damping), kMinSubproblemCurvature);
        auto [dual_increase, gap] = loss.compute_dual_step(objective_.get_target(row), scores, dual_variables,
                                                           {curvature, negligible_gap}, changes);
        statistics_.gap += row_weight * gap;
        if (dual_increase == 0 || gap < negligible_gap) return false;
        for (std::size_t k = 0; k < layout.output_count; ++k) dual_variables[k] += changes[k];
        if (repeats_steps && is_step_truncated(changes, layout.output_count, curvature))
            dual_increase += repeat_step(row, scores, dual_variables, {curvature, negligible_gap}, changes);
        for (std::size_t k = 0; k < layout.output_count; ++k) changes[k] *= normalized_weight;
        statistics_.dual_increase += row_weight * dual_increase;
        if (row_weight * (gap - kGapReductionPerIncrease * dual_increase) > context.min_active_gap) {
            active_set_.push_back(row);
            const double work = estimate_work(1, rows.slice(i, 1).get_entry_count());
            statistics_.active_work += work;
            active_work_ += work;
        }
        return true;
    };
    RowRange next = get_range(begin);
    RowRange after_next = get_range(begin + 1);
    for (std::size_t position = begin; position < end; ++position) {
        const RowRange current = std::exchange(next, std::exchange(after_next, get_range(position + 2)));
        objective_.prefetch_row_starts(after_next);
        prefetch(context.dual_variables + next.first * row_stride, next.count * row_stride);
        const Rows current_rows = objective_.read_rows(current, next, row_scratch_);
        // Rows of weight 0, such as a fold's held-out rows, are skipped.
        for (std::size_t first = 0, last = 0; first < current.count; first = ++last) {
            while (last < current.count && objective_.get_row_weight(current.first + last) != 0) ++last;
            range = {current.first + first, last - first};
            rows = current_rows.slice(first, range.count);
            if (range.count > 0)
                apply_dual_steps(rows, layout, context.metric, update_row, context.sums, kernel_scratch_);
        }
    }
}

void DualWorker::process_rows(const DualContext& context, const EpochOrder& order, std::size_t begin, std::size_t end) {
    process_ranges(context, [&](std::size_t position) { return order[position]; }, begin, end);
}

void DualWorker::iterate_active_set(const DualContext& context, double work) {
    while (work > 0) {
        if (sweep_position_ == sweep_rows_.size()) {
            if (active_set_.empty()) return;
            sweep_rows_.swap(active_set_);
            active_set_.clear();
            sweep_work_ = std::exchange(active_work_, 0);
            sweep_position_ = 0;
            ++sweep_count_;
        }
        const EpochOrder order(sweep_rows_.size(), 1, Order::shuffle, 0, sweep_count_);
        const double row_work = sweep_work_ / static_cast<double>(sweep_rows_.size());
        const std::size_t count =
            std::min(sweep_rows_.size() - sweep_position_, static_cast<std::size_t>(work / row_work) + 1);
        const auto get_range = [&](std::size_t position) { return RowRange{sweep_rows_[order[position].first], 1}; };
        process_ranges(context, get_range, sweep_position_, sweep_position_ + count);
        sweep_position_ += count;
        work -= static_cast<double>(count) * row_work;
    }
}

void DualWorker::clear_active_set() {
    active_set_.clear();
    sweep_position_ = sweep_rows_.size();
    active_work_ = 0;
}

}  // namespace stampede
