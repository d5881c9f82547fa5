// Synchronous mini-batch SGD, for min (1/n)·Σ fᵢ(w) + h(w). For each batch B it applies
//
//     w ← prox_ηh(w − η/|B|·Σ_{i∈B} ∇fᵢ(w)),
//
// or another update rule. Dekel, Gilad-Bachrach, Shamir and Xiao, "Optimal distributed online prediction using
// mini-batches", 2012.
//
// A batch is divided into shards, whose number is independent of the thread count. Each thread then sums the shards in
// order for a subset of the features, so the weights are bitwise equal for any thread count. Frequent features are
// reduced as dense vectors and get the exact penalty. Rare features are reduced as lists and penalized lazily, so that
// the cost of an update is proportional to its nonzeros. Across ranks, all features are reduced as one dense vector.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "solvers/feature_frequency.hpp"
#include "solvers/penalty_factors.hpp"
#include "solvers/sgd/stochastic_optimizer.hpp"

namespace stampede {
namespace {

/// The work, in nonzeros times outputs, that amortizes one shard's task and reduction.
constexpr double kMinDenseShardWork = 524'288;
constexpr double kMinSparseShardWork = 16'384;
constexpr std::size_t kMinRowsPerShard = 32;
constexpr std::size_t kMaxShardCount = 64;
/// A feature with at least this expected number of nonzeros per shard is cheaper to reduce densely.
constexpr double kMinFrequentNonzerosPerShard = 0.05;

template <class Real>
class MiniBatchOptimizer final : public StochasticOptimizer {
public:
    MiniBatchOptimizer(Objective& objective, const SgdConfig& config, std::span<const double> start)
        : StochasticOptimizer(objective, config, start),
          layout_(objective.get_layout()),
          feature_stride_(layout_.get_padded_output_count()),
          weights_(Buffer<Real>::copy_from(start)) {
        // A batch consists of whole row ranges, even if it has one term.
        config_.range_length = std::min(config.range_length, config.batch_size);
        const ProblemStatistics& statistics = objective.get_statistics();
        const auto batch_size = static_cast<double>(config.batch_size);
        const double work = batch_size * estimate_row_work(statistics, kMiniBatchRowOverhead) *
                            static_cast<double>(layout_.output_count);
        const auto shard_count =
            static_cast<std::size_t>(work / (layout_.is_dense ? kMinDenseShardWork : kMinSparseShardWork));
        const auto max_shard_count = std::clamp<std::size_t>(config.batch_size / kMinRowsPerShard, 1, kMaxShardCount);
        shards_.resize(std::bit_floor(std::clamp<std::size_t>(shard_count, 1, max_shard_count)));
        if (config.recurrence.uses_lazy_penalty && !objective.get_penalty().is_nonseparable() &&
            config.batch_size < statistics.term_count && statistics.communicator.is_single_rank()) {
            const double min_nonzero_count = kMinFrequentNonzerosPerShard * static_cast<double>(statistics.term_count) /
                                             batch_size * static_cast<double>(shards_.size());
            frequent_count_ = std::min(round_up(count_frequent_features(statistics, min_nonzero_count), kPadding),
                                       layout_.feature_count);
        }
        dense_size_ = round_up(layout_.get_prefix_size(frequent_count_), kPadding);
        workspaces_.resize(std::min(shards_.size(), objective.get_pool().get_thread_count()));
        for (Shard& shard : shards_) shard.dense_gradient = Buffer<Real>(dense_size_);
        for (Workspace& workspace : workspaces_) {
            workspace.evaluator = objective.make_term_evaluator();
            if (has_rare_features()) workspace.gradient = Buffer<Real>(layout_.size());
        }
        for (std::size_t k = 0; k < get_rule_traits(config.rule.update).state_count; ++k)
            rule_states_.emplace_back(layout_.size());
        compute_feature_factors();
    }

    void run_epoch() override {
        const Communicator& communicator = objective_.get_communicator();
        const EpochOrder order = config_.make_epoch_order(objective_.get_statistics(), epoch_count_++);
        const std::size_t ranges_per_batch = config_.batch_size / config_.range_length;
        const std::size_t global_range_count = communicator.sum(order.size());
        const std::size_t batch_count = (global_range_count + ranges_per_batch - 1) / ranges_per_batch;
        // Each rank contributes to a batch in proportion to its terms.
        const auto get_batch_begin = [&](std::size_t batch) {
            return std::min(batch * ranges_per_batch, global_range_count) * order.size() / global_range_count;
        };
        const bool records_every_update =
            config_.is_averaged ? config_.recurrence.averages_every_update : static_cast<bool>(after_update);
        const std::size_t snapshot_interval =
            records_every_update ? 1 : (batch_count + get_snapshots_per_epoch() - 1) / get_snapshots_per_epoch();
        for (std::size_t batch = 0; batch < batch_count; ++batch) {
            process_batch(order, get_batch_begin(batch), get_batch_begin(batch + 1));
            if ((batch_count - 1 - batch) % snapshot_interval == 0) record_snapshot(weights_.data());
            if (after_update && batch + 1 < batch_count && !after_update()) break;
        }
        had_nonzero_gradient_ = false;
        for (const Workspace& workspace : workspaces_)
            had_nonzero_gradient_ |= std::exchange(workspace.evaluator->has_nonzero_gradient, false);
        had_nonzero_gradient_ = communicator.any(had_nonzero_gradient_);
    }

