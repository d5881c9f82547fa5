#include "workload.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

namespace stampede::cli {
namespace {

using Random = std::mt19937_64;

constexpr std::array<std::string_view, 3> kKindNames{"clicks", "text", "dense"};
constexpr std::size_t kFieldCount = 24;
constexpr std::size_t kWordsPerRow = 80;
/// The standard deviation of the true scores, which gives a Bayes error rate of about 25%.
constexpr double kScoreDeviation = 1.5;

struct CsrArrays {
    std::vector<std::int64_t> starts{0};
    std::vector<std::int32_t> indices;
    std::vector<float> values;
};

/// An index below `count`. The probability of the k-th is approximately proportional to 1/k.
std::int32_t sample_zipf(std::size_t count, Random& random) {
    const double rank = std::pow(static_cast<double>(count + 1), std::uniform_real_distribution()(random));
    return static_cast<std::int32_t>(std::min(static_cast<std::size_t>(rank), count) - 1);
}

/// Each field has half of the features that remain after the preceding fields.
void append_clicks_row(CsrArrays& rows, std::size_t feature_count, Random& random) {
    std::size_t first = 0;
    for (std::size_t field = 0; field < kFieldCount && first < feature_count; ++field) {
        const std::size_t values = (feature_count - first + 1) / 2;
        rows.indices.push_back(static_cast<std::int32_t>(first) + sample_zipf(values, random));
        rows.values.push_back(1);
        first += values;
    }
}

void append_text_row(CsrArrays& rows, std::size_t feature_count, Random& random) {
    std::vector<std::int32_t> words(kWordsPerRow);
    for (auto& word : words) word = sample_zipf(feature_count, random);
    std::ranges::sort(words);
    words.erase(std::ranges::unique(words).begin(), words.end());

    const auto compute_idf = [](std::int32_t word) { return std::log(word + 2.0); };
    double squared_norm = 0;
    for (const auto word : words) squared_norm += compute_idf(word) * compute_idf(word);
    for (const auto word : words) {
        rows.indices.push_back(word);
        rows.values.push_back(static_cast<float>(compute_idf(word) / std::sqrt(squared_norm)));
    }
}

std::vector<float> sample_gaussians(std::size_t count, Random& random) {
    std::vector<float> numbers(count);
    std::normal_distribution<float> normal;
    for (auto& number : numbers) number = normal(random);
    return numbers;
}

std::vector<double> sample_labels(std::vector<double> scores, Random& random) {
    const auto count = static_cast<double>(scores.size());
    const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
    for (auto& score : scores) score -= mean;
    const double deviation = std::sqrt(std::inner_product(scores.begin(), scores.end(), scores.begin(), 0.0) / count);
    const double scale = deviation > 0 ? kScoreDeviation / deviation : 0;
    for (auto& score : scores) score = std::bernoulli_distribution(1 / (1 + std::exp(-scale * score)))(random) ? 1 : 0;
    return scores;
}

Dataset generate_sparse(std::size_t count, std::size_t feature_count, decltype(&append_text_row) append_row,
                        Random& random) {
    const auto true_weights = sample_gaussians(feature_count, random);
    CsrArrays rows;
    std::vector<double> scores(count);
    for (auto& score : scores) {
        append_row(rows, feature_count, random);
        for (auto entry = static_cast<std::size_t>(rows.starts.back()); entry < rows.indices.size(); ++entry) {
            score += rows.values[entry] * true_weights[static_cast<std::size_t>(rows.indices[entry])];
        }
        rows.starts.push_back(static_cast<std::int64_t>(rows.indices.size()));
    }
    return {SparseMatrix{feature_count, rows.starts, rows.indices, rows.values},
            sample_labels(std::move(scores), random)};
}

Dataset generate_dense(std::size_t count, std::size_t feature_count, Random& random) {
    const auto true_weights = sample_gaussians(feature_count, random);
    const auto values = sample_gaussians(count * feature_count, random);
    std::vector<double> scores(count);
    for (std::size_t row = 0; row < count; ++row) {
        scores[row] = std::inner_product(true_weights.begin(), true_weights.end(), &values[row * feature_count], 0.0);
    }
    return {DenseMatrix{count, feature_count, values}, sample_labels(std::move(scores), random)};
}

}  // namespace

std::span<const std::string_view> names_of(WorkloadKind /*kind*/) {
    return kKindNames;
}

Dataset generate_dataset(const Workload& workload) {
    Random random(workload.seed);
    const auto& [kind, rows, feature_count, seed] = workload;
    if (kind == WorkloadKind::dense) return generate_dense(rows.value_or(100'000), feature_count.value_or(200), random);
    if (kind == WorkloadKind::text) {
        return generate_sparse(rows.value_or(200'000), feature_count.value_or(200'000), append_text_row, random);
    }
    return generate_sparse(rows.value_or(500'000), feature_count.value_or(100'000), append_clicks_row, random);
}

}  // namespace stampede::cli
