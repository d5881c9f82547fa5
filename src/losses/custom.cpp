#include "losses/custom.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <optional>

#include "losses/dual_helpers.hpp"
#include "losses/loss_table.hpp"
#include "losses/separable_loss.hpp"
#include "stampede/custom_loss.hpp"

namespace stampede {
namespace {

struct CustomFormulas {
    std::shared_ptr<const CustomLoss> loss;
    double smoothness = loss->smoothness();

    [[nodiscard]] LossTraits get_traits() const {
        return {.smoothness = smoothness, .has_conjugate = loss->conjugate(1, 0).has_value()};
    }
    [[nodiscard]] double compute_value(double y, double z) const { return loss->value(y, z); }
    [[nodiscard]] double compute_derivative(double y, double z) const { return loss->slope(y, z); }
    /// A forward difference of the derivative.
    [[nodiscard]] double compute_curvature(double y, double z, double g) const {
        constexpr double kRelativeIncrement = 1e-6;
        const double increment = kRelativeIncrement * (1 + std::abs(z));
        return std::clamp((compute_derivative(y, z + increment) - g) / increment, 0.0, smoothness);
    }
    [[nodiscard]] double compute_conjugate(double y, double g) const {
        return loss->conjugate(y, g).value_or(std::numeric_limits<double>::infinity());
    }
    static Interval get_dual_domain(double /*y*/) { return {}; }
    [[nodiscard]] double maximize_dual(double y, double z, double g, double q) const {
        const double derivative = compute_derivative(y, z);
        // If ℓ′ is 0 over the whole step, the maximizer is 0, which damped steps would reach only in the limit.
        if (derivative == 0 && (g == 0 || compute_derivative(y, z + q * g) == 0)) return 0;
        return compute_damped_dual(derivative, g, q, smoothness);
    }
    static double compute_initial_score(double /*mean*/) { return 0; }
};

class CustomLossAdapter : public SeparableLoss<CustomFormulas> {
public:
    explicit CustomLossAdapter(const std::shared_ptr<const CustomLoss>& loss) : SeparableLoss({loss}, 1) {}

    /// Where ℓ″ is far below its bound, the estimated gap is too low, so the exact gap decides whether to skip a row.
    StepOutcome compute_dual_step(double target, const float* scores, const float* duals, StepLimits limits,
                                  float* changes) const override {
        StepOutcome outcome = SeparableLoss::compute_dual_step(target, scores, duals, limits, changes);
        if (outcome.dual_increase > 0 && outcome.gap < limits.negligible_gap) {
            outcome.gap = std::max(outcome.gap, static_cast<float>(compute_gap(target, scores[0], duals[0])));
        }
        return outcome;
    }
};

/// A user-defined loss on two distinct labels. Full passes evaluate a `LossTable` for each label.
class TabulatedLossAdapter final : public CustomLossAdapter {
public:
    TabulatedLossAdapter(const std::shared_ptr<const CustomLoss>& loss, std::array<double, 2> labels)
        : CustomLossAdapter(loss),
          loss_(*loss),
          labels_(labels),
          tables_{LossTable(*loss, labels[0]), LossTable(*loss, labels[1])} {}

    void evaluate(const ScoredRows& rows, double* losses, double* derivatives) const override {
        for (std::size_t row = 0; row < rows.count; ++row) {
            const double y = rows.targets[row];
            const double z = rows.scores[row];
            const LossTable::Entry entry = tables_[y == labels_[1] ? 1 : 0].look_up(z);
            losses[row] = entry.has_value() ? entry.value : loss_.value(y, z);
            derivatives[row] = entry.has_value() ? entry.derivative : loss_.slope(y, z);
        }
    }

    /// Bisects for the score at which the mean derivative is zero.
    [[nodiscard]] double compute_initial_score(double mean_target) const override {
        constexpr double kTolerance = 1e-9;
        const double second_fraction = (mean_target - labels_[0]) / (labels_[1] - labels_[0]);
        const auto is_decreasing = [&](double z) {
            return std::lerp(loss_.slope(labels_[0], z), loss_.slope(labels_[1], z), second_fraction) < 0;
        };
        Interval bracket{-LossTable::kMaxScore, LossTable::kMaxScore};
        if (!is_decreasing(bracket.low) || is_decreasing(bracket.high)) return 0;
        while (bracket.high - bracket.low > kTolerance) {
            const double middle = std::midpoint(bracket.low, bracket.high);
            (is_decreasing(middle) ? bracket.low : bracket.high) = middle;
        }
        return bracket.high;
    }

private:
    const CustomLoss& loss_;
    std::array<double, 2> labels_;
    std::array<LossTable, 2> tables_;
};

/// The distinct labels, if there are exactly two and enough rows to amortize the construction of their tables.
std::optional<std::array<double, 2>> find_labels_to_tabulate(std::span<const double> targets) {
    constexpr std::size_t kMinRowCount = 4096;
    if (targets.size() < kMinRowCount) return {};
    const double first = targets.front();
    const auto second = std::ranges::find_if(targets, [&](double y) { return y != first; });
    if (second == targets.end()) return {};
    const auto count = std::ranges::count(targets, first) + std::ranges::count(targets, *second);
    if (count < std::ssize(targets)) return {};
    return std::array{first, *second};
}

}  // namespace

std::unique_ptr<LossFunction> make_custom_loss(const LossSettings& settings, std::span<const double> targets) {
    if (const auto labels = find_labels_to_tabulate(targets))
        return std::make_unique<TabulatedLossAdapter>(settings.custom, *labels);
    return std::make_unique<CustomLossAdapter>(settings.custom);
}

}  // namespace stampede
