#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <vector>

#include "stampede/train.hpp"

// Random problems for the solvers' tests, with a direct implementation of the objective that shares no code with them.

namespace stampede::testing {

struct Generator {
    std::size_t rows = 300;
    std::size_t columns = 8;
    double density = 1;       ///< Below 1, column j is nonzero with a probability proportional to 1/j.
    bool ones = false;        ///< Every nonzero is 1.
    double decades = 0;       ///< Column scales are log-uniform between 10^-decades and 10^decades.
    double offset = 0;        ///< Of dense columns, in their standard deviations.
    double correlation = 0;   ///< Between any two dense columns.
    double row_decades = 0;   ///< The same as `decades`, for rows.
    double signal = 2;        ///< The standard deviation of the true scores; that of the noise is 1.
    double bias = 0;          ///< Far from 0, one class is rare.
    std::size_t classes = 2;  ///< For classification losses.
    bool sorted = false;      ///< By label.
    bool weighted = false;
    std::uint64_t seed = 1;
};

inline bool has_class_labels(Loss loss) {
    return loss == Loss::logistic || loss == Loss::hinge || loss == Loss::squared_hinge || loss == Loss::perceptron;
}

/// The weights of each column, one per output, followed by the intercepts.
using Coefficients = std::vector<double>;

struct Problem {
    std::vector<std::vector<float>> x;
    std::vector<double> y;
    std::vector<double> weights{};
    TrainOptions options{};

    [[nodiscard]] std::size_t get_column_count() const { return x[0].size(); }
    [[nodiscard]] Loss get_loss() const { return options.loss.value_or(Loss::logistic); }
    [[nodiscard]] double get_row_weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
    [[nodiscard]] double get_total_weight() const {
        return weights.empty() ? static_cast<double>(y.size()) : std::reduce(weights.begin(), weights.end());
    }

    [[nodiscard]] double get_l2() const {
        return options.l2.value_or(options.l1 || options.max_norm ? 0 : 1 / get_total_weight());
    }

    [[nodiscard]] Dataset make_dataset() const {
        std::vector<float> values;
        for (const auto& row : x) values.insert(values.end(), row.begin(), row.end());
        const Dataset data(DenseMatrix{x.size(), get_column_count(), std::span<const float>(values)}, std::span(y));
        return weights.empty() ? data : data.with_weights(weights);
    }

    [[nodiscard]] Fit run_fit() const { return train(make_dataset(), options); }

    [[nodiscard]] Coefficients extract_coefficients(const Model& model) const {
        const std::size_t outputs = model.outputs();
        Coefficients all((get_column_count() + 1) * outputs);
        for (std::size_t feature = 0; feature < model.features(); ++feature) {
            std::copy_n(&model.weights()[feature * outputs], outputs, &all[model.feature_index(feature) * outputs]);
        }
        std::ranges::copy(model.intercepts(), &all[get_column_count() * outputs]);
        return all;
    }

    /// The weighted mean and standard deviation of a column.
    [[nodiscard]] std::pair<double, double> compute_column_moments(std::size_t column) const {
        double mean = 0;
        double variance = 0;
        for (std::size_t i = 0; i < x.size(); ++i) mean += get_row_weight(i) * x[i][column];
        mean /= get_total_weight();
        for (std::size_t i = 0; i < x.size(); ++i) variance += get_row_weight(i) * std::pow(x[i][column] - mean, 2);
        return {mean, std::sqrt(variance / get_total_weight())};
    }

    [[nodiscard]] double compute_row_loss(double label, const std::vector<double>& scores) const {
        if (get_loss() == Loss::logistic && scores.size() > 1) {
            const double max_score = std::ranges::max(scores);
            double sum = 0;
            for (const double z : scores) sum += std::exp(z - max_score);
            return max_score + std::log(sum) - scores[static_cast<std::size_t>(label)];
        }
        double sum = 0;
        for (std::size_t k = 0; k < scores.size(); ++k) {
            const double positive = scores.size() > 1 ? static_cast<double>(k) : 1;
            const double sign = label == positive ? 1 : -1;
            sum += has_class_labels(get_loss()) ? compute_margin_loss(sign * scores[k])
                                                : compute_regression_loss(label, scores[k]);
        }
        return sum;
    }

    [[nodiscard]] double compute_objective(const Coefficients& w) const {
        const std::size_t outputs = w.size() / (get_column_count() + 1);
        double sum = 0;
        for (std::size_t i = 0; i < x.size(); ++i) {
            std::vector<double> scores(w.end() - static_cast<std::ptrdiff_t>(outputs), w.end());
            for (std::size_t j = 0; j < get_column_count(); ++j) {
                for (std::size_t k = 0; x[i][j] != 0 && k < outputs; ++k) scores[k] += w[j * outputs + k] * x[i][j];
            }
            if (get_row_weight(i) > 0) sum += get_row_weight(i) * compute_row_loss(y[i], scores);
        }
        sum /= get_total_weight();
        const double l2 = get_l2();
        for (std::size_t j = 0; j < get_column_count(); ++j) {
            const double deviation = options.standardize ? compute_column_moments(j).second : 1;
            for (std::size_t k = 0; k < outputs; ++k) {
                const double size = std::abs(w[j * outputs + k]) * (deviation > 0 ? deviation : 1);
                sum += l2 / 2 * size * size + options.l1.value_or(0) * size;
            }
        }
        return sum;
    }

