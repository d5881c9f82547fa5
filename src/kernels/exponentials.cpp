#include "kernels/exponentials.hpp"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/exponentials.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"
// After Highway itself.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

/// Beyond this margin a probability is nearly 0, but the row's duality gap continues to grow linearly.
constexpr float kSaturationMargin = 8;

/// e^x for x ≤ 0. Negligible results are flushed to zero, because subnormal numbers are slow.
template <class D>
HWY_INLINE hn::Vec<D> compute_nonpositive_exp(D d, hn::Vec<D> x) {
    const auto lowest = hn::Set(d, sizeof(hn::TFromD<D>) == 4 ? -40 : -600);
    return hn::IfThenZeroElse(hn::Lt(x, lowest), hn::Exp(d, hn::Max(lowest, x)));
}

/// Writes e^(z − max_score) for each score z, sets `max_score`, and returns their sum.
template <class Real>
HWY_INLINE Real exponentiate_scores(const Real* scores, std::size_t count, Real& max_score, Real* out) {
    const Narrow<Real> d;
    auto maximum = hn::Set(d, scores[0]);
    for (std::size_t k = 0; k < count; k += hn::Lanes(d)) {
        const auto is_in_range = hn::FirstN(d, HWY_MIN(count - k, kPadding));
        maximum = hn::Max(maximum, hn::IfThenElse(is_in_range, hn::LoadU(d, scores + k), maximum));
    }
    maximum = hn::MaxOfLanes(d, maximum);
    max_score = hn::GetLane(maximum);
    auto sum = hn::Zero(d);
    std::size_t k = 0;
    for (; k < count; k += hn::Lanes(d)) {
        const auto power =
            keep_first(d, count - k, compute_nonpositive_exp(d, hn::Sub(hn::LoadU(d, scores + k), maximum)));
        hn::StoreU(power, d, out + k);
        sum = hn::Add(sum, power);
    }
    for (; k % kOutputLanes != 0; k += hn::Lanes(d)) hn::StoreU(hn::Zero(d), d, out + k);
    return sum_lanes(d, sum);
}

template <class Real>
Real compute_softmax(const Real* scores, std::size_t count, Real* probabilities) {
    const Narrow<Real> d;
    Real max_score = 0;
    const Real sum = exponentiate_scores(scores, count, max_score, probabilities);
    const auto normalizer = hn::Set(d, 1 / sum);
    for (std::size_t k = 0; k < count; k += hn::Lanes(d)) {
        hn::StoreU(hn::Mul(hn::LoadU(d, probabilities + k), normalizer), d, probabilities + k);
    }
    return max_score + std::log(sum);
}

}  // namespace

constexpr auto& softmax_floats = compute_softmax<float>;
constexpr auto& softmax_doubles = compute_softmax<double>;

void evaluate_logistic(const double* targets, const double* scores, std::size_t count, double* losses,
                       double* derivatives) {
    const Wide<double> d;
    const auto one = hn::Set(d, 1.0);
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
        const auto y = hn::LoadU(d, targets + i);
        const auto margin = hn::Mul(y, hn::LoadU(d, scores + i));
        const auto power = compute_nonpositive_exp(d, hn::Neg(hn::Abs(margin)));
        const auto is_correct = hn::Gt(margin, hn::Zero(d));
        hn::StoreU(hn::Sub(hn::Log1p(d, power), hn::IfThenZeroElse(is_correct, margin)), d, losses + i);
        const auto error_probability = hn::Div(hn::IfThenElse(is_correct, power, one), hn::Add(one, power));
        hn::StoreU(hn::Neg(hn::Mul(y, error_probability)), d, derivatives + i);
    }
}

void write_exponentials(double* values, std::size_t count) {
    const Wide<double> d;
    const auto infinity = hn::Set(d, std::numeric_limits<double>::infinity());
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
        const auto x = hn::LoadU(d, values + i);
        // Highway's Exp is valid up to 706. The sum with infinity preserves a NaN.
        const auto power = hn::IfThenElse(hn::Le(x, hn::Set(d, 706.0)), hn::Exp(d, hn::Max(x, hn::Set(d, -700.0))),
                                          hn::Add(x, infinity));
        hn::StoreU(keep_first(d, count - i, power), d, values + i);
    }
}

