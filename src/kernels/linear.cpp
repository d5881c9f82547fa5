#include "kernels/linear.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

// Dense rows are a matrix product, computed in tiles that keep about ten sums in registers: enough to hide the latency
// of a multiply-add, and to use each load several times.
constexpr std::size_t kTileOutputs = 5;
constexpr std::size_t get_tile_depth(std::size_t outputs) {
    return outputs <= 2 ? 4 : 2;
}

template <class Value>
HWY_INLINE const Value* get_values(const Rows& rows) {
    if constexpr (std::is_same_v<Value, float>) {
        return rows.values;
    } else {
        return rows.double_values;
    }
}

/// Reads past the end of a row without a mask, since the weights there are zero.
template <std::size_t kRows, std::size_t kOutputs, class Value, class Real>
HWY_INLINE void score_tile(const Value* x, const WeightLayout& layout, const Real* weights, const Real* intercepts,
                           Real* scores) {
    const Wide<Real> d;
    const std::size_t width = layout.feature_count;
    const std::size_t stride = layout.get_output_stride();
    std::array<std::array<hn::Vec<Wide<Real>>, kOutputs>, kRows> sums;
    for (auto& row : sums) {
        for (auto& sum : row) sum = hn::Zero(d);
    }
    for (std::size_t j = 0; j < width; j += hn::Lanes(d)) {
        std::array<hn::Vec<Wide<Real>>, kRows> values;
        for (std::size_t i = 0; i < kRows; ++i) values[i] = load_values(d, x + i * width + j);
        for (std::size_t k = 0; k < kOutputs; ++k) {
            const auto weight = hn::LoadU(d, weights + k * stride + j);
            for (std::size_t i = 0; i < kRows; ++i) sums[i][k] = hn::MulAdd(values[i], weight, sums[i][k]);
        }
    }
    const std::size_t padded_output_count = layout.get_padded_output_count();
    for (std::size_t i = 0; i < kRows; ++i) {
        for (std::size_t k = 0; k < kOutputs; ++k)
            scores[i * padded_output_count + k] = intercepts[k] + sum_lanes(d, sums[i][k]);
    }
}

template <std::size_t kVectors, std::size_t kOutputs, class Value, class Real>
HWY_INLINE void add_tile(const Rows& rows, std::size_t column, const WeightLayout& layout, const Real* factors,
                         Real* sum) {
    const Wide<Real> d;
    const std::size_t padded_output_count = layout.get_padded_output_count();
    std::array<std::array<hn::Vec<Wide<Real>>, kOutputs>, kVectors> sums;
    for (auto& vector : sums) {
        for (auto& part : vector) part = hn::Zero(d);
    }
    for (std::size_t i = 0; i < rows.count; ++i) {
        const Value* x = get_values<Value>(rows) + i * rows.width + column;
        std::array<hn::Vec<Wide<Real>>, kVectors> values;
        for (std::size_t v = 0; v < kVectors; ++v) values[v] = load_values(d, x + v * hn::Lanes(d));
        for (std::size_t k = 0; k < kOutputs; ++k) {
            const auto factor = hn::Set(d, factors[i * padded_output_count + k]);
            for (std::size_t v = 0; v < kVectors; ++v) sums[v][k] = hn::MulAdd(values[v], factor, sums[v][k]);
        }
    }
    for (std::size_t k = 0; k < kOutputs; ++k) {
        for (std::size_t v = 0; v < kVectors; ++v) {
            const std::size_t j = column + v * hn::Lanes(d);
            Real* target = sum + k * layout.get_output_stride() + j;
            hn::StoreU(hn::Add(hn::LoadU(d, target), keep_first(d, rows.width - j, sums[v][k])), d, target);
        }
    }
}

template <class Value>
struct ScoreDense {
    template <std::size_t kOutputs, class Real>
    static void run(const Rows& rows, const WeightLayout layout, std::size_t output, const Real* weights,
                    Real* scores) {
        constexpr std::size_t kRows = get_tile_depth(kOutputs);
        const Real* first = weights + layout.get_index(0, output);
        std::size_t i = 0;
        for (; i + kRows <= rows.count; i += kRows) {
            score_tile<kRows, kOutputs>(get_values<Value>(rows) + i * rows.width, layout, first, weights + output,
                                        scores + i * layout.get_padded_output_count() + output);
        }
        for (; i < rows.count; ++i) {
            score_tile<1, kOutputs>(get_values<Value>(rows) + i * rows.width, layout, first, weights + output,
                                    scores + i * layout.get_padded_output_count() + output);
        }
    }
};