    [[nodiscard]] double compute_objective(const Model& model) const {
        return compute_objective(extract_coefficients(model));
    }

private:
    [[nodiscard]] double compute_margin_loss(double margin) const {
        if (get_loss() == Loss::logistic) return margin < -30 ? -margin : std::log1p(std::exp(-margin));
        if (get_loss() == Loss::perceptron) return std::max(0.0, -margin);
        return std::pow(std::max(0.0, 1 - margin), get_loss() == Loss::hinge ? 1 : 2);
    }

    [[nodiscard]] double compute_regression_loss(double label, double z) const {
        const double r = label - z;
        const double delta = options.huber_delta.value_or(1);
        const double level = options.quantile.value_or(0.5);
        if (get_loss() == Loss::quantile) return std::max(level * r, (level - 1) * r);
        if (get_loss() == Loss::poisson) return std::exp(z) - label + (label > 0 ? label * (std::log(label) - z) : 0);
        if (get_loss() == Loss::gamma) return label / std::exp(z) - std::log(label / std::exp(z)) - 1;
        if (get_loss() == Loss::tweedie) {
            const double p = options.tweedie_power.value_or(1.5);
            return std::pow(label, 2 - p) / (1 - p) / (2 - p) - label * std::exp(z * (1 - p)) / (1 - p) +
                   std::exp(z * (2 - p)) / (2 - p);
        }
        return get_loss() == Loss::huber && std::abs(r) > delta ? delta * (std::abs(r) - delta / 2) : r * r / 2;
    }
};

inline double generate_label(const Generator& g, Loss loss, const std::vector<double>& scores,
                             std::mt19937_64& random) {
    std::normal_distribution<double> normal;
    if (loss == Loss::poisson) return std::poisson_distribution<int>(std::exp(std::min(scores[0] / 2, 4.0)))(random);
    if (loss == Loss::gamma || loss == Loss::tweedie) {
        const int event_count = loss == Loss::gamma ? 1 : std::poisson_distribution<int>(1)(random);
        const double mean = 100 * std::exp(std::min(scores[0] / 2, 4.0));
        return event_count > 0 ? std::gamma_distribution<double>(2 * event_count, mean / 2)(random) : 0;
    }
    if (!has_class_labels(loss)) return 10 + scores[0] + normal(random);
    std::vector<double> noisy(g.classes);
    for (std::size_t k = 0; k < g.classes; ++k) noisy[k] = scores[k] + normal(random) + (k == 0 ? g.bias : 0);
    return static_cast<double>(std::ranges::max_element(noisy) - noisy.begin());
}

/// Adds the row's true scores to `scores`.
inline std::vector<float> generate_row(const Generator& g, const std::vector<double>& scales,
                                       const std::vector<double>& true_weights, std::vector<double>& scores,
                                       std::mt19937_64& random) {
    std::normal_distribution<double> normal;
    std::uniform_real_distribution<double> uniform;
    const double common = normal(random) * std::sqrt(g.correlation);
    const double size = std::pow(10, g.row_decades * (2 * uniform(random) - 1));
    std::vector<float> row(g.columns);
    for (std::size_t j = 0; j < g.columns; ++j) {
        const double probability = g.density * static_cast<double>(g.columns) / 4 / static_cast<double>(j + 1);
        if (g.density < 1 && uniform(random) > probability) continue;
        const double value = g.ones ? 1 : size * (common + normal(random) * std::sqrt(1 - g.correlation));
        row[j] = static_cast<float>(scales[j] * (value + (g.density < 1 || g.ones ? 0 : g.offset)));
        for (std::size_t k = 0; k < g.classes; ++k) scores[k] += true_weights[j * g.classes + k] * value;
    }
    return row;
}

inline Problem generate(const Generator& g, const TrainOptions& options) {
    std::mt19937_64 random(g.seed);
    std::normal_distribution<double> normal;
    std::uniform_real_distribution<double> uniform;
    std::vector<double> scales(g.columns);
    for (double& scale : scales) scale = g.ones ? 1 : std::pow(10, g.decades * (2 * uniform(random) - 1));
    std::vector<double> true_weights(g.columns * g.classes);
    const double length = std::sqrt(1 + g.density * static_cast<double>(g.columns));
    for (double& weight : true_weights) weight = g.signal * normal(random) / length;

    std::vector<std::pair<double, std::vector<float>>> rows;
    for (std::size_t i = 0; i < g.rows; ++i) {
        std::vector<double> scores(g.classes);
        std::vector<float> row = generate_row(g, scales, true_weights, scores, random);
        const Loss loss = options.loss.value_or(Loss::logistic);
        const bool is_forced = has_class_labels(loss) && i < g.classes;
        rows.emplace_back(is_forced ? static_cast<double>(i) : generate_label(g, loss, scores, random), std::move(row));
    }
    if (g.sorted) std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.first; });
    Problem problem{.x = {}, .y = {}, .options = options};
    for (auto& [label, row] : rows) {
        const bool seen = g.weighted && std::ranges::find(problem.y, label) != problem.y.end();
        if (g.weighted) problem.weights.push_back(seen && uniform(random) < 0.2 ? 0 : std::exp(normal(random)));
        problem.y.push_back(label);
        problem.x.push_back(std::move(row));
    }
    // `Problem::objective` does not compute the label scale, so these set the options whose defaults depend on it.
    if (options.loss == Loss::huber && !options.huber_delta) problem.options.huber_delta = 1;
    if ((options.loss == Loss::huber || options.loss == Loss::quantile) && !options.l2 && !options.l1 &&
        !options.max_norm)
        problem.options.l2 = 1 / problem.get_total_weight();
    return problem;
}

}  // namespace stampede::testing