void write_logarithms(double* values, std::size_t count) {
    const Wide<double> d;
    const auto smallest = hn::Set(d, std::numeric_limits<double>::min());
    for (std::size_t i = 0; i < count; i += hn::Lanes(d))
        hn::StoreU(keep_first(d, count - i, hn::Log(d, hn::Max(hn::LoadU(d, values + i), smallest))), d, values + i);
}

void write_entropy_terms(double* values, std::size_t count) {
    const Wide<double> d;
    const auto min_positive = hn::Set(d, std::numeric_limits<double>::min());
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
        const auto x = hn::LoadU(d, values + i);
        hn::StoreU(hn::IfThenElseZero(hn::Gt(x, min_positive), hn::Mul(x, hn::Log(d, hn::Max(x, min_positive)))), d,
                   values + i);
    }
}

// The dual variable is −y·a for a in [0, 1]. The step moves a toward p = σ(−yz), damped by the largest a·(1 − a)
// between them. It is on the critical path of every row, so it uses one-lane vectors, which have no branches to
// mispredict.
StepOutcome take_binary_dual_step(float target, float score, float derivative, float subproblem_curvature,
                                  float* change) {
    const hn::CappedTag<float, 1> d;
    const auto one = hn::Set(d, 1.0F);
    const auto a = hn::Abs(hn::Set(d, derivative));
    const auto margin = hn::GetLane(hn::Min(hn::Set(d, target * score), hn::Set(d, 40.0F)));
    const auto p = hn::Div(one, hn::Add(one, hn::Set(d, std::exp(margin))));
    const auto max_variance_point = hn::Min(hn::Max(hn::Set(d, 0.5F), hn::Min(a, p)), hn::Max(a, p));
    const float distance = hn::GetLane(hn::Sub(p, a));
    const float curvature = hn::GetLane(hn::NegMulAdd(max_variance_point, max_variance_point, max_variance_point));
    const float step = distance / (1 + subproblem_curvature * curvature);
    *change = -target * step;
    const float half_ratio = distance / (2 * curvature + 1e-9F);
    const auto saturation_excess = hn::Max(hn::Set(d, std::abs(target * score) - kSaturationMargin), hn::Zero(d));
    return {step * half_ratio, distance * half_ratio + std::abs(distance) * hn::GetLane(saturation_excess)};
}

