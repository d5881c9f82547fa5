#include "solvers/sdca/proximal_term.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include <Eigen/Cholesky>

#include "objective/weakly_regularized_features.hpp"
#include "solvers/feature_frequency.hpp"
#include "solvers/full_batch/hessian_approximation.hpp"
#include "solvers/penalty_factors.hpp"

namespace stampede {
namespace {

/// The intercept's contribution to a row's subproblem curvature, relative to that of the features. It is large enough
/// to track the mean score and too small to shorten the step.
constexpr double kDenseInterceptFraction = 0.02;
constexpr double kSparseInterceptFraction = 0.01;
constexpr double kMaxMultiplierRate = 0.25;
/// κ does not slow a feature while it is below this fraction of the loss's curvature in that feature.
constexpr double kMaxFrequentCurvatureFraction = 0.05;
constexpr double kMaxWeakCurvatureFraction = 0.01;
/// Limits on the total L2 strength, as multiples of the mean. The first is also multiplied by σ′.
constexpr double kMaxFrequentL2Factor = 1.5;
constexpr double kMaxWeakL2Factor = 256;
/// Acceleration starts during a fit only if it raises the L2 strength by this factor.
constexpr double kMinAccelerationL2Ratio = 8;
/// With the inner tolerance, the centers wait until the inner gap is within this multiple of the outer progress.
constexpr double kInnerToleranceFactor = 3;
constexpr int kMaxInnerPassCount = 16;

/// Such rows are nearly independent, and the loss soon has far less curvature than its bound.
bool is_wide(const ProblemStatistics& statistics) {
    return statistics.layout.is_dense && statistics.layout.feature_count > 2 * statistics.term_count;
}

/// The ratio of Catalyst's L2 strength to the objective's above which a fit starts accelerated. The thresholds are
/// empirical: with few nonzeros per column the rows are nearly orthogonal, and SDCA is fast for any penalty.
double get_acceleration_threshold(const ProblemStatistics& statistics) {
    const std::size_t mean_column_nonzeros =
        statistics.entry_count / std::max<std::size_t>(statistics.layout.feature_count, 1);
    if (is_wide(statistics)) return std::numeric_limits<double>::infinity();
    if (statistics.traits.requires_smoothing && mean_column_nonzeros >= 16) return 1.5;
    if (mean_column_nonzeros >= 256) return 3;
    if (statistics.layout.is_dense) return 1e9;
    return mean_column_nonzeros >= 48 ? 8 : 3e3;
}

/// About smoothness·‖x‖²/n, at which one pass nearly solves the subproblem. The factors are empirical.
double compute_catalyst_l2(const LinearObjective& objective, double squared_norm) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const LossTraits& traits = statistics.traits;
    const std::size_t feature_count = statistics.layout.feature_count;
    const double scale = traits.requires_smoothing && traits.is_residual_loss ? objective.get_residual_scale() : 1;
    const double l2 = squared_norm * traits.smoothness / scale / static_cast<double>(statistics.term_count);
    if (traits.requires_smoothing) return l2 * (statistics.entry_count > 64 * feature_count ? 1.5 : 0.3);
    // Without an L2 penalty, the gap is certified only after the centers converge, which is slow for rare features.
    const bool has_slow_centers =
        objective.get_penalty().l2 == 0 && !statistics.layout.is_dense && statistics.entry_count > 16 * feature_count;
    return l2 * (traits.couples_outputs ? 0.7 : 1.5) * (has_slow_centers ? 0.4 : 1);
}

}  // namespace

ProximalTerm::ProximalTerm(LinearObjective& objective, Replicas& replicas, std::span<const double> start,
                           std::span<const double> dual_gradient)
    : objective_(objective), replicas_(replicas), mean_l2_(objective.get_penalty().l2), min_l2_(mean_l2_) {
    const WeightLayout& layout = objective.get_layout();
    compute_mean_l2();
    const double squared_norm = std::max(objective.get_upper_quartile_squared_norm(), 1e-30);
    catalyst_l2_ = compute_catalyst_l2(objective, squared_norm);
    is_accelerated_ = catalyst_l2_ > mean_l2_ * get_acceleration_threshold(objective.get_statistics());
    if (is_accelerated_) min_total_l2_ = catalyst_l2_;
    frequent_l2_ = compute_frequent_l2();
    if (layout.has_intercept) {
        intercept_scale_ = (layout.is_dense ? kDenseInterceptFraction : kSparseInterceptFraction) * squared_norm /
                           std::max({min_total_l2_, mean_l2_, frequent_l2_});
    }
    update_metric();
    if (!objective.get_weakly_regularized_features().empty()) compute_weak_inverse_hessian(objective);

    intercept_centers_.assign(start.data(), start.data() + layout.output_count);
    if (get_centered_feature_count() > 0) {
        allocate_centers();
        std::copy_n(start.begin(), layout.get_prefix_size(get_centered_feature_count()), centers_.begin());
        std::copy_n(start.begin(), layout.get_prefix_size(get_centered_feature_count()), previous_weights_.begin());
    }
    set_sums(dual_gradient);
}

