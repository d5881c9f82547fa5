// The Hessian H = XᵀCX + D as dense matrices, from a sample of the rows. C has the second derivatives of the loss and
// D is the L2 penalty.

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "kernels/linear.hpp"
#include "solvers/feature_frequency.hpp"
#include "solvers/full_batch/cholesky.hpp"
#include "solvers/full_batch/column_basis.hpp"
#include "solvers/full_batch/hessian_approximation.hpp"
#include "solvers/full_batch/lasso.hpp"

namespace stampede {
namespace {

using Eigen::Index;

/// How outputs map to matrices. Softmax couples all outputs in one matrix; other losses have one matrix for each; and
/// a shared matrix has the mean of their curvatures. Within a matrix, an output's intercept follows its features.
struct BlockStructure {
    std::size_t width;
    std::size_t outputs_per_matrix;
    std::size_t matrix_count;
    bool is_shared;

    BlockStructure(const ProblemStatistics& statistics, bool shares_matrix)
        : width(statistics.layout.feature_count + (statistics.layout.has_intercept ? 1 : 0)),
          outputs_per_matrix(statistics.traits.couples_outputs && !shares_matrix ? statistics.layout.output_count : 1),
          matrix_count(shares_matrix ? 1 : statistics.layout.output_count / outputs_per_matrix),
          is_shared(shares_matrix && statistics.layout.output_count > 1) {}

    [[nodiscard]] std::size_t get_dimension() const { return width * outputs_per_matrix; }
    [[nodiscard]] std::size_t get_block_count() const {
        return matrix_count * outputs_per_matrix * (outputs_per_matrix + 1) / 2;
    }

    /// The pairs of outputs (k, l), k ≥ l, that have a block.
    [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> list_output_pairs() const {
        std::vector<std::pair<std::size_t, std::size_t>> pairs;
        for (std::size_t k = 0; k < matrix_count * outputs_per_matrix; ++k) {
            for (std::size_t l = k - k % outputs_per_matrix; l <= k; ++l) pairs.emplace_back(k, l);
        }
        return pairs;
    }

    /// Whether multiplying the pairs of a row's entries is faster than multiplying each entry by a dense row.
    [[nodiscard]] bool has_short_rows(const ProblemStatistics& statistics) const {
        constexpr std::size_t kMinColumnsPerEntry = 8;
        return !statistics.layout.is_dense && outputs_per_matrix == 1 &&
               width * statistics.term_count > kMinColumnsPerEntry * (statistics.entry_count + statistics.term_count);
    }

    /// In multiplications. A scattered addition takes the time of about six.
    [[nodiscard]] static double estimate_short_row_cost(const ProblemStatistics& statistics) {
        constexpr double kCostPerPair = 6;
        return kCostPerPair *
               std::pow(static_cast<double>(statistics.entry_count) / static_cast<double>(statistics.term_count) + 1,
                        2) /
               2;
    }

    /// With a sample of m rows, a step reduces the error by about √(dimension/m). The sample may always cost one pass.
    [[nodiscard]] std::size_t get_initial_stride(const ProblemStatistics& statistics) const {
        std::size_t row_count =
            std::max({8 * get_dimension(), statistics.term_count / std::max<std::size_t>(get_dimension(), 1),
                      std::size_t{2048}});
        if (has_short_rows(statistics)) {
            // Such rows are cheap, so their sample may also cost as much as the factorization.
            const double affordable_count = std::pow(get_dimension(), 3) / estimate_short_row_cost(statistics);
            row_count = std::max(row_count, static_cast<std::size_t>(std::min(
                                                affordable_count, static_cast<double>(statistics.term_count))));
        }
        return std::bit_floor(std::max<std::size_t>(1, statistics.term_count / row_count));
    }
};

class MatrixHessian final : public HessianApproximation {
public:
    MatrixHessian(LinearObjective& objective, bool is_shared)
        : objective_(objective),
          layout_(objective.get_layout()),
          blocks_(objective.get_statistics(), is_shared),
          output_pairs_(blocks_.list_output_pairs()),
          gram_layout_{layout_.feature_count, std::max<std::size_t>(blocks_.width, 2), layout_.is_dense,
                       layout_.has_intercept},
          basis_(objective),
          stride_(blocks_.get_initial_stride(objective.get_statistics())),
          hessians_(blocks_.matrix_count),
          factors_(blocks_.matrix_count) {}

