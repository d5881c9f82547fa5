#include "kernels/compact.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "kernels/linear.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/compact.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

template <class D>
HWY_INLINE hn::Vec<D> load_entries(D d, const Rows& row, std::size_t t) {
    const auto x = row.values != nullptr ? hn::LoadU(d, row.values + row.starts[0] + t) : hn::Set(d, 1.0F);
    return keep_first(d, row.get_entry_count() - t, x);
}

HWY_INLINE float get_entry_value(const Rows& row, std::size_t t) {
    return row.values != nullptr ? row.values[row.starts[0] + t] : 1;
}

HWY_INLINE void copy_outputs(const float* from, std::size_t count, float* to) {
    const Narrow<float> d;
    for (std::size_t k = 0; k < count; k += hn::Lanes(d)) hn::StoreU(hn::LoadU(d, from + k), d, to + k);
}

/// Selects the local or the shared array without a branch.
HWY_INLINE std::atomic_ref<float> get_atomic_weight(const SplitVector& vector, std::size_t feature) {
    return std::atomic_ref((feature < vector.private_features ? vector.local : vector.shared)[kPadding + feature]);
}

/// Lists the entries whose features are shared, which are few, and prefetches their weights for writing.
HWY_INLINE std::size_t list_shared_entries(const Rows& rows, const SplitVector& weights, std::size_t* shared_entries) {
    const hn::CappedTag<std::int32_t, 8> d;
    const auto last_private = hn::Set(d, static_cast<std::int32_t>(weights.private_features) - 1);
    const std::size_t end = rows.starts[rows.count];
    std::size_t size = 0;
    for (std::size_t first = rows.starts[0]; first < end; first += 64) {
        std::uint64_t shared_mask = 0;
        for (std::size_t t = 0; t < 64 && first + t < end; t += hn::Lanes(d)) {
            std::array<std::uint8_t, 8> bits{};
            hn::StoreMaskBits(d, hn::Gt(load_columns(d, rows.columns + first + t, end - first - t), last_private),
                              bits.data());
            shared_mask |= std::uint64_t{bits[0]} << t;
        }
        for (; shared_mask != 0; shared_mask &= shared_mask - 1) {
            shared_entries[size] = first + static_cast<std::size_t>(std::countr_zero(shared_mask));
            __builtin_prefetch(weights.shared + kPadding + rows.columns[shared_entries[size++]], 1);
        }
    }
    return size;
}

/// An atomic access takes twice the instructions of a plain one, so the shared weights of a row are copied to the
/// worker's local vector, and the loops over the row access only that.
template <bool kHasValues>
void descend_sparse_rows(const Rows rows, const SplitVector weights, FunctionRef<float(std::size_t, float, float)> step,
                         Buffer<std::size_t>& scratch) {
    float* local = weights.local + kPadding;
    float* shared = weights.shared + kPadding;
    std::size_t* shared_entries = scratch.scratch(rows.get_entry_count());
    shared_entries[weights.private_features >= rows.width ? 0 : list_shared_entries(rows, weights, shared_entries)] =
        rows.starts[rows.count];
    for (std::size_t i = 0; i < rows.count; ++i) {
        const std::size_t count = rows.starts[i + 1] - rows.starts[i];
        const std::uint32_t* columns = rows.columns + rows.starts[i];
        const float* values = kHasValues ? rows.values + rows.starts[i] : nullptr;
        const std::size_t* copied_entry = shared_entries;
        for (; *shared_entries < rows.starts[i + 1]; ++shared_entries) {
            local[rows.columns[*shared_entries]] =
                std::atomic_ref(shared[rows.columns[*shared_entries]]).load(std::memory_order_relaxed);
        }
        const float squared_norm = kHasValues ? sum_squares(values, count) : static_cast<float>(count);
        const float factor = step(i, compute_sparse_dot<kHasValues>(columns, values, count, local), squared_norm);
        if (factor == 0) continue;
        add_sparse_row<kHasValues>(columns, values, count, factor, local);
        for (; copied_entry < shared_entries; ++copied_entry) {
            std::atomic_ref(shared[rows.columns[*copied_entry]])
                .store(local[rows.columns[*copied_entry]], std::memory_order_relaxed);
        }
    }
}