template <class Value>
struct AddDense {
    template <std::size_t kOutputs, class Real>
    static void run(const Rows& rows, const WeightLayout layout, std::size_t output, const Real* factors, Real* sum) {
        constexpr std::size_t kVectors = get_tile_depth(kOutputs);
        const std::size_t step = hn::Lanes(Wide<Real>());
        Real* first = sum + layout.get_index(0, output);
        std::size_t j = 0;
        for (; j + (kVectors - 1) * step < rows.width; j += kVectors * step) {
            add_tile<kVectors, kOutputs, Value>(rows, j, layout, factors + output, first);
        }
        if (j + step < rows.width) {
            add_tile<2, kOutputs, Value>(rows, j, layout, factors + output, first);
            j += 2 * step;
        }
        if (j < rows.width) add_tile<1, kOutputs, Value>(rows, j, layout, factors + output, first);
    }
};

/// Splits the outputs into tiles of nearly equal size.
template <class Product, class Real>
void for_each_tile(const Rows& rows, const WeightLayout& layout, const Real* in, Real* out) {
    const std::size_t tile_count = (layout.output_count + kTileOutputs - 1) / kTileOutputs;
    for (std::size_t tile = 0, output = 0; tile < tile_count; ++tile) {
        const std::size_t size = (layout.output_count - output) / (tile_count - tile);
        if (size == 1) Product::template run<1>(rows, layout, output, in, out);
        if (size == 2) Product::template run<2>(rows, layout, output, in, out);
        if (size == 3) Product::template run<3>(rows, layout, output, in, out);
        if (size == 4) Product::template run<4>(rows, layout, output, in, out);
        if (size == 5) Product::template run<5>(rows, layout, output, in, out);
        output += size;
    }
}

template <bool kHasValues, class Value, class Real>
void score_sparse(const Rows rows, const WeightLayout& layout, const Real* weights, Real* scores) {
    const Real* first = weights + layout.get_intercept_block_size();
    for (std::size_t i = 0; i < rows.count; ++i) {
        const std::size_t start = rows.starts[i];
        const Value* values = kHasValues ? get_values<Value>(rows) + start : nullptr;
        scores[i] = weights[0] +
                    compute_sparse_dot<kHasValues>(rows.columns + start, values, rows.starts[i + 1] - start, first);
    }
}

template <bool kHasValues, class Value, class Real>
void add_sparse(const Rows rows, const WeightLayout& layout, const Real* factors, Real* sum) {
    Real* first = sum + layout.get_intercept_block_size();
    for (std::size_t i = 0; i < rows.count; ++i) {
        if (factors[i] == 0) continue;
        const std::size_t start = rows.starts[i];
        const Value* values = kHasValues ? get_values<Value>(rows) + start : nullptr;
        add_sparse_row<kHasValues>(rows.columns + start, values, rows.starts[i + 1] - start, factors[i], first);
    }
}

/// sum += factor·source over the outputs of one feature or row.
template <class Real>
HWY_INLINE void add_outputs(Real factor, const Real* source, std::size_t padded_output_count, Real* sum) {
    const Narrow<Real> d;
    for (std::size_t group = 0; group < padded_output_count; group += kOutputLanes) {
        for (std::size_t k = 0; k < kOutputLanes; k += hn::Lanes(d)) {
            Real* target = sum + group + k;
            hn::StoreU(hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, source + group + k), hn::LoadU(d, target)), d,
                       target);
        }
    }
}

/// Calls visit(row, value, offset of the feature's outputs), and prefetches the outputs of later entries.
template <class Value, class Real, class Visit>
HWY_INLINE void for_each_entry(const Rows rows, const WeightLayout& layout, const Real* parameters, Visit visit) {
    constexpr std::size_t kPrefetchDistance = 6;
    const std::size_t padded_output_count = layout.get_padded_output_count();
    const std::size_t intercept_block_size = layout.get_intercept_block_size();
    for (std::size_t i = 0; i < rows.count; ++i) {
        for (std::size_t entry = rows.starts[i]; entry < rows.starts[i + 1]; ++entry) {
            prefetch(parameters + intercept_block_size + rows.columns[entry + kPrefetchDistance] * padded_output_count,
                     padded_output_count);
            visit(i, get_values<Value>(rows) != nullptr ? get_values<Value>(rows)[entry] : Value{1},
                  intercept_block_size + rows.columns[entry] * padded_output_count);
        }
    }
}

