#include "kernels/dual_ascent.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dual_ascent.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

/// table[index] for the features that have individual values, and `shared` for the others.
template <class D, class Indices>
HWY_INLINE hn::Vec<D> gather_or_default(D d, const float* table, const DualMetric& metric, Indices index,
                                        hn::Vec<D> shared) {
    if (metric.individual_scale_count == 0) return shared;
    const hn::RebindToSigned<D> di;
    const auto is_individual = hn::Lt(index, hn::Set(di, static_cast<std::int32_t>(metric.individual_scale_count)));
    if (hn::AllFalse(di, is_individual)) return shared;
    return hn::IfThenElse(hn::RebindMask(d, is_individual),
                          hn::GatherIndex(d, table, hn::IfThenElseZero(is_individual, index)), shared);
}

/// Writes scale·x for each entry of a sparse row, and returns Σ scale·x².
template <bool kHasValues>
HWY_INLINE float write_directions(const std::uint32_t* columns, const float* values, std::size_t count,
                                  const DualMetric& metric, float* directions) {
    const Wide<float> d;
    const hn::RebindToSigned<Wide<float>> di;
    const auto frequent_end = hn::Set(di, static_cast<std::int32_t>(metric.frequent_feature_count));
    const auto frequent_scale = hn::Set(d, metric.coordinate_scales[metric.individual_scale_count]);
    const auto rare_scale =
        hn::Set(d, metric.coordinate_scales[std::max(metric.individual_scale_count, metric.frequent_feature_count)]);
    auto curvature = hn::Zero(d);
    for (std::size_t t = 0; t < count; t += hn::Lanes(d)) {
        const auto index = load_columns(d, columns + t, count - t);
        const auto x = keep_first(d, count - t, kHasValues ? hn::LoadU(d, values + t) : hn::Set(d, 1.0F));
        const auto shared = hn::IfThenElse(hn::RebindMask(d, hn::Lt(index, frequent_end)), frequent_scale, rare_scale);
        const auto scale = gather_or_default(d, metric.coordinate_scales, metric, index, shared);
        hn::StoreU(hn::Mul(scale, x), d, directions + t);
        curvature = hn::MulAdd(hn::Mul(scale, x), x, curvature);
    }
    return sum_lanes(d, curvature);
}

/// The score of a sparse row under the soft-thresholded sums.
template <bool kHasValues>
HWY_INLINE float compute_thresholded_dot(const std::uint32_t* columns, const float* values, std::size_t count,
                                         const DualMetric& metric, const float* sums) {
    const Wide<float> d;
    auto score = hn::Zero(d);
    for (std::size_t t = 0; t < count; t += hn::Lanes(d)) {
        const auto index = load_columns(d, columns + t, count - t);
        const auto x = keep_first(d, count - t, kHasValues ? hn::LoadU(d, values + t) : hn::Set(d, 1.0F));
        const auto threshold = gather_or_default(d, metric.thresholds, metric, index,
                                                 hn::Set(d, metric.thresholds[metric.individual_scale_count]));
        score =
            hn::MulAdd(apply_soft_threshold(hn::GatherIndex(d, sums, index), threshold, metric.nonnegative), x, score);
    }
    return sum_lanes(d, score);
}

template <bool kHasValues, bool kHasThreshold>
void ascend_sparse(const Rows rows, const WeightLayout layout, const DualMetric metric, DualStep step, float* sums,
                   Buffer<float>& scratch) {
    float* first = sums + layout.get_intercept_block_size();
    float* directions = scratch.scratch(rows.get_entry_count());
    for (std::size_t i = 0; i < rows.count; ++i) {
        const std::size_t count = rows.starts[i + 1] - rows.starts[i];
        const std::uint32_t* columns = rows.columns + rows.starts[i];
        const float* values = kHasValues ? rows.values + rows.starts[i] : nullptr;
        const float score =
            sums[0] + (kHasThreshold ? compute_thresholded_dot<kHasValues>(columns, values, count, metric, first)
                                     : compute_sparse_dot<kHasValues>(columns, values, count, first));
        const float curvature = write_directions<kHasValues>(columns, values, count, metric, directions);
        float change = 0;
        if (!step(i, &score, metric.intercept_scale + curvature, &change)) continue;
        sums[0] -= change * metric.intercept_scale;
        add_sparse_row<true>(columns, directions, count, -change, first);
    }
}

