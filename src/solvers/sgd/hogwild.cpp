// Asynchronous SGD, for min (1/n)·Σ fᵢ(w) + h(w). Each worker draws a term i and, without locks, applies
//
//     w ← prox_ηh(w − η·∇fᵢ(w)),
//
// or another update rule, to the features of that term. Niu, Recht, Ré and Wright, "Hogwild!: a lock-free approach to
// parallelizing stochastic gradient descent", 2011. Frequent features are replicated per worker: see `MergeSchedule`.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "objective/linear_objective.hpp"
#include "solvers/sgd/merge_schedule.hpp"
#include "solvers/sgd/scaled_stepper.hpp"
#include "solvers/sgd/stochastic_optimizer.hpp"
#include "solvers/sgd/term_stepper.hpp"
#include "solvers/stored_derivatives.hpp"

namespace stampede {
namespace {

/// A derived schedule is evaluated once per this many row ranges.
constexpr std::size_t kRangesPerRuleUpdate = 8;

class HogwildOptimizer : public StochasticOptimizer {
public:
    HogwildOptimizer(Objective& objective, const SgdConfig& config, std::span<const double> start)
        : StochasticOptimizer(objective, config, start),
          schedule_(objective, config, get_snapshots_per_epoch()),
          state_(objective, config_, start, schedule_.worker_count, schedule_.replicated_feature_count),
          uses_weight_scale_(supports_scaled_stepper(objective, config)),
          workers_(schedule_.worker_count) {
        if (!uses_weight_scale_) state_.compute_penalty_factors(objective);
        for (std::size_t index = 0; index < workers_.size(); ++index) {
            workers_[index].stepper =
                uses_weight_scale_
                    ? make_scaled_stepper(*objective.get_linear_access(), config_, state_.weights.get_view(index))
                    : std::make_unique<TermStepper>(objective, config_, state_, index);
            workers_[index].merged_log_decays.resize(schedule_.tiers.size());
        }
    }

    void run_epoch() override {
        const EpochOrder order = config_.make_epoch_order(objective_.get_statistics(), epoch_count_);
        const std::size_t segment_count = get_snapshots_per_epoch();
        for (std::size_t segment = 0; segment < segment_count; ++segment) {
            if (std::has_single_bit(++total_segment_count_)) schedule_.estimate_curvatures(get_weights().data());
            run_segment(order, order.size() * segment / segment_count, order.size() * (segment + 1) / segment_count);
            record_snapshot(state_.weights.data());
        }
        ++epoch_count_;
        counters_.iteration_count += objective_.get_statistics().term_count;
        counters_.step_size = config_.get_rule(counters_.iteration_count - 1).step_size;
        count_passes(1);
        had_nonzero_gradient_ = false;
        for (const Worker& worker : workers_) had_nonzero_gradient_ |= worker.stepper->consume_nonzero_gradient_flag();
    }

    void serialize(StateArchive& archive) override {
        StochasticOptimizer::serialize(archive);
        archive(total_segment_count_, state_.weights, state_.rule_states, state_.stored_derivatives);
        if (state_.mean_gradient) archive(*state_.mean_gradient);
        if (state_.snapshot) archive(*state_.snapshot);
        if (archive.is_restoring()) schedule_.estimate_curvatures(get_weights().data());
    }

protected:
    MergeSchedule schedule_;
    HogwildState state_;

private:
    struct alignas(128) Worker {
        std::unique_ptr<Stepper> stepper;
        std::size_t round_count = 0;
        double log_decay = 0;                   ///< −log of the factor that its rows have applied to the weight scale.
        std::vector<double> merged_log_decays;  ///< `log_decay` at the last merge of each tier.
    };

    [[nodiscard]] RuleSettings get_rule(std::size_t position) const {
        return config_.get_rule(counters_.iteration_count + position * config_.range_length);
    }