    void serialize(StateArchive& archive) override {
        StochasticOptimizer::serialize(archive);
        archive(weights_, rule_states_);
    }

private:
    struct alignas(128) Shard {
        std::size_t term_count = 0;
        Buffer<Real> dense_gradient;
        std::size_t rare_count = 0;
        Buffer<std::uint32_t> rare_features;  ///< One element for each nonzero of a rare feature.
        Buffer<Real> rare_gradients;          ///< The feature's gradient at its first occurrence, and zeros at others.
    };

    /// One per thread.
    struct alignas(128) Workspace {
        std::unique_ptr<TermEvaluator> evaluator;
        Buffer<Real> gradient;  ///< Full size. Its rare features are zero between uses.
        Buffer<std::uint32_t> indices;
        Buffer<Real> compact;
    };

    /// The inputs of a rare feature's update, in one cache line.
    struct RareFeature {
        float step_scale;
        float l2;
        float l1;
        std::uint32_t batch_nonzero_count;
    };

    [[nodiscard]] bool has_rare_features() const { return frequent_count_ < layout_.feature_count; }

    /// With per-feature steps, a feature's gradient is multiplied by its inverse frequency, so that rare features
    /// converge as fast as frequent ones. The penalty is scaled equally, which preserves the optimum.
    void compute_feature_factors() {
        const ProblemStatistics& statistics = objective_.get_statistics();
        const Penalty& penalty = objective_.get_penalty();
        const double row_norm = std::sqrt(estimate_row_work(statistics, 1));
        const auto compute_step_scale = [&](std::size_t j) {
            if (!config_.has_per_feature_steps) return 1.0;
            return std::min(static_cast<double>(config_.batch_size),
                            compute_inverse_frequency(statistics, j) * row_norm);
        };
        step_scales_ = tabulate_weights<Real>(layout_, frequent_count_, compute_step_scale, 1);
        penalty_factors_ = {penalty, compute_step_scale,
                            [&](auto factor) { return tabulate_weights<Real>(layout_, frequent_count_, factor); }};
        rare_ = Buffer<RareFeature>(has_rare_features() ? layout_.feature_count : 0);
        objective_.get_pool().for_each_range(rare_.size(), [&](std::size_t begin, std::size_t end) {
            for (std::size_t j = begin; j < end; ++j) {
                const double l1 =
                    compute_step_scale(j) * compute_inverse_frequency(statistics, j) * penalty.get_feature_scale(j);
                rare_[j] = {static_cast<float>(compute_step_scale(j)),
                            clamp_factor<float>(l1 * penalty.get_feature_scale(j)), clamp_factor<float>(l1), 0};
            }
        });
    }

    void process_batch(const EpochOrder& order, std::size_t begin, std::size_t end) {
        const ThreadPool& pool = objective_.get_pool();
        pool.for_each(workspaces_.size(), [&](std::size_t thread) {
            for (std::size_t index = thread; index < shards_.size(); index += workspaces_.size()) {
                compute_shard_gradient(shards_[index], workspaces_[thread], order,
                                       begin + (end - begin) * index / shards_.size(),
                                       begin + (end - begin) * (index + 1) / shards_.size());
            }
        });
        std::size_t term_count = 0;
        for (const Shard& shard : shards_) term_count += shard.term_count;
        const Communicator& communicator = objective_.get_communicator();
        if (!communicator.is_single_rank()) {
            pool.for_each(workspaces_.size(), [&](std::size_t thread) { reduce_frequent_features(thread); });
            communicator.allreduce_sum(shards_[0].dense_gradient);
            communicator.allreduce_each(term_count);
        }
        const std::size_t divisor =
            config_.recurrence.rescales_last_batch ? std::max<std::size_t>(term_count, 1) : config_.batch_size;
        const Real term_weight = 1 / static_cast<Real>(divisor);
        const RuleSettings rule = config_.get_rule(counters_.iteration_count++);
        pool.for_each(workspaces_.size(), [&](std::size_t thread) {
            if (communicator.is_single_rank()) reduce_frequent_features(thread);
            update_frequent_features(thread, rule, term_weight, static_cast<double>(term_count) * term_weight);
            if (has_rare_features()) update_rare_features(thread, rule, term_weight);
        });
        if (objective_.get_penalty().is_nonseparable())
            objective_.get_penalty().apply_nonseparable_prox(layout_, weights_.data(), rule.step_size);
        counters_.step_size = rule.step_size;
        count_passes(static_cast<double>(term_count) / static_cast<double>(objective_.get_statistics().term_count));
    }