template <class Value, class Real>
void score(const Rows& rows, const WeightLayout& layout, const Real* weights, Real* scores) {
    const std::size_t padded_output_count = layout.get_padded_output_count();
    if (rows.is_dense()) return for_each_tile<ScoreDense<Value>>(rows, layout, weights, scores);
    if (padded_output_count == 1 && get_values<Value>(rows) != nullptr)
        return score_sparse<true, Value>(rows, layout, weights, scores);
    if (padded_output_count == 1) return score_sparse<false, Value>(rows, layout, weights, scores);
    for (std::size_t i = 0; i < rows.count; ++i)
        std::copy_n(weights, padded_output_count, scores + i * padded_output_count);
    for_each_entry<Value>(rows, layout, weights, [&](std::size_t i, Real value, std::size_t offset) HWY_ATTR {
        add_outputs(value, weights + offset, padded_output_count, scores + i * padded_output_count);
    });
}

template <class Value, class Real>
void add(const Rows& rows, const WeightLayout& layout, const Real* factors, Real* sum) {
    const std::size_t padded_output_count = layout.get_padded_output_count();
    for (std::size_t k = 0; layout.has_intercept && k < layout.output_count; ++k) {
        Real total = 0;
        for (std::size_t i = 0; i < rows.count; ++i) total += factors[i * padded_output_count + k];
        sum[k] += total;
    }
    if (rows.is_dense()) return for_each_tile<AddDense<Value>>(rows, layout, factors, sum);
    if (padded_output_count == 1 && get_values<Value>(rows) != nullptr)
        return add_sparse<true, Value>(rows, layout, factors, sum);
    if (padded_output_count == 1) return add_sparse<false, Value>(rows, layout, factors, sum);
    for_each_entry<Value>(rows, layout, sum, [&](std::size_t i, Real value, std::size_t offset) HWY_ATTR {
        add_outputs(value, factors + i * padded_output_count, padded_output_count, sum + offset);
    });
}

/// A vector of stored values in double, including their low bits.
HWY_INLINE hn::Vec<Wide<double>> load_exact_values(const Rows& rows, std::size_t entry) {
    const Wide<double> d;
    const hn::RebindToSigned<Wide<double>> di;
    const auto rounded = load_values(d, rows.values + entry);
    if (rows.low_bits == nullptr) return rounded;
    const auto low_bits = hn::PromoteTo(di, hn::LoadU(hn::Rebind<std::int32_t, Wide<double>>(), rows.low_bits + entry));
    return hn::BitCast(d, hn::Add(hn::BitCast(di, rounded), low_bits));
}

template <class Real>
HWY_INLINE void store_values(hn::Vec<Wide<double>> vector, Real* values) {
    const hn::Rebind<Real, Wide<double>> d;
    if constexpr (std::is_same_v<Real, float>) {
        hn::StoreU(hn::DemoteTo(d, vector), d, values);
    } else {
        hn::StoreU(vector, d, values);
    }
}

template <class Real>
void condition_dense(const Rows rows, const ColumnTransform transform, Real* values) {
    const auto transform_rows = [&](auto d, const auto* centers, const auto* scales, auto load, auto store) HWY_ATTR {
        for (std::size_t start = 0; start < rows.get_entry_count(); start += rows.width) {
            for (std::size_t j = 0; j < rows.width; j += hn::Lanes(d))
                store(hn::Mul(hn::Sub(load(start + j), hn::LoadU(d, centers + j)), hn::LoadU(d, scales + j)),
                      start + j);
        }
    };
    if constexpr (std::is_same_v<Real, float>) {
        if (rows.low_bits == nullptr) {
            return transform_rows(
                Wide<float>(), transform.float_centers, transform.float_scales,
                [&](std::size_t entry) HWY_ATTR { return hn::LoadU(Wide<float>(), rows.values + entry); },
                [&](auto vector, std::size_t entry) HWY_ATTR { hn::StoreU(vector, Wide<float>(), values + entry); });
        }
    }
    transform_rows(
        Wide<double>(), transform.centers, transform.scales,
        [&](std::size_t entry) HWY_ATTR { return load_exact_values(rows, entry); },
        [&](auto vector, std::size_t entry) HWY_ATTR { store_values(vector, values + entry); });
}