    /// Merges the tiers that are due after `round_count` rounds. A count of 0 merges all tiers, using all threads.
    void merge_tiers(std::size_t worker_index, std::size_t round_count, double step_size) {
        Worker& worker = workers_[worker_index];
        std::size_t begin = 0;
        for (std::size_t t = 0; t < schedule_.tiers.size() && round_count % schedule_.tiers[t].merge_interval == 0;
             ++t) {
            const std::size_t end = schedule_.tiers[t].end;
            const double weight = schedule_.compute_aggregation_weight(
                schedule_.tiers[t], step_size / config_.rule.step_size * config_.equivalent_step_size);
            // The L2 decay must get the same aggregation weight as the loss gradient, or the fixed point would change.
            const double decay_correction =
                (1 - weight) * (worker.log_decay - std::exchange(worker.merged_log_decays[t], worker.log_decay));
            const std::size_t first_weight = std::max(begin, objective_.get_layout().get_intercept_block_size());
            state_.weights.merge_replica(worker_index, begin, first_weight, static_cast<float>(weight), 0);
            const auto merge_range = [&](std::size_t first, std::size_t last) {
                state_.weights.merge_replica(worker_index, first_weight + first, first_weight + last,
                                             static_cast<float>(weight), static_cast<float>(decay_correction));
            };
            round_count == 0 ? objective_.get_pool().for_each_range(end - first_weight, merge_range)
                             : merge_range(0, end - first_weight);
            if (state_.mean_gradient) state_.mean_gradient->merge_replica(worker_index, begin, end, 1, 0);
            begin = end;
        }
    }

    /// The weight scale before each round. It depends only on the position, so workers need no synchronization.
    [[nodiscard]] std::vector<double> compute_weight_scales(std::size_t begin, std::size_t end,
                                                            std::size_t ranges_per_round) const {
        std::vector<double> scales{1};
        for (std::size_t first = begin; uses_weight_scale_ && first < end; first += ranges_per_round) {
            const std::size_t range_count = std::min(ranges_per_round, end - first);
            const RuleSettings rule = get_rule(first + range_count / 2);
            const auto row_count = static_cast<double>(range_count * config_.range_length);
            scales.push_back(scales.back() * std::pow(1 + rule.step_size * rule.l2, -row_count));
        }
        return scales;
    }

    void run_round(std::size_t worker_index, const EpochOrder& order, std::size_t begin, std::size_t end,
                   double initial_scale) {
        Worker& worker = workers_[worker_index];
        RuleSettings rule;
        double scale = initial_scale;
        RowRange next = order[begin];
        RowRange after_next = order[begin + 1];
        for (std::size_t position = begin; position < end; ++position) {
            const RowRange range = std::exchange(next, std::exchange(after_next, order[position + 2]));
            objective_.prefetch_row_starts(after_next);
            if ((position - begin) % kRangesPerRuleUpdate == 0 || !config_.is_step_derived) rule = get_rule(position);
            scale = worker.stepper->process_range(range, next, rule, scale);
        }
        worker.log_decay += std::log(initial_scale / scale);
        merge_tiers(worker_index, ++worker.round_count, rule.step_size);
    }

    /// With more workers than threads, each thread runs its workers round-robin.
    void run_segment(const EpochOrder& order, std::size_t begin, std::size_t end) {
        const ThreadPool& pool = objective_.get_pool();
        const std::size_t thread_count = std::min(workers_.size(), pool.get_thread_count());
        const std::size_t ranges_per_round = schedule_.rows_per_round / config_.range_length;
        const std::vector<double> scales = compute_weight_scales(begin, end, ranges_per_round);
        std::atomic<std::size_t> next_position = begin;
        pool.for_each(thread_count, [&](std::size_t thread) {
            for (std::size_t index = thread; index < workers_.size(); index += thread_count) {
                state_.weights.refresh_replica(index);
                if (state_.mean_gradient) state_.mean_gradient->refresh_replica(index);
            }
            for (std::size_t index = thread;;
                 index = index + thread_count < workers_.size() ? index + thread_count : thread) {
                const std::size_t first = next_position.fetch_add(ranges_per_round, std::memory_order_relaxed);
                if (first >= end) break;
                run_round(index, order, first, std::min(first + ranges_per_round, end),
                          uses_weight_scale_ ? scales[(first - begin) / ranges_per_round] : 1);
            }
        });
        // The final merges run one worker at a time, because simultaneous ones would lose updates.
        for (std::size_t index = 0; index < workers_.size(); ++index) merge_tiers(index, 0, get_rule(end).step_size);
        if (!uses_weight_scale_) return;
        float* weights = state_.weights.data() + objective_.get_layout().get_intercept_block_size();
        pool.for_each_range(objective_.get_layout().feature_count, [&](std::size_t first, std::size_t last) {
            for (std::size_t j = first; j < last; ++j) weights[j] *= static_cast<float>(scales.back());
        });
    }

