#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "kernels/layout.hpp"
#include "losses/loss.hpp"
#include "objective/epoch_order.hpp"
#include "objective/penalty.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

class LinearObjective;

/// The properties of an objective that are known before it is evaluated.
struct ProblemStatistics {
    WeightLayout layout;
    LossTraits traits;
    std::size_t term_count = 0;
    std::size_t entry_count = 0;       ///< The total size of the terms' supports.
    std::size_t range_length = 1;      ///< The number of adjacent terms that an epoch may visit together.
    bool is_sorted_by_target = false;  ///< Whether adjacent terms have similar targets.
    /// For each feature, the number of terms that depend on it; empty when dense.
    std::span<const std::uint64_t> column_nonzero_counts;
    /// Whether `column_nonzero_counts` is in descending order.
    bool is_sorted_by_frequency = true;
    const Pager* pager = nullptr;  ///< Set when the terms are on disk.
    /// The members above describe the terms of all ranks, so that all ranks make the same decisions.
    Communicator communicator{};
    std::size_t remote_term_count = 0;

    [[nodiscard]] std::size_t get_local_term_count() const { return term_count - remote_term_count; }
    /// The number of local terms in a sample of `count` terms from all ranks.
    [[nodiscard]] std::size_t get_local_sample_size(std::size_t count) const {
        return (count * get_local_term_count() + term_count - 1) / term_count;
    }
};

/// The results of one pass over the terms.
struct Evaluation {
    double loss = 0;
    double surrogate = 0;                 ///< The smoothed loss if the gradient is of that, and otherwise `loss`.
    double dual_loss = 0;                 ///< −mean ℓ*(g), for the dual variables g.
    bool is_separated = false;            ///< Whether every row is classified correctly.
    std::vector<double> positive_sums{};  ///< See `DerivativeTotals`.
    std::vector<double> negative_sums{};
};

/// Evaluates terms for one worker, a range at a time.
///
/// A sparse term reads a compact copy of the parameters: the intercept block, then the outputs of each feature in its
/// support. For a dense term, the compact copy is the whole vector.
class alignas(128) TermEvaluator {
public:
    virtual ~TermEvaluator() = default;

    /// Makes `range` the current range, and prefetches `next`.
    virtual void open_range(RowRange range, RowRange next) = 0;
    /// The support of the range's i-th term, and the concatenated supports of all its terms.
    [[nodiscard]] virtual std::span<const std::uint32_t> get_support(std::size_t i) const = 0;
    [[nodiscard]] virtual std::span<const std::uint32_t> get_all_supports() const = 0;

    /// Writes the compact gradient of the i-th term, and returns a bound on its curvature, or 0 if none is known.
    virtual float compute_gradient(std::size_t i, const float* weights, float* gradient) = 0;

    /// Adds the gradients of the range to the full-size vector `sum`, unless it is null. Returns the sum of the terms.
    virtual double add_gradients(const float* weights, float* sum) = 0;
    virtual double add_gradients(const double* weights, double* sum) = 0;

    /// Set when a term has a nonzero gradient. The caller may reset it.
    bool has_nonzero_gradient = false;
};

/// The mean of n terms plus a penalty: the loss of a linear model, or a user-defined sum.
class Objective {
public:
    Objective(const Objective&) = delete;
    Objective& operator=(const Objective&) = delete;
    virtual ~Objective() = default;

    [[nodiscard]] const ProblemStatistics& get_statistics() const { return statistics_; }
    [[nodiscard]] const WeightLayout& get_layout() const { return statistics_.layout; }
    [[nodiscard]] const Penalty& get_penalty() const { return penalty_; }
    [[nodiscard]] const ThreadPool& get_pool() const { return pool_; }
    [[nodiscard]] const Communicator& get_communicator() const { return statistics_.communicator; }

    /// The interface for solvers that need the rows of a linear model; null for other objectives.
    [[nodiscard]] virtual LinearObjective* get_linear_access() { return nullptr; }
    [[nodiscard]] virtual const LinearObjective* get_linear_access() const { return nullptr; }

    /// The mean of the terms and, unless `gradient` is null, its gradient.
    virtual Evaluation evaluate(const double* weights, double* gradient) = 0;

    [[nodiscard]] double compute_penalty(const double* weights) const {
        return penalty_.compute_value(get_layout(), pool_, weights);
    }

    /// Whether weak duality gives a lower bound on F*. If so, the objective is linear: see
    /// `LinearObjective::compute_lower_bound`.
    [[nodiscard]] bool has_dual_bound() const {
        return statistics_.traits.has_conjugate && penalty_.bounds_weights() && !penalty_.custom_prox;
    }

    [[nodiscard]] virtual std::unique_ptr<TermEvaluator> make_term_evaluator() const = 0;

    /// Prefetches the index entries of a range that will soon be the `next` of `TermEvaluator::open_range`.
    virtual void prefetch_row_starts(RowRange /*range*/) const {}

    /// The curvature of a typical term near `weights`, whose inverse is a stable step size for one term.
    [[nodiscard]] virtual double estimate_term_curvature(const double* weights) const = 0;

    /// The curvature of the mean of `batch_size` terms, which is lower if their directions differ.
    [[nodiscard]] virtual double estimate_batch_curvature(const double* weights, std::size_t /*batch_size*/) const {
        return estimate_term_curvature(weights);
    }

    /// Estimates the Hessian's diagonal at `weights` for the output of highest curvature, summed over each range of
    /// features [ends[k − 1], ends[k]). The intercept is in the first sum.
    [[nodiscard]] virtual std::vector<double> estimate_hessian_diagonal_sums(const double* weights,
                                                                             std::span<const std::size_t> ends) const {
        std::vector<double> sums(ends.size());
        if (get_layout().is_dense) sums[0] = estimate_term_curvature(weights);
        return sums;
    }

    /// Estimates the largest decrease in F that changing one weight can achieve, without the Hessian at `weights`, in
    /// which one nearly saturated outlier can hide the other rows. It is 0 if there is no estimate.
    [[nodiscard]] virtual double estimate_coordinate_decrease(const double* /*weights*/,
                                                              const double* /*subgradient*/) const {
        return 0;
    }

    /// The typical distance between two targets, divided by `LossTraits::derivative_scale`.
    [[nodiscard]] virtual double get_residual_scale() const { return 1; }

    /// Converts weights, or a gradient, from the solvers' units to the user's.
    virtual void convert_to_user_weights(double* /*weights*/) const {}
    virtual void convert_to_user_gradient(double* /*gradient*/) const {}

protected:
    Objective(const ThreadPool& pool, Penalty penalty) : pool_(pool), penalty_(std::move(penalty)) {}

    const ThreadPool& pool_;
    Penalty penalty_;
    ProblemStatistics statistics_;
};

}  // namespace stampede