    void compute_shard_gradient(Shard& shard, Workspace& workspace, const EpochOrder& order, std::size_t begin,
                                std::size_t end) {
        Real* gradient = has_rare_features() ? workspace.gradient.data() : shard.dense_gradient.data();
        std::fill_n(gradient, dense_size_, Real{0});
        shard.term_count = shard.rare_count = 0;
        RowRange next = order[begin];
        for (std::size_t position = begin; position < end; ++position) {
            const RowRange range = std::exchange(next, order[position + 1]);
            workspace.evaluator->open_range(range, next);
            workspace.evaluator->add_gradients(weights_.data(), gradient);
            shard.term_count += range.count;
            if (has_rare_features()) append_rare_features(shard, workspace.evaluator->get_all_supports());
        }
        if (!has_rare_features()) return;
        std::copy_n(gradient, dense_size_, shard.dense_gradient.data());
        Real* rare_gradients = shard.rare_gradients.scratch(shard.rare_count * feature_stride_);
        Real* weight_gradient = gradient + layout_.get_intercept_block_size();
        for (std::size_t t = 0; t < shard.rare_count; ++t) {
            for_each_output([&](std::size_t k) {
                rare_gradients[t * feature_stride_ + k] =
                    std::exchange(weight_gradient[shard.rare_features[t] * feature_stride_ + k], 0);
            });
        }
    }

    void append_rare_features(Shard& shard, std::span<const std::uint32_t> features) const {
        if (shard.rare_count + features.size() > shard.rare_features.size()) {
            Buffer<std::uint32_t> larger(2 * (shard.rare_count + features.size()));
            std::copy_n(shard.rare_features.data(), shard.rare_count, larger.data());
            shard.rare_features = std::move(larger);
        }
        std::uint32_t* output = shard.rare_features.data() + shard.rare_count;
        const std::size_t first_rare = frequent_count_;
        for (const std::uint32_t j : features) {
            *output = j;
            output += j >= first_rare ? 1 : 0;
        }
        shard.rare_count = static_cast<std::size_t>(output - shard.rare_features.data());
    }

    /// Includes the padding outputs.
    template <class Visit>
    void for_each_output(Visit visit) const {
        if (feature_stride_ == 1) return visit(0);
        for (std::size_t k = 0; k < feature_stride_; ++k) visit(k);
    }

    /// The first element of a thread's partition of the dense gradient.
    [[nodiscard]] std::size_t get_partition_begin(std::size_t thread) const {
        return dense_size_ / kPadding * thread / workspaces_.size() * kPadding;
    }

    /// Sums the shards into the first one.
    void reduce_frequent_features(std::size_t thread) {
        const std::size_t begin = get_partition_begin(thread);
        const std::size_t end = get_partition_begin(thread + 1);
        Real* gradient = shards_[0].dense_gradient.data();
        for (const Shard& shard : std::span(shards_).subspan(1)) {
            for (std::size_t i = begin; i < end; ++i) gradient[i] += shard.dense_gradient[i];
        }
    }

    /// `batch_fraction` is below 1 for a partial batch, whose penalty is reduced like its gradient.
    void update_frequent_features(std::size_t thread, RuleSettings rule, Real term_weight, double batch_fraction) {
        const std::size_t begin = get_partition_begin(thread);
        const std::size_t end = get_partition_begin(thread + 1);
        Real* gradient = shards_[0].dense_gradient.data();
        for (std::size_t i = begin; i < end; ++i) gradient[i] *= term_weight * step_scales_[i];
        rule.l1 *= batch_fraction;
        rule.l2 *= batch_fraction;
        if (config_.recurrence.adds_l2_to_gradient) {
            for (std::size_t i = begin; i < end; ++i)
                gradient[i] += static_cast<Real>(rule.l2) * penalty_factors_.l2[i] * weights_[i];
            rule.l2 = 0;
        }
        rule.unconstrained_count -= std::min(rule.unconstrained_count, begin);
        RuleArrays<Real> arrays{&weights_[begin], gradient + begin, &penalty_factors_.l2[begin],
                                &penalty_factors_.get_l1()[begin]};
        for (std::size_t k = 0; k < rule_states_.size(); ++k) arrays.states[k] = &rule_states_[k][begin];
        apply_rule(rule, arrays, end - begin);
    }

