// Stochastic dual coordinate ascent, for min (1/n)·Σ ℓᵢ(w·xᵢ) + λ/2·‖w‖² + l1·‖w‖₁. Row i has a dual variable gᵢ, and
// w is the soft threshold of u = −Σ gᵢ·xᵢ/(λn). An update maximizes the dual objective in one variable:
//
//     Δ = argmax Δ·(w·xᵢ) − ℓᵢ*(gᵢ + Δ) − ‖xᵢ‖²/(2λn)·Δ²,    gᵢ ← gᵢ + Δ,    u ← u − Δ·xᵢ/(λn).
//
// There is no step size, and g certifies the duality gap. Shalev-Shwartz and Zhang, "Stochastic dual coordinate ascent
// methods for regularized loss minimization", 2013. `ProximalTerm` adds acceleration and `Replicas` parallelism.

#include "solvers/sdca/sdca.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "base/format.hpp"
#include "solvers/sdca/dual_worker.hpp"
#include "solvers/sdca/proximal_term.hpp"
#include "solvers/sdca/replicas.hpp"
#include "solvers/stored_derivatives.hpp"

namespace stampede {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// After this many epochs, each epoch adds two passes, up to `kMaxEpochWork` nonzeros (a few milliseconds).
constexpr double kSinglePassEpochCount = 12;
constexpr double kMaxEpochWork = 2e6;
/// The smallest gap that float dual variables can certify.
constexpr double kMinCertifiableGap = 1e-11;

/// Stagnation checks run at this epoch, and then whenever the epoch count has grown by half.
constexpr std::size_t kFirstStagnationCheck = 16;
constexpr int kMaxStagnantChecks = 2;
/// A gap ratio above this between two stagnation checks enables Catalyst's inner tolerance.
constexpr double kSlowGapRatio = 0.6;
/// Within this multiple of `tol`, the gap is checked periodically even if its estimate is too high.
constexpr double kPeriodicCheckGapFactor = 30;
/// If the certified gap exceeds the estimate by this factor, the dual point gets the more expensive repair.
constexpr double kMaxGapCalibration = 10;

/// Relative to the mean gap per row: rows below the first are skipped, and rows above the second are active.
constexpr double kNegligibleGapFraction = 0.01;
constexpr double kActiveGapFraction = 0.3;
/// Active rows get extra sweeps if they are at most this fraction of the work and a pass leaves this much of the gap.
constexpr double kMaxActiveWorkFraction = 0.5;
constexpr double kMinGapRatioForActiveSet = 0.35;
constexpr double kMaxActiveSweepCount = 1000;
constexpr std::size_t kActiveSetFullMergeCount = 4;

/// Acceleration starts if a pass, from this one on, achieves more than this fraction of the previous dual increase.
constexpr std::size_t kMinPassesBeforeAcceleration = 4;
constexpr double kSlowIncreaseRatio = 0.65;
/// A dual increase below this fraction of the dual objective is noise, and does not count as oscillation.
constexpr double kMinOscillationIncrease = 1e-4;
/// Float rounding makes u drift from g, which would bias the solution, so u is recomputed at these passes.
constexpr std::size_t kFirstDriftCorrection = 12;
constexpr std::size_t kDriftCorrectionInterval = 8;

class SdcaOptimizer final : public Optimizer {
public:
    SdcaOptimizer(LinearObjective& objective, const SdcaOptions& options, const StartPoint& start)
        : Optimizer(objective),
          linear_(objective),
          options_(options),
          warm_start_(options.warm_start != nullptr ? *options.warm_start : local_warm_start_),
          replicas_(objective, start.follows_divergence()),
          proximal_term_(objective, replicas_, start.weights, initialize_dual_variables(start)) {
        for (std::size_t worker = 0; worker < replicas_.get_worker_count(); ++worker) workers_.emplace_back(objective);
    }

    void run_epoch() override {
        const double max_pass_count =
            kMaxEpochWork / estimate_pass_work() / std::sqrt(static_cast<double>(objective_.get_layout().output_count));
        const double target_pass_count = 2 * (static_cast<double>(++epoch_count_) - kSinglePassEpochCount);
        run_pass();
        for (int pass = 2; pass <= std::min(max_pass_count, target_pass_count) && is_finite(); ++pass) run_pass();
    }

