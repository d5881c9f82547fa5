#include "kernels/adaptive.hpp"

#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/adaptive.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

constexpr std::size_t kFieldCount = sizeof(AdaptiveWeight) / sizeof(float);

/// For each SIMD vector of nonzeros, the scratch buffer has one vector of each field.
enum Field : std::size_t { scaled_weight, squared_gradient_sum, scale, initial_weight, direction, field_count };

template <class D>
HWY_INLINE float* get_field(D d, float* scratch, std::size_t first, Field field) {
    return scratch + first * field_count + field * hn::Lanes(d);
}

/// The contiguous `AdaptiveWeight` records, after gathering and before scattering.
HWY_INLINE float* get_records(const AdaptiveRow& row) {
    return row.scratch + round_up(row.count, kOutputLanes) * field_count;
}

}  // namespace

AdaptiveScore score_row(const AdaptiveRow& view) {
    const AdaptiveRow row = view;
    const Narrow<float> d;
    float* records = get_records(row);
    for (std::size_t t = 0; t < row.count; ++t) {
        std::memcpy(records + kFieldCount * t, row.weights + row.columns[t] * row.stride, sizeof(AdaptiveWeight));
    }
    std::memset(records + kFieldCount * row.count, 0, (kOutputLanes - 1) * sizeof(AdaptiveWeight));

    const auto smallest = hn::Set(d, std::numeric_limits<float>::min());
    auto sum = hn::Zero(d);
    auto norm = hn::Zero(d);
    for (std::size_t t = 0; t < row.count; t += hn::Lanes(d)) {
        auto weight = hn::Zero(d);
        auto squared_sum = weight;
        auto old_scale = weight;
        auto base = weight;
        hn::LoadInterleaved4(d, records + kFieldCount * t, weight, squared_sum, old_scale, base);
        const auto x = keep_first(d, row.count - t, hn::LoadU(d, row.values + t));
        const auto new_scale = hn::Max(hn::Max(old_scale, smallest), hn::Abs(x));
        const auto ratio = hn::Div(old_scale, new_scale);
        const auto normalized = hn::Div(x, new_scale);
        sum = hn::MulAdd(weight, normalized, hn::MulAdd(base, x, sum));
        norm = hn::MulAdd(normalized, normalized, norm);
        hn::StoreU(weight, d, get_field(d, row.scratch, t, scaled_weight));
        hn::StoreU(hn::Mul(hn::Mul(squared_sum, ratio), ratio), d, get_field(d, row.scratch, t, squared_gradient_sum));
        hn::StoreU(new_scale, d, get_field(d, row.scratch, t, scale));
        hn::StoreU(base, d, get_field(d, row.scratch, t, initial_weight));
        hn::StoreU(normalized, d, get_field(d, row.scratch, t, direction));
    }
    return {sum_lanes(d, sum), sum_lanes(d, norm)};
}

float accumulate_row(const AdaptiveRow& view, float squared_derivative, float epsilon) {
    const AdaptiveRow row = view;
    const Narrow<float> d;
    auto sensitivity = hn::Zero(d);
    for (std::size_t t = 0; t < row.count; t += hn::Lanes(d)) {
        const auto normalized = hn::LoadU(d, get_field(d, row.scratch, t, direction));
        const auto squared_sum = hn::MulAdd(hn::Mul(normalized, normalized), hn::Set(d, squared_derivative),
                                            hn::LoadU(d, get_field(d, row.scratch, t, squared_gradient_sum)));
        const auto step_direction = hn::Div(normalized, hn::Sqrt(hn::Add(squared_sum, hn::Set(d, epsilon))));
        sensitivity = hn::MulAdd(step_direction, normalized, sensitivity);
        hn::StoreU(squared_sum, d, get_field(d, row.scratch, t, squared_gradient_sum));
        hn::StoreU(step_direction, d, get_field(d, row.scratch, t, direction));
    }
    return sum_lanes(d, sensitivity);
}

void update_row(const AdaptiveRow& view, float step) {
    const AdaptiveRow row = view;
    const Narrow<float> d;
    float* records = get_records(row);
    for (std::size_t t = 0; t < row.count; t += hn::Lanes(d)) {
        const auto load_field = [&](Field field) HWY_ATTR { return hn::LoadU(d, get_field(d, row.scratch, t, field)); };
        hn::StoreInterleaved4(hn::MulAdd(hn::Set(d, step), load_field(direction), load_field(scaled_weight)),
                              load_field(squared_gradient_sum), load_field(scale), load_field(initial_weight), d,
                              records + kFieldCount * t);
    }
    for (std::size_t t = 0; t < row.count; ++t) {
        void* target = row.weights + row.columns[t] * row.stride;
        std::memcpy(target, records + kFieldCount * t, sizeof(AdaptiveWeight));
    }
}

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(score_row);
HWY_EXPORT(accumulate_row);
HWY_EXPORT(update_row);

AdaptiveScore score_adaptive_row(const AdaptiveRow& row) {
    return HWY_DYNAMIC_DISPATCH(score_row)(row);
}

float accumulate_squared_gradient(const AdaptiveRow& row, float squared_derivative, float epsilon) {
    return HWY_DYNAMIC_DISPATCH(accumulate_row)(row, squared_derivative, epsilon);
}

void apply_adaptive_step(const AdaptiveRow& row, float step) {
    HWY_DYNAMIC_DISPATCH(update_row)(row, step);
}

}  // namespace stampede
#endif
