#include "solvers/full_batch/hessian_approximation.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "solvers/feature_frequency.hpp"

namespace stampede {
namespace {

class DiagonalHessian final : public HessianApproximation {
public:
    explicit DiagonalHessian(LinearObjective& objective)
        : objective_(objective), inverse_(objective.get_layout().size()) {}

    void refresh(const double* weights, const SmoothedLoss* smoothing, bool /*enlarges_sample*/,
                 double damping) override {
        const WeightLayout& layout = objective_.get_layout();
        const bool is_coupled = objective_.get_statistics().traits.couples_outputs;
        objective_.sweep(weights, inverse_.data(), {.squares_values = true}, [&](const Chunk& chunk) {
            write_curvatures(objective_, smoothing, chunk);
            std::transform(chunk.scratch, chunk.scratch + chunk.rows.count * layout.get_padded_output_count(),
                           chunk.derivatives, [&](double h) { return is_coupled ? h * (1 - h) : h; });
        });
        // Rows with little curvature may have more after the step, so every feature gets a tenth of the mean curvature.
        const double total = sum_over_weights(layout, objective_.get_pool(),
                                              [&](std::size_t, std::size_t index) { return inverse_[index]; });
        const double min_curvature = damping + 0.1 * total / (objective_.get_mean_squared_norm() + 1e-30) /
                                                   static_cast<double>(layout.output_count);
        for (std::size_t k = 0; k < layout.output_count; ++k) inverse_[k] = 1 / (inverse_[k] + min_curvature);
        for_all_weights(layout, objective_.get_pool(), [&](std::size_t j, std::size_t index) {
            inverse_[index] = 1 / (inverse_[index] + objective_.get_penalty().get_l2(j) +
                                   min_curvature * estimate_mean_square(objective_, j));
        });
    }

    void solve(double* vector) const override {
        objective_.get_pool().for_each_range(inverse_.size(), [&](std::size_t begin, std::size_t end) {
            for (std::size_t index = begin; index < end; ++index) vector[index] *= inverse_[index];
        });
    }

    [[nodiscard]] std::string_view get_name() const override { return "diagonal"; }
    void serialize(StateArchive& archive) override { archive(inverse_); }

private:
    LinearObjective& objective_;
    Buffer<double> inverse_;
};

}  // namespace

void write_curvatures(const LinearObjective& objective, const SmoothedLoss* smoothing, const Chunk& chunk) {
    if (smoothing != nullptr) return smoothing->evaluate(chunk);
    objective.get_loss().evaluate(chunk.scored, chunk.losses, chunk.derivatives);
    objective.get_loss().compute_curvatures(chunk.scored, chunk.derivatives, chunk.scratch);
}

double estimate_mean_square(const LinearObjective& objective, std::size_t feature) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const double entry_square = objective.get_mean_squared_norm() * static_cast<double>(statistics.term_count) /
                                static_cast<double>(statistics.entry_count);
    return std::max(entry_square, 1e-30) / compute_inverse_frequency(statistics, feature);
}

double compute_mean_curvature(const ProblemStatistics& statistics, const double* curvatures) {
    double sum = 0;
    for (const double h : std::span(curvatures, statistics.layout.output_count))
        sum += statistics.traits.couples_outputs ? h * (1 - h) : h;
    return sum / static_cast<double>(statistics.layout.output_count);
}

// A sparse entry takes the time of several multiplications, and so does a row's loss.
double estimate_pass_cost(const ProblemStatistics& statistics) {
    const auto single_output_cost = static_cast<double>(statistics.entry_count * (statistics.layout.is_dense ? 4 : 20) +
                                                        200 * statistics.term_count);
    return single_output_cost * std::sqrt(static_cast<double>(statistics.layout.output_count));
}

double estimate_hessian_cost(const Objective& objective, bool is_shared) {
    return std::min(estimate_matrix_hessian_cost(objective.get_statistics(), is_shared),
                    estimate_row_space_hessian_cost(objective, is_shared));
}

double estimate_hessian_bytes(const Objective& objective, bool is_shared) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const auto outputs = static_cast<double>(is_shared ? 1 : statistics.layout.output_count);
    const auto threads = static_cast<double>(objective.get_pool().get_worker_count());
    const auto width = static_cast<double>(statistics.layout.feature_count + kPadding);
    if (estimate_row_space_hessian_cost(objective, is_shared) < estimate_matrix_hessian_cost(statistics, is_shared)) {
        // The Gram matrix, a factor for each output, and for each thread one temporary and one block of dense rows.
        const double block_rows = kOutputLanes * (statistics.layout.is_dense ? 4.0 : 1.0);
        return sizeof(double) * (std::pow(statistics.term_count, 2) * (1 + outputs + std::min(outputs, threads)) +
                                 threads * block_rows * width);
    }
    // The matrix, its factor, a temporary, and each thread's partial sums. Before those are allocated, `ColumnBasis`
    // needs up to five matrices of one output, and partial sums too.
    const double block_count = outputs * (statistics.traits.couples_outputs ? outputs : 1);
    return sizeof(double) * std::pow(width, 2) * std::max(block_count * (3 + threads), 5 + threads);
}

std::unique_ptr<HessianApproximation> make_hessian(LinearObjective& objective, bool is_shared) {
    return estimate_row_space_hessian_cost(objective, is_shared) <
                   estimate_matrix_hessian_cost(objective.get_statistics(), is_shared)
               ? make_row_space_hessian(objective, is_shared)
               : make_matrix_hessian(objective, is_shared);
}

std::unique_ptr<HessianApproximation> make_preconditioner(LinearObjective& objective, double max_pass_count) {
    if (!objective.get_penalty().has_threshold() &&
        estimate_hessian_cost(objective, true) < max_pass_count * estimate_pass_cost(objective.get_statistics()))
        return make_hessian(objective, true);
    return std::make_unique<DiagonalHessian>(objective);
}

}  // namespace stampede