    void refresh(const double* weights, const SmoothedLoss* smoothing, bool enlarges_sample, double damping) override {
        if (enlarges_sample) stride_ = std::max<std::size_t>(stride_ / 2, 1);
        const RowCurvatures curvatures{weights, output_pairs_.size(),
                                       [&](const Chunk& chunk, std::size_t block, double* h) {
                                           if (block == 0) write_curvatures(objective_, smoothing, chunk);
                                           write_block_curvatures(chunk, block, h);
                                       }};
        compute_loss_hessians(curvatures);
        std::vector<double> mean_curvatures;
        for (Eigen::MatrixXd& hessian : hessians_) {
            mean_curvatures.push_back(hessian.trace() / (objective_.get_mean_squared_norm() + 1) /
                                      static_cast<double>(blocks_.outputs_per_matrix));
            for (Index index = 0; index < hessian.rows(); ++index) {
                if (get_feature(index) < layout_.feature_count)
                    hessian(index, index) += objective_.get_penalty().get_l2(get_feature(index));
            }
        }
        const std::vector<BasisProducts> products = basis_.compute_products(curvatures, stride_);
        for (std::size_t block = 0; block < products.size(); ++block)
            basis_.transform_block(products[block], output_pairs_[block].first == output_pairs_[block].second,
                                   get_block(block));
        objective_.get_pool().for_each(blocks_.matrix_count, [&](std::size_t m) {
            hessians_[m].triangularView<Eigen::StrictlyUpper>() = hessians_[m].transpose();
            regularize(hessians_[m], mean_curvatures[m], damping);
            objective_.get_penalty().has_threshold() ? add_diagonal_jitter(hessians_[m])
                                                     : factorize_with_jitter(hessians_[m], factors_[m]);
        });
    }

    void solve(double* vector) const override {
        for (std::size_t group = 0; group < layout_.output_count / blocks_.outputs_per_matrix; ++group) {
            Eigen::VectorXd packed = pack(vector, group);
            const Eigen::Map<Eigen::MatrixXd> by_output(packed.data(), static_cast<Index>(blocks_.width),
                                                        static_cast<Index>(blocks_.outputs_per_matrix));
            basis_.transform_gradients(by_output);
            factors_[group % blocks_.matrix_count].solveInPlace(packed);
            basis_.transform_steps(by_output);
            unpack(packed, group, vector);
        }
    }

    bool compute_proximal_step(const double* weights, const double* gradient, double* step) const override {
        const Penalty& penalty = objective_.get_penalty();
        objective_.get_pool().for_each(blocks_.matrix_count, [&](std::size_t m) {
            const Eigen::VectorXd start = pack(weights, m);
            Eigen::VectorXd smooth_gradient = pack(gradient, m);
            Eigen::VectorXd thresholds = Eigen::VectorXd::Zero(start.size());
            Eigen::Array<bool, Eigen::Dynamic, 1> is_nonnegative = thresholds.array() > 0;
            for (Index index = 0; index < start.size(); ++index) {
                const std::size_t j = get_feature(index);
                if (j == layout_.feature_count) continue;
                smooth_gradient[index] += penalty.get_l2(j) * start[index];
                thresholds[index] = penalty.get_l1(j);
                is_nonnegative[index] = penalty.nonnegative;
            }
            unpack(solve_lasso(hessians_[m], smooth_gradient, start, thresholds, is_nonnegative) - start, m, step);
        });
        return true;
    }

    [[nodiscard]] bool is_sampled() const override { return stride_ > 1; }
    [[nodiscard]] std::string_view get_name() const override { return blocks_.is_shared ? "covariance" : "Hessian"; }

    void serialize(StateArchive& archive) override {
        archive(stride_);
        for (std::size_t m = 0; m < blocks_.matrix_count; ++m) {
            archive.serialize_bytes(hessians_[m].data(),
                                    static_cast<std::size_t>(hessians_[m].size()) * sizeof(double));
            if (archive.is_restoring() && !objective_.get_penalty().has_threshold()) factors_[m].compute(hessians_[m]);
        }
    }

private:
    /// The feature of a row of a matrix; `layout_.feature_count` for an intercept.
    [[nodiscard]] std::size_t get_feature(Index index) const { return static_cast<std::size_t>(index) % blocks_.width; }

    [[nodiscard]] std::size_t get_weight_index(std::size_t group, Index index) const {
        const std::size_t output = group * blocks_.outputs_per_matrix + static_cast<std::size_t>(index) / blocks_.width;
        return get_feature(index) == layout_.feature_count ? output : layout_.get_index(get_feature(index), output);
    }

