// L-BFGS from zero, with a bisection line search on the directional derivative. The derivative of a scalar loss is a
// central difference of width μ, which also smooths nonsmooth losses. The L1 penalty is smoothed over the same width,
// constraints are quadratic penalties of strength 1/μ, and μ decreases in stages.

#include "support/reference_optimum.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <limits>
#include <ranges>
#include <utility>
#include <vector>

#include <Eigen/Core>

namespace stampede::testing {
namespace {

/// One row for each output; one column for each feature and, last, the intercept.
using Matrix = Eigen::MatrixXd;
using Eigen::Index;

double compute_inner_product(const Matrix& a, const Matrix& b) {
    return a.cwiseProduct(b).sum();
}

/// The gradient in standardized variables v, where wⱼ = scaleⱼ·vⱼ and b = v₀ − Σ meanⱼ·wⱼ.
class SmoothedObjective {
public:
    explicit SmoothedObjective(const Problem& problem)
        : problem_(problem), column_count_(static_cast<Index>(problem.get_column_count())), rows_(problem.x.size()) {
        const auto class_count = static_cast<Index>(std::ranges::max(problem.y)) + 1;
        output_count_ = has_class_labels(problem.get_loss()) && class_count > 2 ? class_count : 1;
        means_.setZero(column_count_);
        scales_.setOnes(column_count_);
        // Unscaled gradients of a wide problem stay in the span of the rows, and a norm constraint is isotropic.
        const bool is_scaled = problem.get_column_count() < problem.x.size() && !problem.options.max_norm;
        for (Index j = 0; j < column_count_; ++j) {
            const auto [mean, deviation] = problem.compute_column_moments(j);
            if (problem.options.intercept) means_[j] = mean;
            if (is_scaled && deviation > 0) scales_[j] = 1 / std::sqrt(deviation * deviation + 4 * problem.get_l2());
        }
        for (std::size_t i = 0; i < rows_.size(); ++i) {
            for (Index j = 0; j < column_count_; ++j) {
                if (problem.x[i][j] != 0) rows_[i].emplace_back(j, problem.x[i][j]);
            }
            if (problem.options.intercept) rows_[i].emplace_back(column_count_, 1);
        }
    }

    [[nodiscard]] Matrix make_zero() const { return Matrix::Zero(output_count_, column_count_ + 1); }

    [[nodiscard]] Matrix compute_gradient(const Matrix& variables, double width) const {
        const Matrix weights = convert_to_weights(variables);
        Matrix gradient = make_zero();
        const double total_weight = problem_.get_total_weight();
        std::vector<double> values(output_count_);
        for (std::size_t i = 0; i < rows_.size(); ++i) {
            if (problem_.get_row_weight(i) == 0) continue;
            std::ranges::fill(values, 0);
            for (const auto& [j, x] : rows_[i]) add_scaled(x, weights.data() + j * output_count_, values.data());
            convert_to_derivatives(problem_.y[i], width, values);
            const double factor = problem_.get_row_weight(i) / total_weight;
            for (const auto& [j, x] : rows_[i])
                add_scaled(factor * x, values.data(), gradient.data() + j * output_count_);
        }
        const TrainOptions& options = problem_.options;
        const double norm = weights.leftCols(column_count_).norm();
        const double excess = options.max_norm && norm > *options.max_norm ? 1 - *options.max_norm / norm : 0;
        const double l2 = problem_.get_l2() + excess / width;
        for (Index j = 0; j < column_count_; ++j) {
            for (Index k = 0; k < output_count_; ++k) {
                const double w = weights(k, j);
                const double penalty = l2 * w + options.l1.value_or(0) * std::clamp(w / width, -1.0, 1.0) +
                                       (options.nonnegative ? std::min(w, 0.0) / width : 0);
                gradient(k, j) = scales_[j] * (gradient(k, j) + penalty - means_[j] * gradient(k, column_count_));
            }
        }
        return gradient;
    }

    /// The exact objective, after projection onto the constraints.
    [[nodiscard]] double compute_value(const Matrix& variables) const {
        Matrix weights = convert_to_weights(variables);
        auto penalized = weights.leftCols(column_count_);
        if (problem_.options.nonnegative) penalized = penalized.cwiseMax(0);
        if (problem_.options.max_norm) penalized *= std::min(1.0, *problem_.options.max_norm / penalized.norm());
        return problem_.compute_objective(Coefficients(weights.data(), weights.data() + weights.size()));
    }

private:
    void add_scaled(double factor, const double* source, double* target) const {
        for (Index k = 0; k < output_count_; ++k) target[k] += factor * source[k];
    }

