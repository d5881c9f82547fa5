#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <Eigen/Core>

#include "objective/linear_objective.hpp"

namespace stampede {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A sample size that is usually enough to estimate the moments of the weakly regularized features.
inline std::size_t get_weak_feature_sample_size(const LinearObjective& objective) {
    return std::max<std::size_t>(2048, 16 * objective.get_weakly_regularized_features().size());
}

/// The rows' values in the weakly regularized features, followed by 1 if there is an intercept.
RowMajorMatrix extract_weak_feature_values(const LinearObjective& objective, const Rows& rows);

/// The mean of x·xᵀ for those values, from one row in `stride`.
Eigen::MatrixXd compute_weak_feature_moments(LinearObjective& objective, std::size_t stride);

}  // namespace stampede
