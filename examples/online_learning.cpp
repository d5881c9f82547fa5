// Learns from a stream of clicks in which new ads appear over time, and scores rows with the current model.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <span>
#include <vector>

#include <stampede/online.hpp>

namespace {

constexpr std::size_t kColumnCount = 1'000'000;
constexpr std::int32_t kPriceColumn = 0;

/// Each row holds a price in cents, unscaled, and one ad. Low prices and odd ad indices raise the click rate.
stampede::Dataset generate_batch(std::int32_t ad_count, std::mt19937& random) {
    std::vector<std::int32_t> starts{0};
    std::vector<std::int32_t> indices;
    std::vector<double> values;
    std::vector<double> clicked;
    for (int row = 0; row < 1000; ++row) {
        const std::int32_t ad_index = std::uniform_int_distribution(1, ad_count)(random);
        const double price = std::uniform_real_distribution(0.0, 20'000.0)(random);
        const double score = (ad_index % 2 == 1 ? 3 : -1) - price / 10'000;
        indices.insert(indices.end(), {kPriceColumn, ad_index});
        values.insert(values.end(), {price, 1});
        starts.push_back(static_cast<std::int32_t>(indices.size()));
        clicked.push_back(std::bernoulli_distribution(1 / (1 + std::exp(-score)))(random) ? 1 : 0);
    }
    return {stampede::SparseMatrix{kColumnCount, std::span(starts), std::span(indices), std::span(values)},
            std::span(clicked)};
}

double predict_click_probability(const stampede::Model& model, std::int32_t ad_index, double price) {
    const std::array indices{kPriceColumn, ad_index};
    const std::array values{price, 1.0};
    std::array<double, 1> score{};
    std::array<double, 2> probabilities{};
    model.score_sparse(std::span<const std::int32_t>(indices), std::span<const double>(values), score);
    model.probabilities_of(score, probabilities);
    return probabilities[1];
}

}  // namespace

int main() {
    std::mt19937 random(1);
    stampede::OnlineLearner learner({.loss = stampede::Loss::logistic});
    for (std::int32_t batch = 1; batch <= 100; ++batch) {
        learner.update(generate_batch(10 + batch, random));
        if (batch % 20 != 0) continue;
        const stampede::OnlineProgress progress = learner.progress();
        std::printf("%6zu rows, %3zu features, progressive loss %.4f\n", progress.rows, progress.features,
                    progress.loss.value_or(0));
    }

    const stampede::Model model = learner.model();
    const double odd_probability = predict_click_probability(model, 81, 10'000);
    const double even_probability = predict_click_probability(model, 82, 10'000);
    std::printf("click probability of two late ads: %.2f (expected 0.88) and %.2f (expected 0.12)\n", odd_probability,
                even_probability);
    return odd_probability > 0.8 && even_probability < 0.2 ? 0 : 1;
}