    [[nodiscard]] Matrix convert_to_weights(Matrix variables) const {
        for (Index j = 0; j < column_count_; ++j) {
            variables.col(j) *= scales_[j];
            add_scaled(-means_[j], &variables(0, j), &variables(0, column_count_));
        }
        return variables;
    }

    void convert_to_derivatives(double label, double width, std::vector<double>& scores) const {
        if (problem_.get_loss() == Loss::logistic && scores.size() > 1) {
            const auto label_index = static_cast<std::size_t>(label);
            const double log_partition = problem_.compute_row_loss(label, scores) + scores[label_index];
            for (double& score : scores) score = std::exp(score - log_partition);
            scores[label_index] -= 1;
            return;
        }
        for (std::size_t k = 0; k < scores.size(); ++k) {
            const double target = scores.size() > 1 ? static_cast<double>(label == static_cast<double>(k)) : label;
            const auto compute_loss = [&](double score) {
                score_scratch_[0] = score;
                return problem_.compute_row_loss(target, score_scratch_);
            };
            scores[k] = (compute_loss(scores[k] + width) - compute_loss(scores[k] - width)) / (2 * width);
        }
    }

    const Problem& problem_;
    Index column_count_;
    Index output_count_ = 1;
    std::vector<std::vector<std::pair<Index, double>>> rows_;
    Eigen::VectorXd means_;
    Eigen::VectorXd scales_;
    mutable std::vector<double> score_scratch_{0};
};

struct CurvaturePair {
    Matrix step;
    Matrix gradient_change;
    double product = 0;
};

Matrix compute_direction(const std::deque<CurvaturePair>& history, const Matrix& gradient) {
    Matrix direction = -gradient;
    std::vector<double> alphas;
    for (const auto& [s, y, product] : std::views::reverse(history))
        direction -= alphas.emplace_back(compute_inner_product(s, direction) / product) * y;
    if (!history.empty()) direction *= history.back().product / history.back().gradient_change.squaredNorm();
    for (const auto& [s, y, product] : history) {
        direction += (alphas.back() - compute_inner_product(y, direction) / product) * s;
        alphas.pop_back();
    }
    return direction;
}

void minimize_stage(const SmoothedObjective& objective, double width, double tolerance, Matrix& variables) {
    constexpr int kMaxIterations = 500;
    constexpr int kMaxBisections = 60;
    constexpr std::size_t kHistorySize = 30;
    std::deque<CurvaturePair> history;
    Matrix gradient = objective.compute_gradient(variables, width);
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
        const Matrix direction = compute_direction(history, gradient);
        const double initial_derivative = compute_inner_product(gradient, direction);
        if (!(initial_derivative < -tolerance)) return;
        double lower = 0;
        double upper = std::numeric_limits<double>::infinity();
        double step_size = 1;
        Matrix next_gradient;
        for (int bisection = 0;; ++bisection) {
            if (bisection == kMaxBisections) return;
            next_gradient = objective.compute_gradient(variables + step_size * direction, width);
            const double ratio = compute_inner_product(next_gradient, direction) / initial_derivative;
            if (ratio > -0.3 && ratio < 0.9) break;
            (ratio > 0 ? lower : upper) = step_size;
            step_size = std::isfinite(upper) ? (lower + upper) / 2 : 2 * step_size;
        }
        CurvaturePair& pair = history.emplace_back(step_size * direction, next_gradient - gradient);
        pair.product = compute_inner_product(pair.step, pair.gradient_change);
        variables += pair.step;
        gradient = next_gradient;
        if (history.size() > kHistorySize) history.pop_front();
    }
}

}  // namespace

double compute_reference_optimum(const Problem& problem) {
    constexpr int kStageCount = 5;
    constexpr double kRelativeTolerance = 1e-11;
    const SmoothedObjective objective(problem);
    const TrainOptions& options = problem.options;
    const bool is_smooth = problem.get_loss() != Loss::hinge && problem.get_loss() != Loss::quantile && !options.l1 &&
                           !options.nonnegative && !options.max_norm;
    Matrix variables = objective.make_zero();
    double optimum = objective.compute_value(variables);
    for (int stage = is_smooth ? kStageCount - 1 : 1; stage <= kStageCount; ++stage) {
        minimize_stage(objective, std::pow(0.1, stage), kRelativeTolerance * optimum, variables);
        optimum = std::min(optimum, objective.compute_value(variables));
    }
    return optimum;
}

}  // namespace stampede::testing
