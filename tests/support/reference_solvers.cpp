#include "support/reference_solvers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace stampede::test {
namespace {

Vector without_intercept(Vector w) {
    w[w.size() - 1] = 0;
    return w;
}

}  // namespace

double dot(const Vector& a, const Vector& b) {
    return std::inner_product(std::begin(a), std::end(a), std::begin(b), 0.0);
}

double norm(const Vector& v) {
    return std::sqrt(dot(v, v));
}

double soft_threshold(double value, double threshold) {
    return value - std::clamp(value, -threshold, threshold);
}

Dataset Problem::make_dataset() const {
    std::vector<std::int64_t> starts{0};
    std::vector<std::int64_t> indices;
    std::vector<double> values;
    for (const Vector& row : rows) {
        for (std::size_t j = 0; j < get_column_count(); ++j) {
            if (row[j] == 0) continue;
            indices.push_back(static_cast<std::int64_t>(j));
            values.push_back(row[j]);
        }
        starts.push_back(static_cast<std::int64_t>(values.size()));
    }
    return {SparseMatrix{get_column_count(), starts, indices, values}, labels, 1};
}

TrainOptions Problem::apply_to_options(TrainOptions options) const {
    if (!options.loss && !options.custom_loss) options.loss = loss;
    options.l2 = l2;
    if (l1 > 0) options.l1 = l1;
    return options;
}

double Problem::compute_objective(const Vector& w) const {
    double sum = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const double z = dot(rows[i], w);
        sum += loss == Loss::squared ? std::pow(z - labels[i], 2) / 2 : std::log1p(std::exp(-labels[i] * z));
    }
    const Vector penalized = without_intercept(w);
    return sum / static_cast<double>(rows.size()) + l2 / 2 * dot(penalized, penalized) + l1 * std::abs(penalized).sum();
}

Vector Problem::compute_gradient(const Vector& w, std::size_t first, std::size_t count) const {
    Vector sum = make_zero();
    for (std::size_t i = first; i < first + count; ++i) {
        const double z = dot(rows[i], w);
        sum += rows[i] * (loss == Loss::squared ? z - labels[i] : -labels[i] / (1 + std::exp(labels[i] * z)));
    }
    return sum / static_cast<double>(count) + l2 * without_intercept(w);
}

double Problem::compute_gradient_variance(const Vector& w) const {
    const Vector full_gradient = compute_gradient(w);
    double sum = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) sum += std::pow(norm(compute_gradient(w, i, 1) - full_gradient), 2);
    return sum / static_cast<double>(rows.size());
}

Vector Problem::apply_l1_proximal(Vector w, double step) const {
    for (std::size_t j = 0; j < get_column_count(); ++j) w[j] = soft_threshold(w[j], step * l1);
    return w;
}

Vector Problem::compute_minimizer(double step) const {
    Vector w = make_zero();
    Vector before;
    do {
        before = w;
        w = apply_l1_proximal(w - step * compute_gradient(w), step);
    } while (norm(w - before) > 1e-11 * step);
    return w;
}

Problem generate(Problem problem, const Design& design) {
    std::mt19937_64 random(1);
    const auto uniform = [&] { return (static_cast<double>(random() >> 11U) + 0.5) * 0x1p-53; };
    // The standard library's distributions differ between implementations.
    const auto gaussian = [&] {
        double sum = -6;
        for (int k = 0; k < 12; ++k) sum += uniform();
        return sum;
    };
    for (std::size_t i = 0; i < design.rows; ++i) {
        Vector row(1.0, design.columns + 1);
        const double common = std::sqrt(design.correlation) * gaussian();
        double score = 0.3 + gaussian();
        for (std::size_t j = 0; j < design.columns; ++j) {
            const double value = std::round(256 * (common + std::sqrt(1 - design.correlation) * gaussian())) / 256;
            row[j] = uniform() < design.density ? value : 0;
            score += row[j] * std::cos(static_cast<double>(2 * j));
        }
        problem.rows.push_back(row);
        problem.labels.push_back(problem.loss == Loss::squared ? std::round(256 * score) / 256
                                                               : std::copysign(1.0, score));
    }
    return problem;
}

Vector extract_weights(const Model& model, std::size_t columns) {
    Vector w(columns + 1);
    for (std::size_t j = 0; j < model.features(); ++j) w[model.feature_index(j)] = model.weights()[j];
    w[columns] = model.intercepts()[0];
    return w;
}

std::vector<Vector> record_iterates(const Problem& problem, TrainOptions options) {
    std::vector<Vector> recorded;
    if (!options.gradient_tol && !options.step_tol) options.tol = 0;
    options.callback = [&](const Progress& now) {
        recorded.push_back(extract_weights(now.model(), problem.get_column_count()));
        return true;
    };
    train(problem.make_dataset(), problem.apply_to_options(options));
    return recorded;
}

double distance(const std::vector<Vector>& a, const std::vector<Vector>& b) {
    double largest = a.size() == b.size() ? 0 : std::numeric_limits<double>::infinity();
    for (std::size_t k = 0; k < std::min(a.size(), b.size()); ++k) {
        const double distance_k = norm(a[k] - b[k]);
        if (std::isnan(distance_k) || distance_k > largest) largest = distance_k;
    }
    return largest;
}

}  // namespace stampede::test