/// Calls visit(atomic reference to the weight, index in the compact copy), for a single output.
template <class Visit>
HWY_INLINE void for_each_atomic_weight(std::span<const std::uint32_t> features, const SplitVector vector, Visit visit) {
    for (std::size_t t = 0; t < features.size(); ++t) {
        visit(get_atomic_weight(vector, features[t]), kPadding + t);
    }
}

}  // namespace

float score_sparse(const Rows& view, const WeightLayout& layout, const float* weights, float* scores) {
    const Rows row = view;
    const Narrow<float> d;
    const std::size_t count = row.get_entry_count();
    const std::size_t padded_output_count = layout.get_padded_output_count();
    const float* first = weights + layout.get_intercept_block_size();
    auto squares = hn::Zero(d);
    auto sum = hn::Zero(d);
    for (std::size_t t = 0; t < count; t += hn::Lanes(d)) {
        const auto x = load_entries(d, row, t);
        squares = hn::MulAdd(x, x, squares);
        sum = hn::MulAdd(x, hn::LoadU(d, first + t), sum);
    }
    if (padded_output_count == 1) scores[0] = weights[0] + sum_lanes(d, sum);
    for (std::size_t k = 0; padded_output_count > 1 && k < padded_output_count; k += hn::Lanes(d)) {
        sum = hn::LoadU(d, weights + k);
        for (std::size_t t = 0; t < count; ++t) {
            sum =
                hn::MulAdd(hn::Set(d, get_entry_value(row, t)), hn::LoadU(d, first + t * padded_output_count + k), sum);
        }
        hn::StoreU(sum, d, scores + k);
    }
    return sum_lanes(d, squares);
}

void write_gradient(const Rows& view, const WeightLayout& layout, const float* derivatives, float* gradient) {
    const Rows row = view;
    const Narrow<float> d;
    const std::size_t count = row.get_entry_count();
    const std::size_t padded_output_count = layout.get_padded_output_count();
    float* first = gradient + layout.get_intercept_block_size();
    if (layout.has_intercept && padded_output_count == 1) {
        hn::StoreU(keep_first(d, 1, hn::Set(d, derivatives[0])), d, gradient);
    } else if (layout.has_intercept) {
        copy_outputs(derivatives, padded_output_count, gradient);
    }
    if (row.is_dense()) {
        for (std::size_t k = 0; k < layout.output_count; ++k, first += layout.get_output_stride()) {
            const auto derivative = hn::Set(d, derivatives[k]);
            for (std::size_t j = 0; j < count; j += hn::Lanes(d)) {
                hn::StoreU(hn::Mul(derivative, keep_first(d, count - j, hn::LoadU(d, row.values + j))), d, first + j);
            }
        }
    } else if (padded_output_count == 1) {
        const auto derivative = hn::Set(d, derivatives[0]);
        for (std::size_t t = 0; t < count; t += hn::Lanes(d)) {
            hn::StoreU(hn::Mul(derivative, load_entries(d, row, t)), d, first + t);
        }
    } else {
        for (std::size_t t = 0; t < count; ++t, first += padded_output_count) {
            const auto x = hn::Set(d, get_entry_value(row, t));
            for (std::size_t k = 0; k < padded_output_count; k += hn::Lanes(d)) {
                hn::StoreU(hn::Mul(x, hn::LoadU(d, derivatives + k)), d, first + k);
            }
        }
    }
}

void gather_weights(const WeightLayout& layout, std::span<const std::uint32_t> features, const SplitVector& from,
                    float* to) {
    const std::size_t intercept_block_size = layout.get_intercept_block_size();
    const std::size_t padded_output_count = layout.get_padded_output_count();
    copy_outputs(from.local, intercept_block_size, to);
    std::memset(to + intercept_block_size + features.size() * padded_output_count, 0, kOutputLanes * sizeof(float));
    if (padded_output_count == 1) {
        return for_each_atomic_weight(features, from, [to](auto weight, std::size_t index) {
            to[index] = weight.load(std::memory_order_relaxed);
        });
    }
    to += intercept_block_size;
    for (const std::size_t j : features) {
        if (j < from.private_features) {
            copy_outputs(from.local + intercept_block_size + j * padded_output_count, padded_output_count, to);
        } else {
            float* shared = from.shared + intercept_block_size + j * padded_output_count;
            HWY_UNROLL(8)
            for (std::size_t k = 0; k < padded_output_count; ++k)
                to[k] = std::atomic_ref(shared[k]).load(std::memory_order_relaxed);
        }
        to += padded_output_count;
    }
}

