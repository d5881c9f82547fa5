// With fewer rows than weights, H = D + XᵀCX is cheaper to invert in the space of the rows (Woodbury's identity).
// Put u = C·(X·d + b), where d is the step in the weights and b that in the intercept. Then H·(d, b) = (v, v₀) becomes
//     (C⁻¹ + X·D⁻¹·Xᵀ)·u = X·D⁻¹·v + b,    Σu = v₀,    d = D⁻¹·(v − Xᵀu).

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/linear.hpp"
#include "solvers/feature_frequency.hpp"
#include "solvers/full_batch/cholesky.hpp"
#include "solvers/full_batch/hessian_approximation.hpp"

namespace stampede {
namespace {

using Eigen::Index;

class RowSpaceHessian final : public HessianApproximation {
public:
    RowSpaceHessian(LinearObjective& objective, bool is_shared)
        : objective_(objective),
          layout_(objective.get_layout()),
          row_count_(static_cast<Index>(objective.get_statistics().term_count)),
          inverse_l2_(layout_.feature_count),
          roots_(row_count_, is_shared ? 1 : static_cast<Index>(layout_.output_count)),
          factors_(static_cast<std::size_t>(roots_.cols())) {
        // With a smaller relative penalty, v − Xᵀu would be only rounding error.
        constexpr double kMinRelativePenalty = 1e-10;
        for (std::size_t j = 0; j < layout_.feature_count; ++j)
            inverse_l2_[j] = 1 / std::max(objective.get_penalty().get_l2(j),
                                          kMinRelativePenalty * estimate_mean_square(objective, j));
        compute_row_products();
    }

    void refresh(const double* weights, const SmoothedLoss* smoothing, bool /*enlarges_sample*/,
                 double damping) override {
        objective_.sweep(weights, nullptr, {}, [&](const Chunk& chunk) {
            write_curvatures(objective_, smoothing, chunk);
            for (std::size_t i = 0; i < chunk.rows.count; ++i) {
                const auto row = static_cast<Index>(chunk.first + i);
                // Damping above the penalty's curvature would freeze the scores of rows that have no curvature.
                const double row_damping = std::min(chunk.normalized_weights[i] * damping, 1e-3 / products_(row, row));
                const double* row_values = chunk.scratch + i * layout_.get_padded_output_count();
                for (Index m = 0; m < roots_.cols(); ++m) {
                    const double curvature = roots_.cols() == 1
                                                 ? compute_mean_curvature(objective_.get_statistics(), row_values)
                                                 : row_values[m];
                    roots_(row, m) = chunk.normalized_weights[i] > 0
                                         ? std::sqrt(chunk.normalized_weights[i] * curvature + row_damping)
                                         : 0;
                }
            }
        });
        factorize();
    }

    void solve(double* vector) const override {
        Buffer<double> scaled_vector(layout_.size());
        for_all_weights(layout_, objective_.get_pool(), [&](std::size_t j, std::size_t index) {
            scaled_vector[index] = inverse_l2_[j] * vector[index];
        });
        Eigen::MatrixXd multipliers(row_count_, layout_.output_count);
        objective_.sweep(scaled_vector.data(), nullptr, {.adds_score_offsets = false}, [&](const Chunk& chunk) {
            for_each_score(chunk, multipliers,
                           [&](double& multiplier, std::size_t index) { multiplier = chunk.scored.scores[index]; });
        });
        objective_.get_pool().for_each(layout_.output_count, [&](std::size_t k) {
            auto multiplier = multipliers.col(static_cast<Index>(k));
            multiplier = solve_rows(k, multiplier);
            if (!layout_.has_intercept) return;
            const Eigen::VectorXd unit_solution = solve_rows(k, Eigen::VectorXd::Ones(row_count_));
            vector[k] = (vector[k] - multiplier.sum()) / unit_solution.sum();
            multiplier += vector[k] * unit_solution;
        });
        objective_.sweep(nullptr, scaled_vector.data(), {}, [&](const Chunk& chunk) {
            for_each_score(chunk, multipliers, [&](double multiplier, std::size_t index) {
                chunk.derivatives[index] =
                    multiplier / chunk.normalized_weights[index / layout_.get_padded_output_count()];
            });
        });
        for_all_weights(layout_, objective_.get_pool(), [&](std::size_t j, std::size_t index) {
            vector[index] = inverse_l2_[j] * (vector[index] - scaled_vector[index]);
        });
    }

    [[nodiscard]] std::string_view get_name() const override { return "row-space"; }

