#include "objective/linear_objective.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/length.hpp"
#include "kernels/linear.hpp"

namespace stampede {
namespace {

/// At most `max_count` rows, and fewer if they have over 4,096 entries each, since those would cost more than an epoch.
std::size_t get_sample_size(const ProblemStatistics& statistics, std::size_t max_count) {
    return std::clamp<std::size_t>((max_count << 12U) / (statistics.entry_count / statistics.term_count + 1), 32,
                                   max_count);
}

std::vector<std::size_t> find_weakly_regularized_features(const ProblemStatistics& statistics, const Penalty& penalty) {
    // A feature must be nonzero in one row out of this many for a sample to estimate its moments.
    constexpr std::size_t kMaxInverseFrequency = 64;
    constexpr double kMinScaleRatio = 3;
    // Limits on the dense system that they are solved in.
    constexpr std::size_t kMaxFeatureCount = 256;
    constexpr std::size_t kMaxWeightCount = 2048;
    constexpr std::size_t kMinRowsPerFeature = 16;
    const WeightLayout& layout = statistics.layout;
    if (penalty.feature_scales.empty() || penalty.l2 == 0 || penalty.has_threshold()) return {};
    std::vector<double> scales(penalty.feature_scales.begin(), penalty.feature_scales.end());
    const auto median = scales.begin() + std::ssize(scales) / 2;
    std::ranges::nth_element(scales, median);
    std::vector<std::size_t> features;
    for (std::size_t j = 0; j < layout.feature_count; ++j) {
        const bool is_frequent =
            layout.is_dense || statistics.column_nonzero_counts[j] * kMaxInverseFrequency >= statistics.term_count;
        if (is_frequent && penalty.feature_scales[j] * kMinScaleRatio < *median) features.push_back(j);
    }
    const std::size_t max_count =
        std::min({kMaxFeatureCount, kMaxWeightCount / layout.output_count, statistics.term_count / kMinRowsPerFeature});
    return features.size() <= max_count ? features : std::vector<std::size_t>();
}

}  // namespace

LinearObjective::LinearObjective(const Samples& samples, Targets targets, Penalty penalty,
                                 const LinearObjectiveOptions& settings, const ThreadPool& pool)
    : Objective(pool, std::move(penalty)),
      samples_(samples),
      targets_(std::move(targets)),
      weight_scale_(static_cast<double>(samples.get_total_row_count()) / targets_.total_weight),
      loss_(make_loss(settings.loss,
                      samples.communicator.is_single_rank() ? targets_.values : std::span<const double>())),
      conditioning_(samples, targets_.weights, settings.conditioning, pool) {
    const Rows& rows = samples.rows;
    statistics_ = {.layout = {rows.width, settings.loss.outputs, rows.is_dense(), settings.conditioning.intercept},
                   .traits = loss_->get_traits(),
                   .term_count = samples.get_total_row_count(),
                   .entry_count = samples.get_total_entry_count(),
                   .column_nonzero_counts = samples.column_nonzero_counts,
                   .pager = samples.pager.get(),
                   .communicator = samples.communicator,
                   .remote_term_count = samples.remote_row_count};
    penalty_.feature_scales = conditioning_.compute_feature_scales();
    weakly_regularized_features_ = find_weakly_regularized_features(statistics_, penalty_);
    shards_ = std::make_unique<ShardSums>(statistics_, pool, settings.is_thread_count_invariant);
    prepare_score_offsets();
    compute_target_means();
    estimate_row_statistics();
    statistics_.traits.smoothness = loss_->estimate_smoothness(target_means_[0]);
    if (statistics_.traits.is_residual_loss && get_layout().has_intercept && settings.conditioning.allows_centering) {
        target_shift_ = std::exchange(target_means_[0], 0);
        for (double& target : targets_.values) target -= target_shift_;
    }
}

/// A residual loss subtracts the offsets from its targets, in double. For other losses, finds the constant offset that
/// gives the same mean prediction.
void LinearObjective::prepare_score_offsets() {
    const std::span<const double> offsets = targets_.score_offsets;
    if (!get_communicator().any(has_score_offsets())) return;
    if (statistics_.traits.is_residual_loss) {
        for (std::size_t row = 0; row < offsets.size(); ++row) targets_.values[row] -= offsets[row];
        targets_.score_offsets = {};
        return;
    }
    const auto compute_mean = [&](auto transform) {
        const double sum = pool_.sum(offsets.size(), [&](std::size_t begin, std::size_t end) {
            double part = 0;
            for (std::size_t row = begin; row < end; ++row)
                part += get_row_weight(row) > 0 ? get_row_weight(row) * transform(offsets[row]) : 0;
            return part;
        });
        return get_communicator().sum(sum) / static_cast<double>(statistics_.term_count);
    };
    mean_score_offset_ = compute_mean(std::identity());
    if (get_loss_descriptor(targets_.loss).link != Link::log) return;
    mean_score_offset_ += std::log(compute_mean([&](double offset) { return std::exp(offset - mean_score_offset_); }));
}

void LinearObjective::compute_target_means() {
    const auto rows = static_cast<double>(statistics_.term_count);
    const std::size_t local_row_count = statistics_.get_local_term_count();
    const auto& weights = targets_.weights;
    const double squares = weights.empty()
                               ? static_cast<double>(local_row_count)
                               : std::transform_reduce(weights.begin(), weights.end(), weights.begin(), 0.0);
    mean_squared_weight_ = get_communicator().sum(squares) * weight_scale_ * weight_scale_ / rows;
    target_means_.assign(get_layout().output_count, 0);
    if (get_layout().output_count > 1) {
        for (std::size_t row = 0; row < local_row_count; ++row) {
            target_means_[static_cast<std::size_t>(get_target(row))] += get_row_weight(row) / rows;
        }
        return get_communicator().allreduce_sum(target_means_);
    }
    const double sum = get_communicator().sum(pool_.sum(local_row_count, [&](std::size_t begin, std::size_t end) {
        double part = 0;
        for (std::size_t row = begin; row < end; ++row) part += get_row_weight(row) * get_target(row);
        return part;
    }));
    target_means_[0] = targets_.classes.empty() ? sum / rows : (sum / rows + 1) / 2;
}

std::vector<RowRange> LinearObjective::sample_rows(std::size_t count) const {
    const EpochOrder order(statistics_.get_local_term_count(), 1, Order::shuffle, 0, 0);
    std::vector<RowRange> sample;
    for (std::size_t position = 0; position < order.size() && sample.size() < statistics_.get_local_sample_size(count);
         ++position) {
        if (get_row_weight(order[position].first) > 0) sample.push_back(order[position]);
    }
    return sample;
}

/// Estimates row norms, the residual scale and the range length. A range is a few kilobytes long, or one row if
/// adjacent rows have more similar targets than random pairs do, as in a sorted file.
void LinearObjective::estimate_row_statistics() {
    const std::size_t row_length = statistics_.entry_count / statistics_.term_count + 1;
    const std::vector<RowRange> sample = sample_rows(std::clamp<std::size_t>((1U << 18U) / row_length, 32, 1024));
    const auto compute_distance = [&](double a, double b) {
        return get_layout().output_count > 1 ? static_cast<double>(a != b) : std::abs(a - b);
    };
    Conditioning::Scratch scratch;
    std::vector<double> norms;
    std::vector<double> targets;
    double adjacent_distance = 0;
    for (const RowRange range : sample) {
        const Rows row = conditioning_.read_float_rows(range, scratch);
        const auto entry_count = static_cast<double>(row.get_entry_count());
        norms.push_back(row.values != nullptr
                            ? compute_squared_norm(row.values + row.get_first_entry(), row.get_entry_count())
                            : entry_count);
        targets.push_back(get_target(range.first));
        adjacent_distance += compute_distance(get_target(range.first),
                                              get_target((range.first + 1) % statistics_.get_local_term_count()));
    }
    norms = get_communicator().gather(std::move(norms));
    targets = get_communicator().gather(std::move(targets));
    const std::size_t count = norms.size();
    double random_pair_distance = 0;
    for (std::size_t index = 0; index < count; ++index)
        random_pair_distance += compute_distance(targets[index], targets[(index + count / 2) % count]);
    statistics_.is_sorted_by_target = get_communicator().sum(adjacent_distance) < 0.75 * random_pair_distance;
    mean_squared_norm_ = std::reduce(norms.begin(), norms.end()) / static_cast<double>(count);
    std::ranges::sort(norms);
    upper_quartile_squared_norm_ = norms[count * 3 / 4] > 0 ? norms[count * 3 / 4] : mean_squared_norm_;
    if (statistics_.traits.is_residual_loss && random_pair_distance > 0)
        residual_scale_ = random_pair_distance / static_cast<double>(count) / statistics_.traits.derivative_scale;
    const std::size_t max_length_by_bytes = std::clamp<std::size_t>(2048 / row_length, 1, 8);
    const std::size_t max_length_by_rows = std::max<std::size_t>(statistics_.term_count / 2048, 1);
    statistics_.range_length =
        statistics_.is_sorted_by_target ? 1 : std::bit_floor(std::min(max_length_by_bytes, max_length_by_rows));
}

Buffer<double> LinearObjective::make_initial_weights() const {
    Buffer<double> weights(get_layout().size());
    for (std::size_t k = 0; get_layout().has_intercept && k < get_layout().output_count; ++k) {
        const double mean = target_means_[k];
        weights[k] =
            loss_->compute_initial_score(targets_.classes.empty() ? mean : std::clamp(mean, 1e-12, 1 - 1e-12)) -
            mean_score_offset_;
    }
    return weights;
}

Rows LinearObjective::read_rows(RowRange range, RowRange next, Conditioning::Scratch& scratch) const {
    // The hardware follows on along a sparse run, whose rows take long enough.
    const std::size_t max_prefetch_count = get_layout().is_dense ? 1024 : 128;
    const Rows next_rows = samples_.rows.slice(next.first, next.count);
    const std::size_t start = next_rows.get_first_entry();
    if (!next_rows.is_dense())
        prefetch(next_rows.columns + start, std::min(next_rows.get_entry_count(), max_prefetch_count));
    if (next_rows.values != nullptr)
        prefetch(next_rows.values + start, std::min(next_rows.get_entry_count(), max_prefetch_count));
    prefetch(targets_.values.data() + next.first, next.count);
    if (has_score_offsets()) prefetch(targets_.score_offsets.data() + next.first, next.count);
    return conditioning_.read_float_rows(range, scratch);
}

double LinearObjective::estimate_term_curvature(const double* /*weights*/) const {
    const double squared_norm = std::max(mean_squared_norm_ + (get_layout().has_intercept ? 1 : 0), 1e-30);
    return statistics_.traits.smoothness * squared_norm * mean_squared_weight_;
}

/// The largest eigenvalue of the rows' second moments, by power iteration on a sample, plus a batch's sampling
/// variance.
double LinearObjective::estimate_batch_curvature(const double* weights, std::size_t batch_size) const {
    const WeightLayout single_output_layout{get_layout().feature_count, 1, get_layout().is_dense,
                                            get_layout().has_intercept};
    const std::vector<RowRange> sample = sample_rows(get_sample_size(statistics_, 512));
    const std::size_t count = get_communicator().sum(sample.size());
    Conditioning::Scratch scratch;
    Buffer<double> direction(single_output_layout.size());
    double eigenvalue = 1;
    for (int iteration = 0; iteration < 8 && eigenvalue > 0; ++iteration) {
        Buffer<double> product(single_output_layout.size());
        for (std::size_t position = 0; position < sample.size(); ++position) {
            const Rows row = conditioning_.read_float_rows(sample[position], scratch);
            double score = 1 + std::cos(static_cast<double>(position));
            if (iteration > 0) score_rows(row, single_output_layout, direction.data(), &score);
            score /= eigenvalue * static_cast<double>(count);
            add_rows(row, single_output_layout, &score, product.data());
        }
        get_communicator().allreduce_sum(product);
        eigenvalue = compute_norm(product);
        direction = std::move(product);
    }
    const double term = estimate_term_curvature(weights);
    const double sampling_variance = batch_size < statistics_.term_count ? term / static_cast<double>(batch_size) : 0;
    return eigenvalue > 0 ? std::min(term, statistics_.traits.smoothness * eigenvalue + sampling_variance) : term;
}

std::vector<double> LinearObjective::estimate_hessian_diagonal_sums(const double* weights,
                                                                    std::span<const std::size_t> ends) const {
    const std::vector<RowRange> sample = sample_rows(get_sample_size(statistics_, 256));
    Conditioning::Scratch scratch;
    Buffer<double> scores(get_layout().get_padded_output_count());
    Buffer<double> derivatives(scores.size());
    Buffer<double> curvatures(scores.size());
    std::vector<double> sums(ends.size() + 1);
    for (const RowRange range : sample) {
        const Rows row = conditioning_.read_float_rows(range, scratch);
        const ScoredRows scored{1, &targets_.values[range.first], scores.data()};
        score_rows(row, get_layout(), weights, scores.data());
        add_score_offsets(range, scores.data());
        loss_->evaluate(scored, curvatures.data(), derivatives.data());
        loss_->compute_curvatures(scored, derivatives.data(), curvatures.data());
        double max_curvature = 0;
        for (std::size_t k = 0; k < get_layout().output_count; ++k) {
            // A piecewise linear loss has no curvature, so |ℓ′| over the residual scale substitutes for it.
            const double h =
                statistics_.traits.requires_smoothing
                    ? std::min(std::abs(derivatives[k]) / statistics_.traits.derivative_scale, 1.0) / residual_scale_
                    : 0;
            max_curvature = std::max(
                {max_curvature, h, curvatures[k] * (statistics_.traits.couples_outputs ? 1 - curvatures[k] : 1)});
        }
        const double contribution = max_curvature / static_cast<double>(sample.size());
        if (get_layout().has_intercept) sums[0] += contribution;
        row.for_each_in_row([&](std::size_t column, double x) {
            const auto tier = row.is_dense() ? 0 : std::ranges::upper_bound(ends, column) - ends.begin();
            sums[static_cast<std::size_t>(tier)] += contribution * x * x;
        });
    }
    sums.pop_back();
    return sums;
}

/// The maximum of gⱼ²/(2·smoothness·rⱼ²), where rⱼ is the mean |xⱼ| of the nonzeros in a sample, weighted by |ℓ′|.
double LinearObjective::estimate_coordinate_decrease(const double* weights, const double* subgradient) const {
    if (statistics_.traits.is_residual_loss || statistics_.traits.requires_smoothing) return 0;
    Conditioning::Scratch scratch;
    Buffer<double> scores(get_layout().get_padded_output_count());
    Buffer<double> derivatives(scores.size());
    Buffer<double> losses(1);
    // For each feature, Σ|ℓ′| and Σ|ℓ′·x|.
    Buffer<double> sums(2 * get_layout().feature_count);
    for (const RowRange range : sample_rows(get_sample_size(statistics_, 256))) {
        const Rows row = conditioning_.read_exact_rows(range, scratch);
        score_rows(row, get_layout(), weights, scores.data());
        add_score_offsets(range, scores.data());
        loss_->evaluate({1, &targets_.values[range.first], scores.data()}, losses.data(), derivatives.data());
        const double derivative_norm = compute_norm(std::span(derivatives.data(), get_layout().output_count));
        row.for_each_in_row([&](std::size_t column, double x) {
            sums[2 * column] += x != 0 ? derivative_norm : 0;
            sums[2 * column + 1] += derivative_norm * std::abs(x);
        });
    }
    get_communicator().allreduce_sum(sums);
    double max_ratio = 0;
    get_layout().for_each_weight(
        0, get_layout().feature_count, [&](std::size_t j, std::size_t /*output*/, std::size_t index) {
            if (sums[2 * j + 1] > 0)
                max_ratio = std::max(max_ratio, std::abs(subgradient[index]) * sums[2 * j] / sums[2 * j + 1]);
        });
    return max_ratio * max_ratio / (2 * statistics_.traits.smoothness);
}

void LinearObjective::convert_to_user_weights(double* weights) const {
    conditioning_.convert_to_user_weights(get_layout(), weights);
    weights[0] += target_shift_;
}

void LinearObjective::convert_from_user_weights(double* weights) const {
    conditioning_.convert_from_user_weights(get_layout(), weights);
    weights[0] -= target_shift_;
}

void LinearObjective::convert_to_user_gradient(double* gradient) const {
    conditioning_.convert_to_user_gradient(get_layout(), gradient);
}

}  // namespace stampede