/// Scores of kVectors vectors of outputs, held in registers across the row.
template <std::size_t kVectors, bool kHasThreshold>
HWY_INLINE void score_outputs(const Rows& rows, std::size_t row, const WeightLayout& layout, const DualMetric& metric,
                              const float* sums, float* scores) {
    const Narrow<float> d;
    const std::size_t padded_output_count = layout.get_padded_output_count();
    const float* first = sums + layout.get_intercept_block_size();
    std::array<hn::Vec<Narrow<float>>, kVectors> totals;
    for (std::size_t v = 0; v < kVectors; ++v) totals[v] = hn::LoadU(d, sums + v * hn::Lanes(d));
    for (std::size_t entry = rows.starts[row]; entry < rows.starts[row + 1]; ++entry) {
        const std::size_t column = rows.columns[entry];
        const auto x = hn::Set(d, rows.values != nullptr ? rows.values[entry] : 1.0F);
        for (std::size_t v = 0; v < kVectors; ++v) {
            auto weight = hn::LoadU(d, first + column * padded_output_count + v * hn::Lanes(d));
            if constexpr (kHasThreshold)
                weight = apply_soft_threshold(weight, hn::Set(d, metric.thresholds[column]), metric.nonnegative);
            totals[v] = hn::MulAdd(weight, x, totals[v]);
        }
    }
    for (std::size_t v = 0; v < kVectors; ++v) hn::StoreU(totals[v], d, scores + v * hn::Lanes(d));
}

/// sums −= factor·direction.
template <class D>
HWY_INLINE void subtract_scaled(D d, float factor, const float* direction, std::size_t count, float* sums) {
    HWY_UNROLL(2)
    for (std::size_t k = 0; k < count; k += hn::Lanes(d)) {
        hn::StoreU(hn::NegMulAdd(hn::Set(d, factor), hn::LoadU(d, direction + k), hn::LoadU(d, sums + k)), d, sums + k);
    }
}

template <bool kHasThreshold>
void ascend_sparse_outputs(const Rows rows, const WeightLayout layout, const DualMetric metric, DualStep step,
                           float* sums, Buffer<float>& scratch) {
    const Narrow<float> d;
    const std::size_t width = hn::Lanes(d);
    const std::size_t padded_output_count = layout.get_padded_output_count();
    float* first = sums + layout.get_intercept_block_size();
    float* scores = scratch.scratch(2 * padded_output_count);
    float* changes = scores + padded_output_count;
    std::fill_n(changes, padded_output_count, 0.0F);
    for (std::size_t i = 0; i < rows.count; ++i) {
        std::size_t k = 0;
        for (; k + 4 * width <= padded_output_count; k += 4 * width) {
            score_outputs<4, kHasThreshold>(rows, i, layout, metric, sums + k, scores + k);
        }
        for (; k + 2 * width <= padded_output_count; k += 2 * width) {
            score_outputs<2, kHasThreshold>(rows, i, layout, metric, sums + k, scores + k);
        }
        if (k < padded_output_count) score_outputs<1, kHasThreshold>(rows, i, layout, metric, sums + k, scores + k);
        const std::size_t end = rows.starts[i + 1];
        float curvature = metric.intercept_scale;
        for (std::size_t entry = rows.starts[i]; entry < end; ++entry) {
            const float x = rows.values != nullptr ? rows.values[entry] : 1.0F;
            curvature += metric.coordinate_scales[rows.columns[entry]] * x * x;
        }
        // Prefetches the next row's weights while the step is computed.
        for (std::size_t entry = end; i + 1 < rows.count && entry < rows.starts[i + 2]; ++entry) {
            prefetch(first + rows.columns[entry] * padded_output_count, padded_output_count);
        }
        if (!step(i, scores, curvature, changes)) continue;
        subtract_scaled(d, metric.intercept_scale, changes, padded_output_count, sums);
        for (std::size_t entry = rows.starts[i]; entry < end; ++entry) {
            const std::size_t column = rows.columns[entry];
            const float x = rows.values != nullptr ? rows.values[entry] : 1.0F;
            subtract_scaled(d, metric.coordinate_scales[column] * x, changes, padded_output_count,
                            first + column * padded_output_count);
        }
    }
}