    void serialize(StateArchive& archive) override {
        archive.serialize_bytes(roots_.data(), static_cast<std::size_t>(roots_.size()) * sizeof(double));
        if (archive.is_restoring()) factorize();
    }

private:
    /// Calls visit(entry of `row_matrix`, index among the chunk's scores).
    template <class Visit>
    void for_each_score(const Chunk& chunk, Eigen::MatrixXd& row_matrix, Visit visit) const {
        for (std::size_t i = 0; i < chunk.rows.count; ++i) {
            for (std::size_t k = 0; k < layout_.output_count; ++k)
                visit(row_matrix(static_cast<Index>(chunk.first + i), static_cast<Index>(k)),
                      i * layout_.get_padded_output_count() + k);
        }
    }

    /// The lower half of X·D⁻¹·Xᵀ: the scoring kernel, with a block of rows as its outputs.
    void compute_row_products() {
        const std::size_t rows = objective_.get_statistics().term_count;
        const WeightLayout block_layout{layout_.feature_count, layout_.is_dense ? 4 * kOutputLanes : kOutputLanes,
                                        layout_.is_dense};
        const std::size_t block_row_count = block_layout.output_count;
        products_.setZero(row_count_, row_count_);
        std::vector<Buffer<double>> block_weights(objective_.get_pool().get_thread_count());
        objective_.get_pool().for_each_queued(
            (rows + block_row_count - 1) / block_row_count, [&](std::size_t index, std::size_t thread) {
                Conditioning::Scratch scratch;
                const auto read_block = [&](std::size_t first) {
                    return objective_.get_conditioning().read_exact_rows(
                        {first, std::min(block_row_count, rows - first)}, scratch);
                };
                double* weights = block_weights[thread].scratch(block_layout.size());
                const auto write_block = [&](double factor) {
                    const Rows row_values = read_block(index * block_row_count);
                    for (std::size_t k = 0; k < row_values.count; ++k) {
                        row_values.slice(k, 1).for_each_in_row([&](std::size_t j, double x) {
                            weights[block_layout.get_index(j, k)] = factor * inverse_l2_[j] * x;
                        });
                    }
                    return static_cast<Index>(row_values.count);
                };
                const Index width = write_block(1);
                Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> scores(block_row_count,
                                                                                              block_row_count);
                for (std::size_t first = index * block_row_count; first < rows; first += block_row_count) {
                    const Rows other_rows = read_block(first);
                    const auto count = static_cast<Index>(other_rows.count);
                    score_rows(other_rows, block_layout, weights, scores.data());
                    products_.block(static_cast<Index>(first), static_cast<Index>(index * block_row_count), count,
                                    width) = scores.topLeftCorner(count, width);
                }
                write_block(0);
            });
    }

    /// Factorizes I + √C·X·D⁻¹·Xᵀ·√C, which is defined even if some curvatures are 0.
    void factorize() {
        objective_.get_pool().for_each(factors_.size(), [&](std::size_t m) {
            const auto root = roots_.col(static_cast<Index>(m)).asDiagonal();
            Eigen::MatrixXd system = root * products_ * root;
            system.diagonal().array() += 1;
            factorize_with_jitter(system, factors_[m]);
        });
    }

    /// (C⁻¹ + X·D⁻¹·Xᵀ)⁻¹·right.
    [[nodiscard]] Eigen::VectorXd solve_rows(std::size_t output, const Eigen::VectorXd& right_side) const {
        const std::size_t m = output % factors_.size();
        const auto root = roots_.col(static_cast<Index>(m));
        return root.cwiseProduct(factors_[m].solve(root.cwiseProduct(right_side)));
    }

    LinearObjective& objective_;
    WeightLayout layout_;
    Index row_count_;
    Buffer<double> inverse_l2_;
    Eigen::MatrixXd products_;
    Eigen::MatrixXd roots_;  ///< √C, for each output or for all.
    std::vector<Eigen::LLT<Eigen::MatrixXd>> factors_;
};

}  // namespace

double estimate_row_space_hessian_cost(const Objective& objective, bool is_shared) {
    const ProblemStatistics& statistics = objective.get_statistics();
    const Penalty& penalty = objective.get_penalty();
    const bool is_applicable = penalty.l2 > 0 && !penalty.has_threshold() && statistics.communicator.is_single_rank() &&
                               (is_shared || !statistics.traits.couples_outputs) &&
                               statistics.term_count < statistics.layout.feature_count;
    if (!is_applicable) return std::numeric_limits<double>::infinity();
    const double products =
        static_cast<double>(statistics.entry_count * statistics.term_count) * (statistics.layout.is_dense ? 0.5 : 1.5);
    return products +
           estimate_factorization_cost(statistics.term_count, is_shared ? 1 : statistics.layout.output_count);
}

std::unique_ptr<HessianApproximation> make_row_space_hessian(LinearObjective& objective, bool is_shared) {
    return std::make_unique<RowSpaceHessian>(objective, is_shared);
}

}  // namespace stampede