    std::span<const double> get_weights() override {
        const WeightLayout& layout = objective_.get_layout();
        double* weights = weights_.scratch(layout.size());
        for (std::size_t k = 0; k < layout.output_count; ++k) weights[k] = replicas_.get_average(k);
        for_all_weights(layout, objective_.get_pool(), [&](std::size_t j, std::size_t index) {
            weights[index] = proximal_term_.get_weight(j, index);
        });
        return weights_;
    }

    [[nodiscard]] bool should_check_convergence(double tol) const override {
        const bool is_periodic_check_due =
            min_gap_ < kPeriodicCheckGapFactor * tol && epoch_count_ > next_check_epoch_ + get_check_interval();
        return epoch_count_ >= next_stagnation_check_ || is_periodic_check_due ||
               (epoch_count_ >= next_check_epoch_ && estimate_gap() * gap_calibration_ <= tol);
    }

    ConvergenceMetrics compute_metrics(const MetricsRequest& request) override {
        const double* weights = get_weights().data();
        const bool checks_stagnation = epoch_count_ >= next_stagnation_check_;
        const auto [evaluation, lower_bound] = linear_.compute_certificate(
            weights, get_dual_source(), checks_stagnation && gap_calibration_ > kMaxGapCalibration);
        const double value = evaluation.loss + objective_.compute_penalty(weights);
        const double gap = (value - lower_bound) / value;
        warm_start_.objective = value;
        if (estimate_gap() > 0) gap_calibration_ = gap / estimate_gap();
        next_check_epoch_ = epoch_count_ + get_check_interval();
        min_gap_ = std::min(min_gap_, gap);
        if (checks_stagnation) check_stagnation();
        ConvergenceMetrics metrics =
            request.needs_gradient_norm ? Optimizer::compute_metrics(request) : ConvergenceMetrics{.objective = value};
        metrics.lower_bound = std::max(lower_bound, metrics.lower_bound.value_or(lower_bound));
        return metrics;
    }

    [[nodiscard]] bool is_finite() const override { return std::isfinite(last_pass_.dual_increase); }
    [[nodiscard]] bool is_stalled() const override {
        return stagnant_check_count_ >= kMaxStagnantChecks || min_gap_ < kMinCertifiableGap ||
               static_cast<double>(pass_count_) > options_.max_pass_count;
    }

    [[nodiscard]] std::string describe_settings() const override {
        return format_text("exact steps on ranges of {} rows{}", objective_.get_statistics().range_length,
                           proximal_term_.is_accelerated() ? ", accelerated" : "");
    }

    void serialize(StateArchive& archive) override {
        Optimizer::serialize(archive);
        archive(dual_objective_, dual_variables_, replicas_, proximal_term_, workers_, epoch_count_, pass_count_,
                last_pass_, previous_pass_, gap_calibration_, next_check_epoch_, next_stagnation_check_, min_gap_,
                stagnation_check_gap_, stagnant_check_count_, oscillation_count_);
    }

private:
    [[nodiscard]] double estimate_pass_work() const {
        return DualWorker::estimate_work(objective_.get_statistics().term_count,
                                         objective_.get_statistics().entry_count);
    }
    /// Limits checks to about one in 16 epochs of a long fit.
    [[nodiscard]] std::size_t get_check_interval() const { return 1 + epoch_count_ / 16; }
    [[nodiscard]] StoredDerivatives get_dual_source() const {
        return {linear_, dual_variables_.data(), objective_.get_layout().get_padded_output_count()};
    }