    /// Sums the shards' lists for the rare features that are assigned to `thread`. Returns the distinct features.
    std::span<const std::uint32_t> reduce_rare_features(std::size_t thread) {
        Workspace& workspace = workspaces_[thread];
        std::size_t total_count = 0;
        for (const Shard& shard : shards_) total_count += shard.rare_count;
        std::uint32_t* features = workspace.indices.scratch(2 * total_count);
        std::uint32_t* positions = features + total_count + 1;
        Real* weight_gradient = workspace.gradient.data() + layout_.get_intercept_block_size();
        std::size_t distinct_count = 0;
        for (const Shard& shard : shards_) {
            // Fibonacci hashing assigns blocks of 256 features to threads, which avoids false sharing.
            std::size_t assigned_count = 0;
            for (std::size_t t = 0; t < shard.rare_count; ++t) {
                positions[assigned_count] = static_cast<std::uint32_t>(t);
                const std::uint32_t hash = (shard.rare_features[t] >> 8U) * 0x9E3779B9U;
                assigned_count += (hash * workspaces_.size()) >> 32U == thread ? 1 : 0;
            }
            for (const std::size_t t : std::span(positions, assigned_count)) {
                const std::uint32_t j = shard.rare_features[t];
                features[distinct_count] = j;
                distinct_count += rare_[j].batch_nonzero_count++ == 0 ? 1 : 0;
                for_each_output([&](std::size_t k) {
                    weight_gradient[j * feature_stride_ + k] += shard.rare_gradients[t * feature_stride_ + k];
                });
            }
        }
        return {features, distinct_count};
    }

    void update_rare_features(std::size_t thread, RuleSettings rule, Real term_weight) {
        const std::span<const std::uint32_t> features = reduce_rare_features(thread);
        const std::size_t size = round_up(features.size() * feature_stride_, kPadding);
        Real* weights = workspaces_[thread].compact.scratch((4 + rule_states_.size()) * size);
        Real* gradient = weights + size;
        Real* l2 = gradient + size;
        Real* l1 = l2 + size;
        RuleArrays<Real> arrays{weights, gradient, l2, l1};
        // Calls visit(index in the compact arrays, index in the full arrays, feature).
        const auto for_each_element = [&, first_weight = layout_.get_intercept_block_size()](auto visit) {
            for (std::size_t t = 0; t < features.size(); ++t) {
                for_each_output([&](std::size_t k) {
                    visit(t * feature_stride_ + k, first_weight + features[t] * feature_stride_ + k, features[t]);
                });
            }
        };
        Real* full_gradient = workspaces_[thread].gradient.data();
        for_each_element([&](std::size_t i, std::size_t index, std::size_t j) {
            weights[i] = weights_[index];
            gradient[i] = std::exchange(full_gradient[index], 0) * term_weight * rare_[j].step_scale;
            l2[i] = static_cast<Real>(rare_[j].batch_nonzero_count) * term_weight * rare_[j].l2;
            l1[i] = static_cast<Real>(rare_[j].batch_nonzero_count) * term_weight * rare_[j].l1;
        });
        for (std::size_t k = 0; k < rule_states_.size(); ++k) {
            arrays.states[k] = l1 + (k + 1) * size;
            for_each_element(
                [&](std::size_t i, std::size_t index, std::size_t) { arrays.states[k][i] = rule_states_[k][index]; });
        }
        rule.unconstrained_count = 0;
        apply_rule(rule, arrays, size);
        for_each_element([&](std::size_t i, std::size_t index, std::size_t j) {
            weights_[index] = weights[i];
            rare_[j].batch_nonzero_count = 0;
        });
        for (std::size_t k = 0; k < rule_states_.size(); ++k)
            for_each_element(
                [&](std::size_t i, std::size_t index, std::size_t) { rule_states_[k][index] = arrays.states[k][i]; });
    }

    WeightLayout layout_;
    std::size_t feature_stride_;
    std::size_t frequent_count_ = layout_.feature_count;
    std::size_t dense_size_ = 0;  ///< Number of elements of the intercepts and the frequent features.
    Buffer<Real> weights_;
    std::vector<Buffer<Real>> rule_states_;
    Buffer<Real> step_scales_;
    PenaltyFactors<Real> penalty_factors_;
    Buffer<RareFeature> rare_;
    std::vector<Shard> shards_;
    std::vector<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<Optimizer> make_mini_batch(Objective& objective, const SgdConfig& config,
                                           std::span<const double> start) {
    if (config.recurrence.uses_double) return std::make_unique<MiniBatchOptimizer<double>>(objective, config, start);
    return std::make_unique<MiniBatchOptimizer<float>>(objective, config, start);
}

}  // namespace stampede