void ProximalTerm::compute_mean_l2() {
    const ProblemStatistics& statistics = objective_.get_statistics();
    const Penalty& penalty = objective_.get_penalty();
    if (penalty.feature_scales.empty() || penalty.l2 == 0) return;
    double frequency_sum = 0;
    double inverse_l2_sum = 0;
    min_l2_ = std::numeric_limits<double>::infinity();
    for (std::size_t j = 0; j < statistics.layout.feature_count; ++j) {
        if (is_weakly_regularized(j)) continue;
        const double frequency = 1 / compute_inverse_frequency(statistics, j);
        frequency_sum += frequency;
        inverse_l2_sum += frequency / penalty.get_l2(j);
        min_l2_ = std::min(min_l2_, penalty.get_l2(j));
    }
    mean_l2_ = frequency_sum / inverse_l2_sum;
}

// σ′ multiplies the frequent features' part of the subproblem curvature, which shortens every step. A proportionally
// larger total L2 strength cancels that.
double ProximalTerm::compute_frequent_l2() const {
    const ProblemStatistics& statistics = objective_.get_statistics();
    const std::size_t count = replicas_.get_frequent_feature_count();
    if (count == 0 || statistics.layout.is_dense || statistics.traits.requires_smoothing ||
        objective_.get_penalty().has_threshold())
        return 0;
    const double base_l2 = std::max(min_total_l2_, mean_l2_);
    const double curvature = statistics.traits.smoothness * 2 * objective_.get_minority_class_fraction() /
                             static_cast<double>(statistics.layout.output_count);
    const double l2 = std::min(kMaxFrequentL2Factor * base_l2 * replicas_.get_safe_sigma_prime(),
                               kMaxFrequentCurvatureFraction * curvature * estimate_mean_square(objective_, count - 1));
    return l2 > base_l2 ? l2 : 0;
}

std::size_t ProximalTerm::get_centered_feature_count() const {
    if (is_accelerated_) return objective_.get_layout().feature_count;
    const std::vector<std::size_t>& weak = objective_.get_weakly_regularized_features();
    return std::max(frequent_l2_ > 0 ? replicas_.get_frequent_feature_count() : 0, weak.empty() ? 0 : weak.back() + 1);
}

bool ProximalTerm::is_weakly_regularized(std::size_t feature) const {
    const std::vector<std::size_t>& weak = objective_.get_weakly_regularized_features();
    return !weak.empty() && feature <= weak.back() && std::ranges::binary_search(weak, feature);
}

void ProximalTerm::set_sums(std::span<const double> dual_gradient) {
    const auto get_gradient = [&](std::size_t index) { return dual_gradient.empty() ? 0 : dual_gradient[index]; };
    for (std::size_t k = 0; k < intercept_centers_.size(); ++k)
        replicas_.set_sum(k, static_cast<float>(intercept_centers_[k] - get_gradient(k) * intercept_scale_));
    const auto set_sum = [&](std::size_t j, std::size_t /*output*/, std::size_t index) {
        const double center = centers_.empty() ? 0 : get_proximal_fraction(j) * centers_[index];
        replicas_.set_sum(index, static_cast<float>(center - get_gradient(index) / get_total_l2(j)));
    };
    objective_.get_pool().for_each_range(
        dual_gradient.empty() ? get_centered_feature_count() : objective_.get_layout().feature_count,
        [&](std::size_t first, std::size_t last) { objective_.get_layout().for_each_weight(first, last, set_sum); });
}

double ProximalTerm::get_total_l2(std::size_t feature, double min_total_l2) const {
    const double l2 = std::max(objective_.get_penalty().get_l2(feature), min_total_l2);
    if (!is_weakly_regularized(feature))
        return feature < replicas_.get_frequent_feature_count() ? std::max(l2, frequent_l2_) : l2;
    // Such a feature would dominate every row's subproblem curvature, so it gets the largest κ that does not slow it.
    const double base_l2 = std::max(mean_l2_, l2);
    return std::clamp(kMaxWeakCurvatureFraction * objective_.get_statistics().traits.smoothness *
                          estimate_mean_square(objective_, feature),
                      base_l2, kMaxWeakL2Factor * base_l2);
}

float ProximalTerm::get_proximal_fraction(std::size_t feature) const {
    return static_cast<float>(1 - objective_.get_penalty().get_l2(feature) / get_total_l2(feature));
}