    void run_pass() {
        if (pass_count_ > 0) adapt_parameters();
        const ProblemStatistics& statistics = objective_.get_statistics();
        const EpochOrder order(statistics.get_local_term_count(), statistics.range_length, options_.order,
                               options_.seed, pass_count_++, statistics.pager);
        const std::size_t task_count = replicas_.get_round_count() * workers_.size();
        // With replacement, two workers could update one row concurrently.
        const bool is_serial = options_.order == Order::random;
        // Random access to single rows is too slow on disk.
        const double min_active_gap =
            pass_count_ > 2 && statistics.pager == nullptr ? kActiveGapFraction * last_pass_.gap : kInfinity;
        run_rounds(min_active_gap, 1, [&](DualWorker& worker, const DualContext& context, std::size_t task) {
            if (is_serial && task % workers_.size() != 0) return;
            const std::size_t end = task + (is_serial ? workers_.size() : 1);
            worker.process_rows(context, order, order.size() * task / task_count, order.size() * end / task_count);
        });
        previous_pass_ = std::exchange(last_pass_, collect_statistics());
        count_passes(1);

        const double work = estimate_pass_work();
        const double active_fraction = last_pass_.active_work / work;
        if (active_fraction > 0 && active_fraction < kMaxActiveWorkFraction && !is_serial &&
            get_gap_ratio() > kMinGapRatioForActiveSet) {
            const double task_work =
                work * std::min(1.0, kMaxActiveSweepCount * active_fraction) /
                static_cast<double>(replicas_.get_round_count() * replicas_.get_global_worker_count());
            run_rounds(min_active_gap * kActiveGapFraction, kActiveSetFullMergeCount,
                       [&](DualWorker& worker, const DualContext& context, std::size_t /*task*/) {
                           worker.iterate_active_set(context, task_work);
                       });
            count_passes(collect_statistics().active_work / work);
        }
        for (DualWorker& worker : workers_) worker.clear_active_set();
        counters_.iteration_count += statistics.term_count;
    }

    /// For a smooth loss, the derivatives at a warm start are near the optimal dual variables. Returns Xᵀg/n, or an
    /// empty buffer if g = 0.
    Buffer<double> initialize_dual_variables(const StartPoint& start) {
        if (!dual_variables_.empty() && !start.follows_divergence()) {
            dual_objective_ = warm_start_.objective;
            return compute_dual_gradient();
        }
        const std::size_t row_stride = objective_.get_layout().get_padded_output_count();
        dual_variables_ = Buffer<float>(objective_.get_statistics().get_local_term_count() * row_stride);
        if (start.mode == StartMode::cold) return {};
        dual_objective_ = objective_.evaluate(start.weights.data(), nullptr).loss;
        if (!objective_.get_statistics().traits.is_differentiable) return {};
        Buffer<double> dual_gradient(start.weights.size());
        linear_.sweep(start.weights.data(), dual_gradient.data(), {}, [&](const Chunk& chunk) {
            linear_.get_loss().evaluate(chunk.scored, chunk.losses, chunk.derivatives);
            for (std::size_t i = 0; i < chunk.rows.count * row_stride; ++i)
                chunk.derivatives[i] = dual_variables_[chunk.first * row_stride + i] =
                    static_cast<float>(chunk.derivatives[i]);
        });
        return dual_gradient;
    }

    /// Calls run_task(worker, context, task index) for each worker in each synchronization round.
    template <class RunTask>
    void run_rounds(double min_active_gap, std::size_t full_merge_count, RunTask run_task) {
        // Momentum amplifies the oscillation of exact steps on a nonsmooth loss.
        const float damping =
            proximal_term_.is_accelerated() && objective_.get_statistics().traits.requires_smoothing ? 2 : 1;
        const double negligible_gap = last_pass_.gap * kNegligibleGapFraction;
        for (std::size_t round = 0; round < replicas_.get_round_count(); ++round) {
            objective_.get_pool().for_each(workers_.size(), [&](std::size_t index) {
                const DualContext context{proximal_term_.get_metric(),
                                          replicas_.get_replica(index),
                                          dual_variables_.data(),
                                          damping,
                                          negligible_gap,
                                          min_active_gap};
                run_task(workers_[index], context, round * workers_.size() + index);
            });
            replicas_.merge_round(round, full_merge_count);
            proximal_term_.update_intercept_centers();
        }
    }

    /// The dual increase and the gap are means over the rows of all ranks.
    PassStatistics collect_statistics() {
        const auto term_count = static_cast<double>(objective_.get_statistics().term_count);
        PassStatistics total;
        for (DualWorker& worker : workers_) {
            const PassStatistics statistics = worker.consume_statistics();
            total.dual_increase += statistics.dual_increase / term_count;
            total.gap += statistics.gap / term_count;
            total.active_work += statistics.active_work;
        }
        objective_.get_communicator().allreduce_each(total.dual_increase, total.gap, total.active_work);
        dual_objective_ += total.dual_increase;
        return total;
    }

