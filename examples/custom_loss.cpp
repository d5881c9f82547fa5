// Fits a user-defined loss: the expectile loss, which weights underestimates more than overestimates.

#include <cmath>
#include <cstdio>
#include <memory>
#include <random>
#include <vector>

#include <stampede/custom.hpp>

namespace {

class Expectile final : public stampede::CustomLoss {
public:
    /// An underestimate costs `underestimate_weight` times as much as an overestimate of the same size.
    explicit Expectile(double underestimate_weight) : underestimate_weight_(underestimate_weight) {}

    [[nodiscard]] double value(double label, double score) const override {
        return slope(label, score) * (score - label) / 2;
    }

    [[nodiscard]] double slope(double label, double score) const override {
        return get_weight(score - label) * (score - label);
    }

    [[nodiscard]] double smoothness() const override { return std::fmax(underestimate_weight_, 1); }

    /// Optional: with it the fit certifies its duality gap.
    [[nodiscard]] std::optional<double> conjugate(double label, double slope) const override {
        return slope * label + slope * slope / (2 * get_weight(slope));
    }

private:
    [[nodiscard]] double get_weight(double residual) const { return residual < 0 ? underestimate_weight_ : 1; }

    double underestimate_weight_;
};

}  // namespace

int main() {
    const auto loss = std::make_shared<Expectile>(9);
    for (const double score : {-2.0, 3.0}) {
        if (stampede::gradient_error(*loss, 1, score) > 1e-6) return 1;
    }

    // A delivery takes 10 minutes and 3 more per kilometer, with a standard deviation of 2.
    constexpr std::size_t kRows = 100'000;
    std::mt19937_64 random(1);
    std::vector<double> kilometers(kRows);
    std::vector<double> minutes(kRows);
    for (std::size_t i = 0; i < kRows; ++i) {
        kilometers[i] = std::uniform_real_distribution(0.0, 20.0)(random);
        minutes[i] = std::normal_distribution(10 + 3 * kilometers[i], 2.0)(random);
    }
    const stampede::Dataset data(stampede::DenseMatrix{.rows = kRows, .columns = 1, .values = kilometers}, minutes);

    const auto [model, summary] = stampede::train(data, {.custom_loss = loss});
    std::printf("0.9 expectile: %.2f minutes + %.2f per kilometer\n", model.intercepts()[0], model.weights()[0]);

    // The 0.9 expectile of a normal distribution lies 0.86 standard deviations above its mean.
    const bool is_accurate = std::abs(model.intercepts()[0] - (10 + 0.86 * 2)) < 0.1;
    return summary.stop == stampede::Stop::converged && is_accurate ? 0 : 1;
}
