#include "kernels/value_summary.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/value_summary.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

/// `values.size()` is a multiple of the lane count.
template <class D>
HWY_INLINE ValueSummary summarize_vectors(D d, std::span<const hn::TFromD<D>> values) {
    const auto max_underflow = hn::Set(d, static_cast<hn::TFromD<D>>(0x1p-150));
    auto all_ones = hn::FirstN(d, hn::Lanes(d));
    auto all_numbers = all_ones;
    auto maximum = hn::Zero(d);
    std::size_t zero_count = 0;
    for (std::size_t index = 0; index < values.size(); index += hn::Lanes(d)) {
        const auto value = hn::LoadU(d, values.data() + index);
        const auto is_number = hn::Eq(value, value);
        all_ones = hn::And(all_ones, hn::Eq(value, hn::Set(d, 1)));
        all_numbers = hn::And(all_numbers, is_number);
        maximum = hn::Max(maximum, hn::IfThenElseZero(is_number, hn::Abs(value)));
        zero_count += hn::CountTrue(d, hn::Le(hn::Abs(value), max_underflow));
    }
    return {zero_count, hn::AllTrue(d, all_ones), !hn::AllTrue(d, all_numbers),
            hn::GetLane(hn::MaxOfLanes(d, maximum))};
}

template <class Real>
ValueSummary summarize(std::span<const Real> values) {
    const std::size_t remainder = values.size() % hn::Lanes(Wide<Real>());
    ValueSummary summary = summarize_vectors(Wide<Real>(), values.first(values.size() - remainder));
    summary.merge(summarize_vectors(hn::CappedTag<Real, 1>(), values.last(remainder)));
    return summary;
}

}  // namespace

constexpr auto& summarize_floats = summarize<float>;
constexpr auto& summarize_doubles = summarize<double>;

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(summarize_floats);
HWY_EXPORT(summarize_doubles);

void ValueSummary::merge(const ValueSummary& other) {
    *this = {zero_count + other.zero_count, are_all_ones && other.are_all_ones, has_nan || other.has_nan,
             std::max(max_magnitude, other.max_magnitude)};
}

ValueSummary summarize_values(std::span<const float> values) {
    return HWY_DYNAMIC_DISPATCH(summarize_floats)(values);
}

ValueSummary summarize_values(std::span<const double> values) {
    return HWY_DYNAMIC_DISPATCH(summarize_doubles)(values);
}

}  // namespace stampede
#endif