/// Usually only a table's few numeric columns are transformed, so their entries are listed first: a gather for every
/// entry would be much slower.
template <class Real>
void condition_sparse(const Rows rows, const ColumnTransform transform, Real* values) {
    constexpr std::size_t kBlockSize = 512;
    const Wide<float> d;
    const hn::RebindToSigned<Wide<float>> di;
    const std::size_t first_entry = rows.starts[0];
    const std::uint32_t* columns = rows.columns + first_entry;
    const std::size_t count = rows.get_entry_count();
    if (rows.values == nullptr) {
        std::fill_n(values, count, Real{1});
    } else if constexpr (std::is_same_v<Real, float>) {
        std::copy_n(rows.values + first_entry, count, values);
    } else {
        for (std::size_t t = 0; t < count; t += hn::Lanes(Wide<double>()))
            store_values(load_exact_values(rows, first_entry + t), values + t);
    }
    const auto column_limit = hn::Set(di, static_cast<std::int32_t>(transform.transformed_count));
    std::array<std::int32_t, kBlockSize + kPadding> positions;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t first = 0; first < count && transform.transformed_count > 0; first += kBlockSize) {
        const std::size_t size = std::min(kBlockSize, count - first);
        std::size_t position_count = 0;
        for (std::size_t t = 0; t < size; t += hn::Lanes(d)) {
            const auto is_transformed = hn::And(hn::Lt(load_columns(d, columns + first + t, size - t), column_limit),
                                                hn::FirstN(di, HWY_MIN(size - t, kPadding)));
            hn::StoreU(hn::Compress(hn::Iota(di, static_cast<std::int32_t>(t)), is_transformed), di,
                       &positions[position_count]);
            position_count += hn::CountTrue(di, is_transformed);
        }
        for (const std::int32_t position : std::span(positions.data(), position_count)) {
            const std::size_t entry = first + static_cast<std::size_t>(position);
            const double centered = rows.get_value(first_entry + entry) - transform.centers[columns[entry]];
            values[entry] = static_cast<Real>(centered * transform.scales[columns[entry]]);
        }
    }
}

template <class Real>
void condition(const Rows& rows, const ColumnTransform& transform, Real* values) {
    rows.is_dense() ? condition_dense(rows, transform, values) : condition_sparse(rows, transform, values);
}

}  // namespace

constexpr auto& score_floats = score<float, float>;
constexpr auto& add_floats = add<float, float>;
constexpr auto& condition_floats = condition<float>;
constexpr auto& condition_doubles = condition<double>;

void score_doubles(const Rows& rows, const WeightLayout& layout, const double* weights, double* scores) {
    (rows.double_values != nullptr ? score<double, double> : score<float, double>)(rows, layout, weights, scores);
}

void add_doubles(const Rows& rows, const WeightLayout& layout, const double* factors, double* sum) {
    (rows.double_values != nullptr ? add<double, double> : add<float, double>)(rows, layout, factors, sum);
}

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(score_floats);
HWY_EXPORT(score_doubles);
HWY_EXPORT(add_floats);
HWY_EXPORT(add_doubles);
HWY_EXPORT(condition_floats);
HWY_EXPORT(condition_doubles);
HWY_EXPORT(sum_squares);

void score_rows(const Rows& rows, const WeightLayout& layout, const float* weights, float* scores) {
    HWY_DYNAMIC_DISPATCH(score_floats)(rows, layout, weights, scores);
}

void score_rows(const Rows& rows, const WeightLayout& layout, const double* weights, double* scores) {
    HWY_DYNAMIC_DISPATCH(score_doubles)(rows, layout, weights, scores);
}

void add_rows(const Rows& rows, const WeightLayout& layout, const float* factors, float* sum) {
    HWY_DYNAMIC_DISPATCH(add_floats)(rows, layout, factors, sum);
}

void add_rows(const Rows& rows, const WeightLayout& layout, const double* factors, double* sum) {
    HWY_DYNAMIC_DISPATCH(add_doubles)(rows, layout, factors, sum);
}

void condition_rows(const Rows& rows, const ColumnTransform& transform, float* values) {
    HWY_DYNAMIC_DISPATCH(condition_floats)(rows, transform, values);
}

void condition_rows(const Rows& rows, const ColumnTransform& transform, double* values) {
    HWY_DYNAMIC_DISPATCH(condition_doubles)(rows, transform, values);
}

float compute_squared_norm(const float* values, std::size_t count) {
    return HWY_DYNAMIC_DISPATCH(sum_squares)(values, count);
}

}  // namespace stampede
#endif