    bool uses_weight_scale_;
    std::size_t total_segment_count_ = 0;
    std::vector<Worker> workers_;
};

/// Replaces ∇fᵢ(w) with v = θ·(∇fᵢ(w) − gᵢ) + (1/n)·Σ gⱼ, whose variance vanishes at the optimum.
///
/// SAG:  θ = 1/n, and gᵢ is the term's last gradient. Le Roux, Schmidt and Bach, 2012.
/// SAGA: θ = 1, with the same gᵢ. Defazio, Bach and Lacoste-Julien, 2014.
/// SVRG: θ = 1, and gᵢ is the gradient at the start of the epoch. Johnson and Zhang, 2013.
///
/// A lost update to Σ gⱼ would bias all later steps, so the sum is recomputed after every epoch.
class VarianceReducedOptimizer final : public HogwildOptimizer {
public:
    using HogwildOptimizer::HogwildOptimizer;

    void run_epoch() override {
        if (epoch_count_ == 0 && state_.snapshot) refresh_mean_gradient();
        HogwildOptimizer::run_epoch();
        if (is_finite()) refresh_mean_gradient();
        // A derived step size is an estimate. If it is too large, the iterates oscillate without diverging.
        const std::size_t unimproved_epochs = epoch_count_ - last_improved_epoch_;
        if (config_.is_step_derived && unimproved_epochs > 0 && unimproved_epochs <= kMaxEpochsWithoutImprovement &&
            unimproved_epochs % kEpochsPerStepReduction == 0)
            config_.scale_step(0.5);
    }

    [[nodiscard]] bool should_check_convergence(double tol) const override {
        return !objective_.has_dual_bound() || estimated_gap_ <= tol;
    }

    ConvergenceMetrics compute_metrics(const MetricsRequest& request) override {
        if (!state_.snapshot && (request.needs_gradient_norm || !objective_.has_dual_bound()))
            return Optimizer::compute_metrics(request);
        return compute_metrics_from_gradient(get_weights().data(), mean_gradient_.data(), evaluation_,
                                             dual_source_.get(), request);
    }

    [[nodiscard]] bool is_stalled() const override {
        return epoch_count_ > last_improved_epoch_ + kMaxEpochsWithoutImprovement ||
               (config_.is_step_derived && epoch_count_ >= kMaxEpochsWithDerivedStep);
    }

    void serialize(StateArchive& archive) override {
        HogwildOptimizer::serialize(archive);
        archive(min_objective_, min_gap_);
        if (archive.is_restoring() && is_finite()) refresh_mean_gradient();
        archive(counters_, last_improved_epoch_);
    }

private:
    static constexpr std::size_t kMaxEpochsWithoutImprovement = 10;
    static constexpr std::size_t kEpochsPerStepReduction = 4;
    static constexpr std::size_t kMaxEpochsWithDerivedStep = 500;
    /// An epoch is an improvement if it lowers the objective or the gap by these relative amounts.
    static constexpr double kMinObjectiveDecrease = 1e-9;
    static constexpr double kMinGapDecrease = 0.1;

    void refresh_mean_gradient() {
        const std::size_t size = objective_.get_layout().size();
        const double* weights = get_weights().data();
        double* mean = mean_gradient_.scratch(size);
        if (state_.snapshot) {
            std::copy_n(weights, size, state_.snapshot->data());
            count_passes(1);
        } else {
            dual_source_ =
                std::make_unique<StoredDerivatives>(*objective_.get_linear_access(), state_.stored_derivatives.data(),
                                                    objective_.get_layout().output_count);
        }
        evaluation_ = evaluate(weights, mean, dual_source_.get());
        std::copy_n(mean, size, state_.mean_gradient->data());
        const double value = evaluation_.loss + objective_.compute_penalty(weights);
        estimated_gap_ = objective_.has_dual_bound() ? estimate_duality_gap(weights, mean, evaluation_) : 1;
        if (value < min_objective_ - kMinObjectiveDecrease * std::abs(value) ||
            estimated_gap_ < (1 - kMinGapDecrease) * min_gap_)
            last_improved_epoch_ = epoch_count_;
        min_objective_ = std::min(min_objective_, value);
        min_gap_ = std::min(min_gap_, estimated_gap_);
    }

    std::unique_ptr<StoredDerivatives> dual_source_;  ///< Null for SVRG.
    Buffer<double> mean_gradient_;
    Evaluation evaluation_;
    double estimated_gap_ = 1;
    double min_objective_ = std::numeric_limits<double>::infinity();
    double min_gap_ = 1;
    std::size_t last_improved_epoch_ = 0;
};

}  // namespace

std::unique_ptr<Optimizer> make_hogwild(Objective& objective, const SgdConfig& config, std::span<const double> start) {
    if (is_variance_reduced(config.estimator))
        return std::make_unique<VarianceReducedOptimizer>(objective, config, start);
    return std::make_unique<HogwildOptimizer>(objective, config, start);
}

}  // namespace stampede