void scatter_weights(const WeightLayout& layout, std::span<const std::uint32_t> features, const float* from,
                     const SplitVector& to) {
    const std::size_t intercept_block_size = layout.get_intercept_block_size();
    const std::size_t padded_output_count = layout.get_padded_output_count();
    copy_outputs(from, intercept_block_size, to.local);
    if (padded_output_count == 1) {
        return for_each_atomic_weight(features, to, [from](auto weight, std::size_t index) {
            weight.store(from[index], std::memory_order_relaxed);
        });
    }
    from += intercept_block_size;
    for (const std::size_t j : features) {
        if (j < to.private_features) {
            copy_outputs(from, padded_output_count, to.local + intercept_block_size + j * padded_output_count);
        } else {
            float* shared = to.shared + intercept_block_size + j * padded_output_count;
            HWY_UNROLL(8)
            for (std::size_t k = 0; k < padded_output_count; ++k)
                std::atomic_ref(shared[k]).store(from[k], std::memory_order_relaxed);
        }
        from += padded_output_count;
    }
}

void descend_sparse(const Rows& rows, const SplitVector& weights, FunctionRef<float(std::size_t, float, float)> step,
                    Buffer<std::size_t>& scratch) {
    (rows.values != nullptr ? descend_sparse_rows<true> : descend_sparse_rows<false>)(rows, weights, step, scratch);
}

void broadcast_features(const WeightLayout& layout, std::span<const std::uint32_t> features, const float* from,
                        float* to) {
    const Narrow<float> d;
    const std::size_t padded_output_count = layout.get_padded_output_count();
    to += layout.get_intercept_block_size();
    if (padded_output_count == 1) {
        for (std::size_t t = 0; t < features.size(); t += hn::Lanes(d)) {
            hn::StoreU(hn::GatherIndex(d, from, load_columns(d, features.data() + t, features.size() - t)), d, to + t);
        }
        return;
    }
    for (const std::size_t j : features) {
        for (std::size_t k = 0; k < padded_output_count; k += hn::Lanes(d)) hn::StoreU(hn::Set(d, from[j]), d, to + k);
        to += padded_output_count;
    }
}

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(score_sparse);
HWY_EXPORT(write_gradient);
HWY_EXPORT(gather_weights);
HWY_EXPORT(scatter_weights);
HWY_EXPORT(descend_sparse);
HWY_EXPORT(broadcast_features);

float score_compact(const Rows& row, const WeightLayout& layout, const float* weights, float* scores) {
    if (!row.is_dense()) return HWY_DYNAMIC_DISPATCH(score_sparse)(row, layout, weights, scores);
    score_rows(row, layout, weights, scores);
    return compute_squared_norm(row.values, row.width);
}

void write_compact_gradient(const Rows& row, const WeightLayout& layout, const float* derivatives, float* gradient) {
    HWY_DYNAMIC_DISPATCH(write_gradient)(row, layout, derivatives, gradient);
}

void gather_compact(const WeightLayout& layout, std::span<const std::uint32_t> features, const SplitVector& from,
                    float* to) {
    HWY_DYNAMIC_DISPATCH(gather_weights)(layout, features, from, to);
}

void scatter_compact(const WeightLayout& layout, std::span<const std::uint32_t> features, const float* from,
                     const SplitVector& to) {
    HWY_DYNAMIC_DISPATCH(scatter_weights)(layout, features, from, to);
}

void apply_sgd_steps(const Rows& rows, const SplitVector& weights, FunctionRef<float(std::size_t, float, float)> step,
                     Buffer<std::size_t>& scratch) {
    HWY_DYNAMIC_DISPATCH(descend_sparse)(rows, weights, step, scratch);
}

void broadcast_compact(const WeightLayout& layout, std::span<const std::uint32_t> features, const float* from,
                       float* to) {
    HWY_DYNAMIC_DISPATCH(broadcast_features)(layout, features, from, to);
}

}  // namespace stampede
#endif
