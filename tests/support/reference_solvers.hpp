#pragma once

// An independent implementation of a linear model's objective and gradient, for checking exact recurrences.

#include <cstddef>
#include <cstdint>
#include <valarray>
#include <vector>

#include "stampede/train.hpp"

namespace stampede::test {

/// One weight per column, and then the intercept.
using Vector = std::valarray<double>;

double dot(const Vector& a, const Vector& b);
double norm(const Vector& v);
double soft_threshold(double value, double threshold);

struct Problem {
    Loss loss = Loss::logistic;  ///< Or `squared`.
    double l2 = 0;
    double l1 = 0;
    std::vector<Vector> rows{};  ///< Each ends in a 1 for the intercept.
    std::vector<double> labels{};

    [[nodiscard]] std::size_t get_column_count() const { return rows[0].size() - 1; }
    [[nodiscard]] Vector make_zero() const { return 0.0 * rows[0]; }
    [[nodiscard]] Dataset make_dataset() const;
    /// The same options, for this loss and penalty.
    [[nodiscard]] TrainOptions apply_to_options(TrainOptions options) const;

    [[nodiscard]] double compute_objective(const Vector& w) const;
    /// Of the mean loss of `count` rows from `first`, plus the L2 penalty.
    [[nodiscard]] Vector compute_gradient(const Vector& w, std::size_t first, std::size_t count) const;
    [[nodiscard]] Vector compute_gradient(const Vector& w) const { return compute_gradient(w, 0, rows.size()); }
    /// The mean squared distance of one row's gradient from the full gradient.
    [[nodiscard]] double compute_gradient_variance(const Vector& w) const;
    /// The proximal operator of the L1 penalty.
    [[nodiscard]] Vector apply_l1_proximal(Vector w, double step) const;
    /// By proximal gradient steps, until they converge.
    [[nodiscard]] Vector compute_minimizer(double step) const;
};

struct Design {
    std::size_t rows = 12;
    std::size_t columns = 3;
    double density = 1;
    double correlation = 0;  ///< Between any two columns.
};

/// Adds Gaussian rows, with values that are exact in float, with noisy labels. They are the same on every run.
Problem generate(Problem problem, const Design& design);

Vector extract_weights(const Model& model, std::size_t columns);

/// The weights at every call of the callback. `tol` is 0 unless a stopping test is given.
std::vector<Vector> record_iterates(const Problem& problem, TrainOptions options);

/// The largest distance between two sequences of iterates; infinite if their lengths differ.
double distance(const std::vector<Vector>& a, const std::vector<Vector>& b);

}  // namespace stampede::test
