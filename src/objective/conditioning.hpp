#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "data/samples.hpp"
#include "kernels/layout.hpp"
#include "objective/epoch_order.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

struct ConditioningOptions {
    bool intercept = true;  ///< Centering requires an unpenalized intercept to compensate for it.
    bool allows_centering = true;
    bool scale = true;
    bool standardize = false;
    double l2 = 0;  ///< Limits how much a small column is scaled up.
};

/// The change of variables x ← (x − center)·scale that solvers work in. It is applied to a few rows at a time, so the
/// data set is never copied. It does not change the optimum: scales are powers of two, and the penalty is converted.
class Conditioning {
public:
    Conditioning(const Samples& samples, std::span<const double> row_weights, const ConditioningOptions& options,
                 const ThreadPool& pool);

    /// Storage for a transformed copy of adjacent rows.
    struct Scratch {
        Buffer<float> float_values;
        Buffer<double> double_values;
        Buffer<std::uint64_t> starts;

        /// The sparsity pattern of `rows` without values, with entries numbered from 0.
        Rows copy_pattern(const Rows& rows);
    };

    /// The conditioned rows, rounded to float, for stochastic steps.
    [[nodiscard]] Rows read_float_rows(RowRange range, Scratch& scratch) const;
    /// The conditioned rows in double precision, for the objective, the gradient and the duality gap.
    [[nodiscard]] Rows read_exact_rows(RowRange range, Scratch& scratch) const;

    [[nodiscard]] bool is_identity() const { return !is_centered_ && !is_scaled_ && samples_.column_shifts.empty(); }
    [[nodiscard]] bool is_centered() const { return is_centered_; }
    [[nodiscard]] bool is_scaled() const { return is_scaled_; }

    /// See `Penalty::feature_scales`.
    [[nodiscard]] Buffer<double> compute_feature_scales() const;
    /// See the function of the same name in column_moments.hpp; these are in the solver's units.
    [[nodiscard]] std::vector<double> estimate_rounding_variances() const;

    void convert_to_user_weights(const WeightLayout& layout, double* weights) const;
    void convert_from_user_weights(const WeightLayout& layout, double* weights) const;
    void convert_to_user_gradient(const WeightLayout& layout, double* gradient) const;

private:
    [[nodiscard]] Rows read_stored_rows(RowRange range) const;
    /// The total that is subtracted from the user's values of a column.
    [[nodiscard]] double get_origin(std::size_t column) const;

    const Samples& samples_;
    bool has_intercept_;
    Buffer<double> centers_;
    Buffer<double> scales_;
    Buffer<float> float_centers_;  ///< Like `float_scales_`, only for dense rows.
    Buffer<float> float_scales_;
    std::vector<double> deviations_;     ///< Empty unless standardizing.
    std::size_t transformed_count_ = 0;  ///< Later columns have center 0 and scale 1.
    bool is_centered_ = false;
    bool is_scaled_ = false;
};

}  // namespace stampede