void ProximalTerm::allocate_centers() {
    centers_ = Buffer<float>(objective_.get_layout().size());
    previous_weights_ = Buffer<float>(centers_.size());
}

bool ProximalTerm::enable_acceleration() {
    // On nonsmooth or wide problems, a slowly falling dual increase is normal, so only stagnation enables acceleration.
    const bool is_slow_rate_normal =
        objective_.get_statistics().traits.requires_smoothing || is_wide(objective_.get_statistics());
    if (is_accelerated_ || catalyst_l2_ < kMinAccelerationL2Ratio * mean_l2_ ||
        (is_slow_rate_normal && !uses_inner_tolerance_))
        return false;
    is_accelerated_ = true;
    if (centers_.empty()) allocate_centers();
    for_all_weights(objective_.get_layout(), objective_.get_pool(), [&](std::size_t j, std::size_t index) {
        if (!is_weakly_regularized(j)) set_center(j, index, previous_weights_[index] = get_weight(j, index));
    });
    set_min_total_l2(catalyst_l2_);
    return true;
}

// The dual variables and the centers stay fixed, so u − c changes in inverse proportion to the total L2 strength.
void ProximalTerm::set_min_total_l2(double min_total_l2) {
    for_all_weights(objective_.get_layout(), objective_.get_pool(), [&](std::size_t j, std::size_t index) {
        const double ratio = get_total_l2(j) / get_total_l2(j, min_total_l2);
        replicas_.set_sum(index, static_cast<float>(std::lerp(centers_[index], replicas_.get_sum(index), ratio)));
    });
    // The intercepts' values and their fraction of the subproblem curvature stay fixed, and their centers move instead.
    const double ratio =
        std::max({min_total_l2_, mean_l2_, frequent_l2_}) / std::max({min_total_l2, mean_l2_, frequent_l2_});
    intercept_scale_ *= ratio;
    for (std::size_t k = 0; k < intercept_centers_.size(); ++k)
        intercept_centers_[k] = std::lerp(static_cast<double>(replicas_.get_sum(k)), intercept_centers_[k], ratio);
    min_total_l2_ = min_total_l2;
    update_metric();
}

void ProximalTerm::update_metric() {
    const Penalty& penalty = objective_.get_penalty();
    coordinate_scales_ = tabulate_features<float>(
        objective_, [&](std::size_t j) { return replicas_.get_sigma_prime(j) / get_total_l2(j); });
    if (penalty.has_threshold())
        thresholds_ =
            tabulate_features<float>(objective_, [&](std::size_t j) { return penalty.get_l1(j) / get_total_l2(j); });
    std::size_t nonuniform_count = penalty.feature_scales.size();
    while (nonuniform_count > 0 && penalty.feature_scales[nonuniform_count - 1] == 1 &&
           !is_weakly_regularized(nonuniform_count - 1))
        --nonuniform_count;
    metric_ = {coordinate_scales_.data(), thresholds_.data(),
               penalty.nonnegative,       static_cast<float>(intercept_scale_ * replicas_.get_safe_sigma_prime()),
               nonuniform_count,          replicas_.get_frequent_feature_count()};
}

void ProximalTerm::update_intercept_centers() {
    const double rate =
        multiplier_step_ * std::min(kMaxMultiplierRate, 2 / static_cast<double>(replicas_.get_round_count()));
    for (std::size_t k = 0; intercept_scale_ > 0 && k < intercept_centers_.size(); ++k) {
        const float sum = replicas_.get_sum(k);
        const auto updated_sum = static_cast<float>(sum + rate * (sum - intercept_centers_[k]));
        intercept_centers_[k] += static_cast<double>(updated_sum) - sum;
        replicas_.set_sum(k, updated_sum);
    }
}

void ProximalTerm::set_center(std::size_t feature, std::size_t index, float center) {
    replicas_.set_sum(index, replicas_.get_sum(index) +
                                 get_proximal_fraction(feature) * (center - std::exchange(centers_[index], center)));
}