    [[nodiscard]] double get_gap_ratio() const {
        return previous_pass_.gap > 0 ? last_pass_.gap / previous_pass_.gap : 1;
    }

    /// The relative gap after the last pass. Each row's gap was measured before its update, so the total is corrected
    /// by the convergence rate and by an empirical factor.
    [[nodiscard]] double estimate_gap() const {
        const double smooth_factor = proximal_term_.is_accelerated() ? 2 : 0.5;
        const double factor = objective_.get_statistics().traits.requires_smoothing ? 0.4 : smooth_factor;
        return dual_objective_ > 0 ? factor * std::min(get_gap_ratio(), 1.0) * last_pass_.gap / dual_objective_ : 0;
    }

    /// A dual increase that grows from pass to pass indicates oscillation, and one that falls slowly a weak penalty.
    void adapt_parameters() {
        if (pass_count_ >= kFirstDriftCorrection &&
            (pass_count_ - kFirstDriftCorrection) % kDriftCorrectionInterval == 0)
            proximal_term_.set_sums(compute_dual_gradient());
        const double increase = last_pass_.dual_increase;
        const double previous_increase = pass_count_ > 1 ? previous_pass_.dual_increase : kInfinity;
        const bool has_grown = increase > std::max(previous_increase, kMinOscillationIncrease * dual_objective_);
        oscillation_count_ = has_grown ? oscillation_count_ + 1 : 0;
        if (oscillation_count_ % 4 == 2) proximal_term_.reduce_multiplier_step();
        const bool needs_damping =
            oscillation_count_ >= 2 || increase > (proximal_term_.is_accelerated() ? 2 : 1) * previous_increase;
        if (needs_damping && replicas_.increase_sigma_prime()) proximal_term_.update_metric();
        const bool is_slow =
            pass_count_ >= kMinPassesBeforeAcceleration && increase > kSlowIncreaseRatio * previous_increase;
        if (is_slow && proximal_term_.enable_acceleration()) return;
        proximal_term_.update_weight_centers(last_pass_.gap);
    }

    /// Xᵀg/n.
    Buffer<double> compute_dual_gradient() {
        const StoredDerivatives source = get_dual_source();
        Buffer<double> dual_gradient(objective_.get_layout().size());
        linear_.sweep(nullptr, dual_gradient.data(), {},
                      [&](const Chunk& chunk) { source.write_dual_variables(chunk); });
        return dual_gradient;
    }

    void check_stagnation() {
        stagnant_check_count_ =
            min_gap_ > options_.max_gap_ratio * stagnation_check_gap_ ? stagnant_check_count_ + 1 : 0;
        if (min_gap_ > kSlowGapRatio * stagnation_check_gap_) proximal_term_.enable_inner_tolerance();
        stagnation_check_gap_ = min_gap_;
        next_stagnation_check_ += next_stagnation_check_ / 2;
    }

    LinearObjective& linear_;
    SdcaOptions options_;
    double dual_objective_ = 0;  ///< Approximate: the sum of the dual increases.
    DualWarmStart local_warm_start_;
    DualWarmStart& warm_start_;
    Buffer<float>& dual_variables_ = warm_start_.dual_variables;
    Replicas replicas_;
    ProximalTerm proximal_term_;
    std::vector<DualWorker> workers_;
    Buffer<double> weights_;
    std::size_t epoch_count_ = 0;
    std::size_t pass_count_ = 0;

    PassStatistics last_pass_;
    PassStatistics previous_pass_;
    double gap_calibration_ = 1;  ///< The last certified gap divided by its estimate.
    std::size_t next_check_epoch_ = 0;
    std::size_t next_stagnation_check_ = kFirstStagnationCheck;
    double min_gap_ = kInfinity;
    double stagnation_check_gap_ = kInfinity;  ///< `min_gap_` at the last stagnation check.
    int stagnant_check_count_ = 0;
    int oscillation_count_ = 0;  ///< Consecutive passes with a growing dual increase.
};

}  // namespace

std::unique_ptr<Optimizer> make_sdca(Objective& objective, const SdcaOptions& options, const StartPoint& start) {
    return std::make_unique<SdcaOptimizer>(*objective.get_linear_access(), options, start);
}

}  // namespace stampede
