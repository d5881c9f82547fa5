// Low-rank matrix completion under Hogwild: a sparse finite sum that is not convex.
//
//     matrix_completion [ENTRIES | FILE] [THREADS]
//
// With a number it samples that many noisy entries of a low-rank matrix, and recovers the matrix. With a file it fits
// lines of "user item rating", separated by spaces, commas or colons. Either way it is scored on a random tenth.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include <stampede/custom.hpp>

namespace {

/// Each user and each item has a block of weights: a bias and then its factors. Sixteen floats fill one cache
/// line, so workers contend only when they update the same block.
constexpr std::uint32_t kBlockSize = 16;
constexpr double kNoiseDeviation = 0.1;

struct Rating {
    std::uint32_t user;  ///< `user` and `item` are block indices.
    std::uint32_t item;
    float value;
};

struct Ratings {
    std::vector<Rating> all;
    std::size_t block_count = 0;
};

/// Predicts a rating minus the mean rating.
double predict_centered_rating(const double* user, const double* item) {
    return std::transform_reduce(user + 1, user + kBlockSize, item + 1, user[0] + item[0]);
}

class CompletionObjective final : public stampede::FiniteSum {
public:
    CompletionObjective(std::span<const Rating> ratings, std::size_t block_count)
        : ratings_(ratings), block_count_(block_count) {
        for (const Rating& rating : ratings) mean_ += rating.value / static_cast<double>(ratings.size());
    }

    [[nodiscard]] std::size_t terms() const override { return ratings_.size(); }
    [[nodiscard]] std::size_t dimension() const override { return block_count_ * kBlockSize; }

    bool support(std::size_t term, std::vector<std::uint32_t>& coordinates) const override {
        std::array<std::uint32_t, 2 * kBlockSize> support_indices{};
        std::iota(support_indices.begin(), support_indices.begin() + kBlockSize, ratings_[term].user * kBlockSize);
        std::iota(support_indices.begin() + kBlockSize, support_indices.end(), ratings_[term].item * kBlockSize);
        coordinates.insert(coordinates.end(), support_indices.begin(), support_indices.end());
        return true;
    }

    /// Both spans hold the user's block and then the item's.
    double evaluate(std::size_t term, std::span<const double> weights, std::span<double> gradient) const override {
        const double error =
            mean_ + predict_centered_rating(weights.data(), &weights[kBlockSize]) - ratings_[term].value;
        for (std::size_t k = 0; k < kBlockSize; ++k) gradient[k] = error * weights[kBlockSize + k];
        for (std::size_t k = 0; k < kBlockSize; ++k) gradient[kBlockSize + k] = error * weights[k];
        gradient[0] = gradient[kBlockSize] = error;
        return error * error / 2;
    }

    [[nodiscard]] double compute_rmse(std::span<const Rating> ratings, std::span<const double> weights) const {
        double squared_error = 0;
        for (const auto& [user, item, value] : ratings) {
            squared_error += std::pow(
                mean_ + predict_centered_rating(&weights[user * kBlockSize], &weights[item * kBlockSize]) - value, 2);
        }
        return std::sqrt(squared_error / static_cast<double>(ratings.size()));
    }

private:
    std::span<const Rating> ratings_;
    std::size_t block_count_;
    double mean_ = 0;
};

std::vector<double> draw_random_blocks(std::size_t block_count, double deviation, std::mt19937_64& random) {
    std::vector<double> weights(block_count * kBlockSize);
    std::normal_distribution gaussian(0.0, deviation);
    std::ranges::generate(weights, [&] { return gaussian(random); });
    return weights;
}

/// A square matrix with a hundred observed entries in each row.
Ratings generate_ratings(std::size_t entry_count, std::mt19937_64& random) {
    if (entry_count < 100'000) throw std::runtime_error("recovery needs at least 100000 entries");
    const auto side = static_cast<std::uint32_t>(entry_count / 100);
    const std::vector<double> true_weights = draw_random_blocks(2 * side, 0.5, random);
    std::uniform_int_distribution<std::uint32_t> index_distribution(0, side - 1);
    std::normal_distribution noise(0.0, kNoiseDeviation);
    Ratings ratings{std::vector<Rating>(entry_count), 2 * side};
    for (auto& [user, item, value] : ratings.all) {
        user = index_distribution(random);
        item = side + index_distribution(random);
        value = static_cast<float>(
            predict_centered_rating(&true_weights[user * kBlockSize], &true_weights[item * kBlockSize]) +
            noise(random));
    }
    return ratings;
}

Ratings read_ratings(const std::string& path, std::mt19937_64& random) {
    Ratings ratings;
    std::unordered_map<std::string, std::uint32_t> blocks;
    const auto get_block_index = [&](const std::string& name) {
        return blocks.emplace(name, blocks.size()).first->second;
    };
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        std::ranges::replace_if(line, [](char c) { return c == ':' || c == ','; }, ' ');
        std::string user;
        std::string item;
        float value = 0;
        if (!(std::istringstream(line) >> user >> item >> value)) {
            throw std::runtime_error(path + ":" + std::to_string(ratings.all.size() + 1) + ": not user, item, rating");
        }
        ratings.all.push_back({get_block_index("user " + user), get_block_index("item " + item), value});
    }
    if (ratings.all.size() < 10) throw std::runtime_error(path + ": cannot read ten ratings");
    std::ranges::shuffle(ratings.all, random);
    ratings.block_count = blocks.size();
    return ratings;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string source = argc > 1 ? argv[1] : "200000";
    const bool is_synthetic = source.find_first_not_of("0123456789") == std::string::npos;
    std::mt19937_64 random(1);
    const Ratings ratings = is_synthetic ? generate_ratings(std::stoul(source), random) : read_ratings(source, random);
    const auto held_out = std::span(ratings.all).first(ratings.all.size() / 10);
    const CompletionObjective sum(std::span(ratings.all).subspan(held_out.size()), ratings.block_count);

    // Zero is a saddle point, so the start is small and random.
    const std::vector<double> start = draw_random_blocks(ratings.block_count, 0.05, random);
    if (stampede::gradient_error(sum, 0, start) > 1e-6) throw std::runtime_error("the gradient is wrong");

    const auto terms = static_cast<double>(sum.terms());
    // Real ratings are few and noisy, so they need a stronger penalty and a smaller step size.
    const auto [weights, summary] =
        stampede::minimize(sum, start,
                           {.solver = stampede::Solver::hogwild,
                            .threads = argc > 2 ? std::stoi(argv[2]) : stampede::available_threads(),
                            .l2 = (is_synthetic ? 0.1 : 3) / terms,
                            .tol = 0,
                            .max_epochs = 14,
                            .step = is_synthetic ? 0.18 : 0.02,
                            .schedule = stampede::Schedule::exponential,
                            .decay = 0.12 / terms});

    const double error = sum.compute_rmse(held_out, weights);
    const double baseline_error = sum.compute_rmse(held_out, std::vector<double>(weights.size()));
    std::printf("held-out RMSE %.3f (the mean gives %.3f); %zu epochs in %.2f s on %d threads\n", error, baseline_error,
                summary.epochs, summary.fit_seconds, summary.threads);
    return error < (is_synthetic ? 2 * kNoiseDeviation : baseline_error) ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