    [[nodiscard]] Eigen::Block<Eigen::MatrixXd> get_block(std::size_t block) {
        const auto [k, l] = output_pairs_[block];
        const auto width = static_cast<Index>(blocks_.width);
        const std::size_t count = blocks_.outputs_per_matrix;
        return hessians_[k / count].block(static_cast<Index>(k % count) * width, static_cast<Index>(l % count) * width,
                                          width, width);
    }

    [[nodiscard]] Eigen::VectorXd pack(const double* vector, std::size_t group) const {
        Eigen::VectorXd packed(blocks_.get_dimension());
        for (Index index = 0; index < packed.size(); ++index) packed[index] = vector[get_weight_index(group, index)];
        return packed;
    }

    void unpack(const Eigen::VectorXd& packed, std::size_t group, double* vector) const {
        for (Index index = 0; index < packed.size(); ++index) vector[get_weight_index(group, index)] = packed[index];
    }

    /// Adds the damping, adds the expected curvature of features that the sample may have missed, and decouples the
    /// redundant coordinates.
    void regularize(Eigen::MatrixXd& hessian, double mean_curvature, double damping) const {
        const ProblemStatistics& statistics = objective_.get_statistics();
        const double sample_size = static_cast<double>(statistics.term_count) / static_cast<double>(stride_);
        for (Index index = 0; index < hessian.rows(); ++index) {
            const std::size_t j = get_feature(index);
            if (std::ranges::contains(basis_.get_redundant_columns(), static_cast<Index>(j))) {
                hessian.row(index).setZero();
                hessian.col(index).setZero();
            }
            // Even the minimum damping can exceed the curvature of a column whose outliers are saturated.
            double added = damping > kMinDamping || hessian(index, index) <= 0 ? damping : 0;
            if (j < layout_.feature_count) {
                const double expected_count = sample_size / compute_inverse_frequency(statistics, j);
                if (stride_ > 1) added += mean_curvature / (1 + expected_count * expected_count / 4);
                added *= estimate_mean_square(objective_, j);
            }
            hessian(index, index) += added;
        }
    }

    /// For each row, its normalized weight times the second derivative of its loss in the block's pair of outputs.
    void write_block_curvatures(const Chunk& chunk, std::size_t block, double* h) const {
        const ProblemStatistics& statistics = objective_.get_statistics();
        const auto [k, l] = output_pairs_[block];
        for (std::size_t i = 0; i < chunk.rows.count; ++i) {
            const double* p = chunk.scratch + i * layout_.get_padded_output_count();
            double curvature = (k == l ? p[k] : 0) - (statistics.traits.couples_outputs ? p[k] * p[l] : 0);
            if (blocks_.is_shared) curvature = compute_mean_curvature(statistics, p);
            h[i] = chunk.normalized_weights[i] > 0 ? chunk.normalized_weights[i] * curvature : 0;
        }
    }

    /// Sets the lower blocks to XᵀCX. The gradient kernel computes them, with a row's scaled features as its factors.
    void compute_loss_hessians(const RowCurvatures& curvatures) {
        std::vector<Buffer<double>> sums(objective_.get_shard_count());
        std::vector<Buffer<double>> scratch(objective_.get_shard_count());
        objective_.sweep(curvatures.weights, nullptr, {.stride = stride_, .needs_rows = true}, [&](const Chunk& chunk) {
            double* sum = sums[chunk.shard].scratch(output_pairs_.size() * gram_layout_.size());
            double* scaled_rows =
                scratch[chunk.shard].scratch(chunk.rows.count * gram_layout_.get_padded_output_count());
            for (std::size_t block = 0; block < output_pairs_.size(); ++block) {
                curvatures.write(chunk, block, chunk.losses);
                add_outer_products(chunk.rows, chunk.losses, scaled_rows, sum + block * gram_layout_.size());
            }
        });
        const auto dimension = static_cast<Index>(blocks_.get_dimension());
        for (auto& hessian : hessians_) hessian.setZero(dimension, dimension);
        for (const Buffer<double>& sum : sums) {
            for (std::size_t block = 0; block < output_pairs_.size() && !sum.empty(); ++block)
                add_to_block(sum.data() + block * gram_layout_.size(), get_block(block));
        }
        for (auto& hessian : hessians_)
            objective_.get_communicator().allreduce_sum({hessian.data(), static_cast<std::size_t>(hessian.size())});
    }

