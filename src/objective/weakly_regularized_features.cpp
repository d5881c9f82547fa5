#include "objective/weakly_regularized_features.hpp"

#include <algorithm>

namespace stampede {

RowMajorMatrix extract_weak_feature_values(const LinearObjective& objective, const Rows& rows) {
    const std::vector<std::size_t>& weak_features = objective.get_weakly_regularized_features();
    const Eigen::Index ones = objective.get_layout().has_intercept ? 1 : 0;
    RowMajorMatrix values =
        RowMajorMatrix::Zero(static_cast<Eigen::Index>(rows.count), std::ssize(weak_features) + ones);
    values.rightCols(ones).setOnes();
    for (std::size_t i = 0; i < rows.count; ++i) {
        rows.slice(i, 1).for_each_in_row([&](std::size_t column, double value) {
            if (column > weak_features.back()) return;
            const auto found = std::ranges::lower_bound(weak_features, column);
            if (*found == column) values(static_cast<Eigen::Index>(i), found - weak_features.begin()) = value;
        });
    }
    return values;
}

Eigen::MatrixXd compute_weak_feature_moments(LinearObjective& objective, std::size_t stride) {
    const Eigen::Index size =
        std::ssize(objective.get_weakly_regularized_features()) + (objective.get_layout().has_intercept ? 1 : 0);
    Eigen::MatrixXd moments = Eigen::MatrixXd::Zero(size, size);
    std::vector<Eigen::MatrixXd> parts(objective.get_shard_count(), moments);
    objective.sweep(nullptr, nullptr, {.stride = stride, .needs_rows = true}, [&](const Chunk& chunk) {
        const RowMajorMatrix values = extract_weak_feature_values(objective, chunk.rows);
        const Eigen::Map<const Eigen::VectorXd> row_weights(chunk.normalized_weights, values.rows());
        parts[chunk.shard].noalias() += values.transpose() * row_weights.asDiagonal() * values;
    });
    for (const Eigen::MatrixXd& part : parts) moments += part;
    objective.get_communicator().allreduce_sum({moments.data(), static_cast<std::size_t>(moments.size())});
    return moments;
}

}  // namespace stampede