/// Scores of kOutputs outputs at once, which share each load of the row.
template <std::size_t kOutputs, bool kHasThreshold>
HWY_INLINE void score_dense(const float* x, const WeightLayout& layout, const DualMetric& metric, const float* sums,
                            std::size_t output, float* scores) {
    const Wide<float> d;
    const float* first = sums + layout.get_index(0, output);
    const std::size_t stride = layout.get_output_stride();
    std::array<hn::Vec<Wide<float>>, kOutputs> totals;
    for (auto& total : totals) total = hn::Zero(d);
    for (std::size_t j = 0; j < layout.feature_count; j += hn::Lanes(d)) {
        const auto values = hn::LoadU(d, x + j);
        for (std::size_t k = 0; k < kOutputs; ++k) {
            auto weight = hn::LoadU(d, first + k * stride + j);
            if constexpr (kHasThreshold)
                weight = apply_soft_threshold(weight, hn::LoadU(d, metric.thresholds + j), metric.nonnegative);
            totals[k] = hn::MulAdd(weight, values, totals[k]);
        }
    }
    for (std::size_t k = 0; k < kOutputs; ++k) scores[output + k] = sums[output + k] + sum_lanes(d, totals[k]);
}

/// The scales past the last feature are zero, and so are the sums, so no lane needs a mask.
template <bool kHasThreshold>
void ascend_dense(const Rows rows, const WeightLayout layout, const DualMetric metric, DualStep step, float* sums,
                  Buffer<float>& scratch) {
    const Wide<float> d;
    float* direction = scratch.scratch(layout.get_output_stride() + 2 * layout.get_intercept_block_size());
    float* scores = direction + layout.get_output_stride();
    float* changes = scores + layout.get_intercept_block_size();
    for (std::size_t i = 0; i < rows.count; ++i) {
        const float* x = rows.values + i * rows.width;
        auto curvature = hn::Zero(d);
        for (std::size_t j = 0; j < rows.width; j += hn::Lanes(d)) {
            const auto values = hn::LoadU(d, x + j);
            const auto scaled = hn::Mul(values, hn::LoadU(d, metric.coordinate_scales + j));
            hn::Store(scaled, d, direction + j);
            curvature = hn::MulAdd(scaled, values, curvature);
        }
        std::size_t k = 0;
        for (; k + 5 <= layout.output_count; k += 5) score_dense<5, kHasThreshold>(x, layout, metric, sums, k, scores);
        for (; k + 2 <= layout.output_count; k += 2) score_dense<2, kHasThreshold>(x, layout, metric, sums, k, scores);
        if (k < layout.output_count) score_dense<1, kHasThreshold>(x, layout, metric, sums, k, scores);
        if (!step(i, scores, metric.intercept_scale + sum_lanes(d, curvature), changes)) continue;
        for (k = 0; k < layout.output_count; ++k) {
            if (changes[k] == 0) continue;
            sums[k] -= changes[k] * metric.intercept_scale;
            subtract_scaled(d, changes[k], direction, rows.width, sums + layout.get_index(0, k));
        }
    }
}

template <bool kHasThreshold>
auto select_kernel(const Rows& rows, const WeightLayout& layout) {
    using Kernel = void (*)(Rows, WeightLayout, DualMetric, DualStep, float*, Buffer<float>&);
    if (layout.is_dense) return Kernel{ascend_dense<kHasThreshold>};
    if (layout.output_count > 1) return Kernel{ascend_sparse_outputs<kHasThreshold>};
    return rows.values != nullptr ? Kernel{ascend_sparse<true, kHasThreshold>}
                                  : Kernel{ascend_sparse<false, kHasThreshold>};
}

}  // namespace

void ascend(const Rows& rows, const WeightLayout& layout, const DualMetric& metric, DualStep step, float* sums,
            Buffer<float>& scratch) {
    const auto kernel =
        metric.thresholds != nullptr ? select_kernel<true>(rows, layout) : select_kernel<false>(rows, layout);
    kernel(rows, layout, metric, step, sums, scratch);
}

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(ascend);

void apply_dual_steps(const Rows& rows, const WeightLayout& layout, const DualMetric& metric, DualStep step,
                      float* sums, Buffer<float>& scratch) {
    HWY_DYNAMIC_DISPATCH(ascend)(rows, layout, metric, step, sums, scratch);
}

}  // namespace stampede
#endif