// A sample shows whether some combination of these features has little curvature relative to κ. The inverse then needs
// all rows, since a few rows can determine that curvature.
void ProximalTerm::compute_weak_inverse_hessian(LinearObjective& objective) {
    constexpr double kFloatJitter = 1e-6;
    constexpr double kMaxKappaToCurvatureRatio = 0.25;
    const std::vector<std::size_t>& weak = objective.get_weakly_regularized_features();
    const Eigen::Index count = std::ssize(weak);
    const auto invert_hessian = [&](std::size_t stride) -> Eigen::MatrixXd {
        Eigen::MatrixXd hessian =
            objective.get_statistics().traits.smoothness * compute_weak_feature_moments(objective, stride);
        hessian.diagonal() *= 1 + kFloatJitter;
        for (Eigen::Index s = 0; s < count; ++s) hessian(s, s) += objective.get_penalty().get_l2(weak[s]);
        return hessian.ldlt().solve(Eigen::MatrixXd::Identity(hessian.rows(), count)).topRows(count);
    };
    const std::size_t stride =
        std::max<std::size_t>(objective.get_statistics().term_count / get_weak_feature_sample_size(objective), 1);
    Eigen::MatrixXd inverse = invert_hessian(stride);
    bool is_ill_conditioned = false;
    for (Eigen::Index s = 0; s < count; ++s)
        is_ill_conditioned |= inverse(s, s) * get_total_l2(weak[s]) > kMaxKappaToCurvatureRatio;
    if (!is_ill_conditioned) return;
    if (stride > 1) inverse = invert_hessian(1);
    weak_inverse_hessian_.assign(inverse.data(), inverse.data() + inverse.size());
}

// Nearly collinear weakly regularized features, such as a row number and a timestamp, converge slowly under proximal
// steps. The gradient of F in them is κ·(c − w), so their centers also take a damped Newton step.
void ProximalTerm::update_weak_centers() {
    const std::vector<std::size_t>& weak = objective_.get_weakly_regularized_features();
    const WeightLayout& layout = objective_.get_layout();
    std::vector<double> negative_gradient(weak.size());
    for (std::size_t k = 0; k < layout.output_count; ++k) {
        std::ranges::transform(weak, negative_gradient.begin(), [&](std::size_t j) {
            const std::size_t index = layout.get_index(j, k);
            return get_proximal_fraction(j) * get_total_l2(j) * (replicas_.get_average(index) - centers_[index]);
        });
        for (std::size_t s = 0; s < weak.size(); ++s) {
            const std::size_t index = layout.get_index(weak[s], k);
            double newton_step = 0;
            if (!weak_inverse_hessian_.empty())
                newton_step = std::transform_reduce(negative_gradient.begin(), negative_gradient.end(),
                                                    &weak_inverse_hessian_[s * weak.size()], 0.0);
            previous_weights_[index] = replicas_.get_average(index);
            set_center(weak[s], index,
                       static_cast<float>(previous_weights_[index] + multiplier_step_ / 2 * newton_step));
            if (newton_step != 0) replicas_.reset_average(index);
        }
    }
}

void ProximalTerm::update_weight_centers(double inner_gap) {
    const WeightLayout& layout = objective_.get_layout();
    const ThreadPool& pool = objective_.get_pool();
    if (!is_accelerated_) {
        layout.for_each_weight(0, get_centered_feature_count(),
                               [&](std::size_t j, std::size_t /*output*/, std::size_t index) {
                                   if (!is_weakly_regularized(j)) set_center(j, index, replicas_.get_average(index));
                               });
        return update_weak_centers();
    }
    const double outer_progress = sum_over_weights(layout, pool, [&](std::size_t j, std::size_t index) {
        const double distance = get_weight(j, index) - centers_[index];
        return (get_total_l2(j) - objective_.get_penalty().get_l2(j)) / 2 * distance * distance;
    });
    if (uses_inner_tolerance_ && inner_gap > kInnerToleranceFactor * outer_progress &&
        ++inner_pass_count_ < kMaxInnerPassCount)
        return;
    inner_pass_count_ = 0;
    momentum_.advance(sum_over_weights(layout, pool, [&](std::size_t j, std::size_t index) {
        const double weight = get_weight(j, index);
        return (centers_[index] - weight) * (weight - previous_weights_[index]);
    }));
    const double sqrt_q = std::sqrt(min_l2_ / min_total_l2_);
    const auto beta = static_cast<float>(std::min((1 - sqrt_q) / (1 + sqrt_q), momentum_.get_coefficient()));
    for_all_weights(layout, pool, [&](std::size_t j, std::size_t index) {
        if (is_weakly_regularized(j)) return;
        const float weight = get_weight(j, index);
        set_center(j, index, weight + beta * (weight - std::exchange(previous_weights_[index], weight)));
    });
    update_weak_centers();
    // If the outer progress is comparable to the inner gap, κ limits the rate and is reduced. That happens on nearly
    // separable sparse rows, where the loss's curvature decays.
    const bool can_lose_curvature =
        mean_l2_ > 0 && !layout.is_dense && !objective_.get_statistics().traits.requires_smoothing;
    const bool is_kappa_too_large =
        uses_inner_tolerance_ ? outer_progress > inner_gap : can_lose_curvature && outer_progress > 0.45 * inner_gap;
    if (is_kappa_too_large && min_total_l2_ > min_l2_)
        set_min_total_l2((uses_inner_tolerance_ ? 0.7 : 0.5) * min_total_l2_);
}

}  // namespace stampede
