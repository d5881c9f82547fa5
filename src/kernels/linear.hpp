#pragma once

#include <cstddef>

#include "kernels/layout.hpp"
#include "kernels/rows.hpp"

namespace stampede {

/// scores = X·W + b, with `layout.get_padded_output_count()` elements a row. The double overloads here accept
/// `Rows::double_values`.
void score_rows(const Rows& rows, const WeightLayout& layout, const float* weights, float* scores);
void score_rows(const Rows& rows, const WeightLayout& layout, const double* weights, double* scores);

/// sum += Xᵀ·factors, and the column sums of `factors` to the intercepts if the layout has them.
void add_rows(const Rows& rows, const WeightLayout& layout, const float* factors, float* sum);
void add_rows(const Rows& rows, const WeightLayout& layout, const double* factors, double* sum);

/// The map x ← (x − center)·scale of each column. For dense rows the arrays cover all columns and are padded.
struct ColumnTransform {
    const double* centers = nullptr;
    const double* scales = nullptr;
    std::size_t transformed_count = 0;  ///< Later columns have center 0 and scale 1.
    /// The same arrays in float, to transform dense rows without low bits into floats.
    const float* float_centers = nullptr;
    const float* float_scales = nullptr;
};

/// Writes the transformed entries of `rows`, including their low bits, from the start of `values`.
void condition_rows(const Rows& rows, const ColumnTransform& transform, float* values);
void condition_rows(const Rows& rows, const ColumnTransform& transform, double* values);

/// Σ x² over `count` values.
float compute_squared_norm(const float* values, std::size_t count);

}  // namespace stampede
