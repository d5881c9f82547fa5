// Vector helpers, compiled once for each instruction set: hence a toggle in place of an include guard.
#if defined(STAMPEDE_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STAMPEDE_SIMD_INL
#undef STAMPEDE_SIMD_INL
#else
#define STAMPEDE_SIMD_INL
#endif

#include <hwy/highway.h>

#include <type_traits>

#include "kernels/layout.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Vectors along features, and along the outputs of one feature.
template <class Real>
using Wide = hn::CappedTag<Real, kPadding>;
template <class Real>
using Narrow = hn::CappedTag<Real, kOutputLanes>;

/// Loads feature values in the precision of `d`.
template <class D, class Value>
HWY_INLINE hn::Vec<D> load_values(D d, const Value* values) {
    if constexpr (std::is_same_v<hn::TFromD<D>, Value>) {
        return hn::LoadU(d, values);
    } else {
        return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), values));
    }
}

template <class D>
HWY_INLINE hn::TFromD<D> sum_lanes(D d, hn::Vec<D> vector) {
    return hn::GetLane(hn::SumOfLanes(d, vector));
}

/// Zeroes every lane from `count` on.
template <class D>
HWY_INLINE hn::Vec<D> keep_first(D d, std::size_t count, hn::Vec<D> vector) {
    return hn::IfThenElseZero(hn::FirstN(d, HWY_MIN(count, kPadding)), vector);
}

/// Up to a vector of columns as gather indices; lanes from `count` on are 0.
template <class D>
HWY_INLINE auto load_columns(D /*d*/, const std::uint32_t* columns, std::size_t count) {
    const hn::RebindToSigned<D> di;
    const auto loaded = hn::BitCast(di, hn::LoadU(hn::RebindToUnsigned<D>(), columns));
    return keep_first(di, count, loaded);
}

HWY_INLINE float sum_squares(const float* values, std::size_t count) {
    const Wide<float> d;
    auto sum = hn::Zero(d);
    std::size_t j = 0;
    for (; j + hn::Lanes(d) <= count; j += hn::Lanes(d))
        sum = hn::MulAdd(hn::LoadU(d, values + j), hn::LoadU(d, values + j), sum);
    const auto rest = keep_first(d, count - j, hn::LoadU(d, values + j));
    return sum_lanes(d, hn::MulAdd(rest, rest, sum));
}

/// This function and the next are limited by scattered memory access, which scalar code issues faster than gathers do.
template <bool kHasValues, class Value, class Real>
HWY_INLINE Real compute_sparse_dot(const std::uint32_t* columns, const Value* values, std::size_t count,
                                   const Real* weights) {
    const auto term = [&](std::size_t t)
                          HWY_ATTR { return kHasValues ? values[t] * weights[columns[t]] : weights[columns[t]]; };
    Real even = 0;
    Real odd = 0;
    std::size_t t = 0;
    for (; t + 4 <= count; t += 4) {
        even += term(t) + term(t + 2);
        odd += term(t + 1) + term(t + 3);
    }
    for (; t < count; ++t) even += term(t);
    return even + odd;
}

template <bool kHasValues, class Value, class Real>
HWY_INLINE void add_sparse_row(const std::uint32_t* columns, const Value* values, std::size_t count, Real factor,
                               Real* sums) {
    HWY_UNROLL(4)
    for (std::size_t t = 0; t < count; ++t) sums[columns[t]] += kHasValues ? factor * values[t] : factor;
}

/// The proximal operator of threshold·|w|, with the constraint w ≥ 0 if `nonnegative`. It produces exact zeros.
template <class V>
HWY_INLINE V apply_soft_threshold(V value, V threshold, bool nonnegative) {
    const V capped = hn::Min(value, threshold);
    return hn::Sub(value, nonnegative ? capped : hn::Max(capped, hn::Neg(threshold)));
}

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
