#include "objective/dual_repair.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include <Eigen/Cholesky>

#include "kernels/linear.hpp"
#include "objective/weakly_regularized_features.hpp"

namespace stampede {
namespace {

using Eigen::Index;
using Matrix = RowMajorMatrix;

/// A sample of rows, with their dual variables and their values in the weakly regularized features and the intercept.
class SampledRows {
public:
    SampledRows(const LinearObjective& objective, std::size_t count, FunctionRef<void(const Chunk&)> write_duals)
        : objective_(objective),
          lanes_(objective.get_layout().get_padded_output_count()),
          ranges_(objective.sample_rows(count)),
          targets_(ranges_.size()),
          normalized_weights_(get_row_count()),
          derivatives_(ranges_.size() * lanes_),
          values_(Matrix::Zero(get_row_count(), std::ssize(objective.get_weakly_regularized_features()) +
                                                    (objective.get_layout().has_intercept ? 1 : 0))) {
        for (std::size_t i = 0; i < ranges_.size(); ++i) {
            const Rows row = objective.get_conditioning().read_exact_rows(ranges_[i], scratch_);
            const auto index = static_cast<Index>(i);
            targets_[i] = objective.get_target(ranges_[i].first);
            normalized_weights_[index] =
                objective.get_row_weight(ranges_[i].first) / static_cast<double>(objective.get_statistics().term_count);
            write_duals({.first = ranges_[i].first,
                         .rows = row,
                         .scored = {1, &targets_[i]},
                         .derivatives = &derivatives_[i * lanes_]});
            values_.row(index) = extract_weak_feature_values(objective, row);
        }
    }

    /// Changes the dual variables g to reduce Σ weight·g·x by `excess`, and leaves the remainder in `excess`. A
    /// variable is clamped to the conjugate's domain, and its row then gets a smaller change in the next iteration. The
    /// ridge term absorbs what costs less in the penalty, such as a component along collinear columns.
    void cancel_excess(Matrix& excess) {
        Eigen::VectorXd step_factors = Eigen::VectorXd::Ones(get_row_count());
        Eigen::VectorXd ridge = Eigen::VectorXd::Zero(values_.cols());
        std::ranges::transform(objective_.get_weakly_regularized_features(), ridge.begin(), [&](std::size_t j) {
            return objective_.get_penalty().get_l2(j) / objective_.get_statistics().traits.smoothness;
        });
        for (int iteration = 0; iteration < 50 && excess.cwiseAbs().maxCoeff() > kRoundingError / 10; ++iteration) {
            Matrix gram = values_.transpose() * normalized_weights_.cwiseProduct(step_factors).asDiagonal() * values_;
            gram.diagonal() = gram.diagonal().array() * (1 + 1e-10) + ridge.array() + 1e-300;
            const Matrix step = gram.ldlt().solve(-excess);
            const Matrix requested_change = step_factors.asDiagonal() * values_ * step;
            const Matrix previous_duals = get_duals();
            get_duals() += requested_change;
            objective_.get_loss().project_to_dual_domain(get_scored_rows(), derivatives_.data());
            const Matrix actual_change = get_duals() - previous_duals;
            excess +=
                values_.transpose() * normalized_weights_.asDiagonal() * actual_change + ridge.asDiagonal() * step;
            for (Index i = 0; i < get_row_count(); ++i) {
                if ((actual_change.row(i) - requested_change.row(i)).norm() > 0.5 * requested_change.row(i).norm())
                    step_factors[i] /= 16;
            }
        }
    }

    /// Adds `sign` times these rows' contribution to the mean g·x to `sums`, and returns their contribution to −mean
    /// ℓ*.
    double add_contribution(double* sums, double sign) {
        Buffer<double> conjugates(ranges_.size());
        Buffer<double> scratch(2 * derivatives_.size());
        objective_.get_loss().compute_conjugates(get_scored_rows(), derivatives_.data(), conjugates.data(),
                                                 scratch.data());
        double dual_loss = 0;
        Buffer<double> weighted(lanes_);
        for (std::size_t i = 0; i < ranges_.size(); ++i) {
            const double weight = sign * normalized_weights_[static_cast<Index>(i)];
            for (std::size_t k = 0; k < lanes_; ++k) weighted[k] = weight * derivatives_[i * lanes_ + k];
            add_rows(objective_.get_conditioning().read_exact_rows(ranges_[i], scratch_), objective_.get_layout(),
                     weighted.data(), sums);
            dual_loss -=
                weight * (conjugates[i] - derivatives_[i * lanes_] * objective_.get_score_offset(ranges_[i].first));
        }
        return dual_loss;
    }

    /// The rounding error of a mean over the rows.
    static constexpr double kRoundingError = 1e-15;

private:
    [[nodiscard]] Index get_row_count() const { return std::ssize(ranges_); }
    [[nodiscard]] ScoredRows get_scored_rows() const { return {ranges_.size(), targets_.data()}; }

    Eigen::Map<Matrix, 0, Eigen::OuterStride<>> get_duals() {
        return {derivatives_.data(), get_row_count(), static_cast<Index>(objective_.get_layout().output_count),
                static_cast<Index>(lanes_)};
    }

    const LinearObjective& objective_;
    std::size_t lanes_;
    std::vector<RowRange> ranges_;
    Buffer<double> targets_;
    Eigen::VectorXd normalized_weights_;
    Buffer<double> derivatives_;
    Matrix values_;
    Conditioning::Scratch scratch_;
};

}  // namespace

std::optional<double> repair_dual_point(const LinearObjective& objective, const double* weights, bool is_thorough,
                                        FunctionRef<void(const Chunk&)> write_duals, double* sums) {
    const WeightLayout& layout = objective.get_layout();
    const std::vector<std::size_t>& weak_features = objective.get_weakly_regularized_features();
    const ProblemStatistics& statistics = objective.get_statistics();
    Matrix excess = Matrix::Zero(std::ssize(weak_features) + (layout.has_intercept ? 1 : 0),
                                 static_cast<Index>(layout.output_count));
    for (Index k = 0; k < excess.cols(); ++k) {
        for (Index s = 0; s < std::ssize(weak_features); ++s) {
            const std::size_t j = weak_features[static_cast<std::size_t>(s)];
            const std::size_t index = layout.get_index(j, static_cast<std::size_t>(k));
            excess(s, k) = sums[index] + objective.get_penalty().get_l2(j) * weights[index];
        }
    }
    // The dual variables of softmax sum to zero over the classes, so only the centered excess can be canceled.
    if (statistics.traits.couples_outputs) excess.colwise() -= excess.rowwise().mean().eval();
    excess *= static_cast<double>(statistics.get_local_term_count()) / static_cast<double>(statistics.term_count);

    SampledRows rows(objective, get_weak_feature_sample_size(objective) * (is_thorough ? 16 : 1), write_duals);
    Buffer<double> change(layout.size());
    double dual_change = rows.add_contribution(change.data(), -1);
    rows.cancel_excess(excess);
    dual_change += rows.add_contribution(change.data(), 1);
    bool is_infeasible =
        layout.has_intercept && !(excess.bottomRows(1).cwiseAbs().maxCoeff() <= SampledRows::kRoundingError);
    statistics.communicator.allreduce_each(dual_change, is_infeasible);
    if (is_infeasible || !std::isfinite(dual_change)) return std::nullopt;
    statistics.communicator.allreduce_sum(change);
    std::ranges::transform(change, std::span(sums, change.size()), sums, std::plus());
    return dual_change;
}

}  // namespace stampede