    void add_to_block(const double* sum, Eigen::Block<Eigen::MatrixXd> block) const {
        for (std::size_t b = 0; b < blocks_.width; ++b) {
            double* column = &block(0, static_cast<Index>(b));
            for (std::size_t a = 0; a < layout_.feature_count; ++a) column[a] += sum[gram_layout_.get_index(a, b)];
            if (layout_.has_intercept) column[layout_.feature_count] += sum[b];
        }
    }

    /// sum += Σ hᵢ·xᵢ·xᵢᵀ. Rows with zero curvature, which are the majority under a smoothed loss, are skipped.
    void add_outer_products(const Rows& rows, const double* h, double* scaled_rows, double* sum) const {
        if (blocks_.has_short_rows(objective_.get_statistics())) {
            for (std::size_t i = 0; i < rows.count; ++i) {
                if (h[i] != 0) add_entry_pairs(rows.slice(i, 1), h[i], sum);
            }
            return;
        }
        std::size_t pending_count = 0;
        for (std::size_t i = 0; i <= rows.count; ++i) {
            if (i < rows.count && h[i] != 0) {
                write_scaled_row(rows.slice(i, 1), h[i],
                                 scaled_rows + pending_count++ * gram_layout_.get_padded_output_count());
            } else if (pending_count > 0) {
                add_rows(rows.slice(i - pending_count, pending_count), gram_layout_, scaled_rows, sum);
                pending_count = 0;
            }
        }
    }

    /// Adds factor·x·xᵀ to the lower triangle, which is all that is read of a diagonal block.
    void add_entry_pairs(const Rows row, double factor, double* sum) const {
        double* features = sum + gram_layout_.get_index(0, 0);
        const std::size_t stride = gram_layout_.get_feature_stride();
        const std::size_t first = row.get_first_entry();
        const std::size_t end = first + row.get_entry_count();
        if (layout_.has_intercept) sum[row.width] += factor;
        for (std::size_t a = first; a < end; ++a) {
            const double scaled = factor * row.get_value(a);
            const std::size_t column = row.columns[a];
            if (layout_.has_intercept) sum[column] += scaled;
            for (std::size_t b = first; b <= a; ++b) {
                const std::size_t other = row.columns[b];
                features[std::max(column, other) * stride + std::min(column, other)] += scaled * row.get_value(b);
            }
        }
    }

    void write_scaled_row(const Rows& row, double factor, double* scaled) const {
        if (layout_.has_intercept) scaled[row.width] = factor;
        const auto scale_dense = [&](const auto* values) {
            std::transform(values, values + row.width, scaled, [=](double x) { return factor * x; });
        };
        if (row.is_dense()) return row.values != nullptr ? scale_dense(row.values) : scale_dense(row.double_values);
        std::fill_n(scaled, row.width, 0.0);
        row.for_each_in_row([&](std::size_t column, double x) { scaled[column] = factor * x; });
    }

    LinearObjective& objective_;
    WeightLayout layout_;
    BlockStructure blocks_;
    std::vector<std::pair<std::size_t, std::size_t>> output_pairs_;
    WeightLayout gram_layout_;
    ColumnBasis basis_;
    std::size_t stride_;
    std::vector<Eigen::MatrixXd> hessians_;  ///< In the coordinates of `basis_`.
    std::vector<Eigen::LLT<Eigen::MatrixXd>> factors_;
};

}  // namespace

double estimate_matrix_hessian_cost(const ProblemStatistics& statistics, bool is_shared) {
    // Relative to a dense entry.
    constexpr double kSparseEntryCost = 3;
    const BlockStructure blocks(statistics, is_shared);
    const auto row_count = static_cast<double>(statistics.term_count);
    const double row_cost = blocks.has_short_rows(statistics)
                                ? BlockStructure::estimate_short_row_cost(statistics)
                                : static_cast<double>(statistics.entry_count * blocks.width) / row_count *
                                      (statistics.layout.is_dense ? 1 : kSparseEntryCost);
    return row_cost * row_count / static_cast<double>(blocks.get_initial_stride(statistics)) *
               static_cast<double>(blocks.get_block_count()) +
           estimate_factorization_cost(blocks.get_dimension(), blocks.matrix_count);
}

std::unique_ptr<HessianApproximation> make_matrix_hessian(LinearObjective& objective, bool is_shared) {
    return std::make_unique<MatrixHessian>(objective, is_shared);
}

}  // namespace stampede