// With a the current distribution and p the softmax, the entropy's curvature between them is at least 1/h for
// h = max(a, p). Maximizing the quadratic model gives class k the change (p − a + q·h·ν)/(1 + q·h), where ν makes the
// changes sum to zero. Scaling down the larger of the positive and negative sums does that too, and
// keeps every class between a and p.
StepOutcome take_softmax_dual_step(std::size_t label, const float* scores, std::size_t count, const float* derivatives,
                                   StepLimits limits, float* changes) {
    const Narrow<float> d;
    const auto one = hn::Set(d, 1.0F);
    const auto zero = hn::Zero(d);
    float max_score = 0;
    const auto normalizer = hn::Set(d, 1 / exponentiate_scores(scores, count, max_score, changes));
    auto positive_sum = zero;
    auto negative_sum = zero;
    auto dual_increase = zero;
    auto gap = zero;
    for (std::size_t k = 0; k < count; k += hn::Lanes(d)) {
        const auto is_label = hn::Eq(hn::Iota(d, static_cast<float>(k)), hn::Set(d, static_cast<float>(label)));
        const auto a = hn::Add(hn::LoadU(d, derivatives + k), hn::IfThenElseZero(is_label, one));
        const auto p = hn::Mul(hn::LoadU(d, changes + k), normalizer);
        const auto h = hn::Max(hn::Max(a, p), hn::Set(d, 1e-12F));
        const auto distance = hn::Sub(p, a);
        const auto saturation_excess =
            hn::Max(hn::Sub(hn::Set(d, max_score - kSaturationMargin), hn::LoadU(d, scores + k)), zero);
        const auto damping = hn::MulAdd(hn::Set(d, limits.subproblem_curvature), h, one);
        const auto ratio = hn::Div(distance, hn::Mul(h, damping));
        const auto class_gap = hn::MulAdd(hn::Mul(ratio, distance), damping,
                                          hn::Mul(hn::Abs(hn::Add(distance, distance)), saturation_excess));
        // A class with a negligible gap is skipped, which saves most updates of dense rows. The most probable classes
        // are always updated, so that the changes can sum to zero.
        const auto is_updated =
            hn::Or(hn::Gt(class_gap, hn::Set(d, limits.negligible_gap)), hn::Gt(h, hn::Set(d, 0.05F)));
        const auto change = hn::IfThenElseZero(is_updated, hn::Mul(ratio, h));
        hn::StoreU(change, d, changes + k);
        positive_sum = hn::Add(positive_sum, hn::Max(change, zero));
        negative_sum = hn::Sub(negative_sum, hn::Min(change, zero));
        dual_increase = hn::MulAdd(ratio, distance, dual_increase);
        gap = hn::Add(gap, class_gap);
    }
    positive_sum = hn::SumOfLanes(d, positive_sum);
    negative_sum = hn::SumOfLanes(d, negative_sum);
    const auto balanced_sum = hn::Min(positive_sum, negative_sum);
    const auto min_positive = hn::Set(d, 1e-30F);
    const auto positive_factor = hn::Div(balanced_sum, hn::Max(positive_sum, min_positive));
    const auto negative_factor = hn::Div(balanced_sum, hn::Max(negative_sum, min_positive));
    for (std::size_t k = 0; k < count; k += hn::Lanes(d)) {
        const auto change = hn::LoadU(d, changes + k);
        hn::StoreU(hn::Mul(change, hn::IfThenElse(hn::Gt(change, zero), positive_factor, negative_factor)), d,
                   changes + k);
    }
    return {sum_lanes(d, dual_increase) / 2, sum_lanes(d, gap) / 2};
}

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(evaluate_logistic);
HWY_EXPORT(softmax_floats);
HWY_EXPORT(softmax_doubles);
HWY_EXPORT(write_exponentials);
HWY_EXPORT(write_logarithms);
HWY_EXPORT(write_entropy_terms);
HWY_EXPORT(take_binary_dual_step);
HWY_EXPORT(take_softmax_dual_step);

void evaluate_logistic_loss(const double* targets, const double* scores, std::size_t count, double* losses,
                            double* derivatives) {
    HWY_DYNAMIC_DISPATCH(evaluate_logistic)(targets, scores, count, losses, derivatives);
}

float compute_softmax(const float* scores, std::size_t count, float* probabilities) {
    return HWY_DYNAMIC_DISPATCH(softmax_floats)(scores, count, probabilities);
}

double compute_softmax(const double* scores, std::size_t count, double* probabilities) {
    return HWY_DYNAMIC_DISPATCH(softmax_doubles)(scores, count, probabilities);
}

void apply_exp(double* values, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(write_exponentials)(values, count);
}

void apply_log(double* values, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(write_logarithms)(values, count);
}

void apply_x_log_x(double* values, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(write_entropy_terms)(values, count);
}

StepOutcome compute_logistic_dual_step(float target, float score, float derivative, float subproblem_curvature,
                                       float* change) {
    return HWY_DYNAMIC_DISPATCH(take_binary_dual_step)(target, score, derivative, subproblem_curvature, change);
}

StepOutcome compute_softmax_dual_step(std::size_t label, const float* scores, std::size_t count,
                                      const float* derivatives, StepLimits limits, float* changes) {
    return HWY_DYNAMIC_DISPATCH(take_softmax_dual_step)(label, scores, count, derivatives, limits, changes);
}

}  // namespace stampede
#endif
