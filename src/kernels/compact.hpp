#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/function_ref.hpp"
#include "kernels/layout.hpp"
#include "kernels/rows.hpp"

// A stochastic step works on a compact, private copy of the parameters that its row uses: the intercept block, then the
// outputs of each of the row's features. Vector loads are allowed on that copy, but not on concurrently written memory.

namespace stampede {

/// Writes one row's scores from compact weights, and returns ‖x‖².
float score_compact(const Rows& row, const WeightLayout& layout, const float* weights, float* scores);

/// Writes derivatives ⊗ x in compact form, zero up to the end of the last vector.
void write_compact_gradient(const Rows& row, const WeightLayout& layout, const float* derivatives, float* gradient);

/// A parameter vector whose first `private_features` features, and its intercepts, are local to a worker. Other
/// threads may be using the rest, which is accessed only through relaxed atomics.
struct SplitVector {
    float* local = nullptr;
    float* shared = nullptr;
    std::size_t private_features = 0;
};

void gather_compact(const WeightLayout& layout, std::span<const std::uint32_t> features, const SplitVector& from,
                    float* to);
void scatter_compact(const WeightLayout& layout, std::span<const std::uint32_t> features, const float* from,
                     const SplitVector& to);

/// For each sparse row of one output: adds step(row, w·x, ‖x‖²) times the row to the weights.
/// `weights.local` has an element for every feature.
void apply_sgd_steps(const Rows& rows, const SplitVector& weights, FunctionRef<float(std::size_t, float, float)> step,
                     Buffer<std::size_t>& scratch);

/// Writes from[feature] for each output of each of `features`, in compact form. No thread may be writing to `from`.
void broadcast_compact(const WeightLayout& layout, std::span<const std::uint32_t> features, const float* from,
                       float* to);

}  // namespace stampede
