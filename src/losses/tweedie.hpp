#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>

#include "base/padding.hpp"
#include "kernels/exponentials.hpp"
#include "losses/dual_helpers.hpp"
#include "losses/log_link_loss.hpp"
#include "losses/loss_descriptor.hpp"

namespace stampede {

/// Half the Tweedie deviance of y ≥ 0, for a power 1 < p < 2. With a = 2 − p, b = p − 1, A = e^(a·z), B = y·e^(−b·z):
///
///     ℓ(z) = A/a + B/b − y^a/(a·b)        ℓ′ = A − B        ℓ″ = a·A + b·B
class TweedieFormulas {
public:
    explicit TweedieFormulas(double power) : a_(2 - power), b_(power - 1) {}

    void evaluate(const ScoredRows& rows, double* losses, double* derivatives) const {
        compute_target_powers(rows, losses);
        constexpr std::size_t kBlockRows = 64;
        std::array<double, 2 * kBlockRows + kPadding> powers{};
        for (std::size_t first = 0; first < rows.count; first += kBlockRows) {
            const std::size_t count = std::min(kBlockRows, rows.count - first);
            for (std::size_t i = 0; i < count; ++i) {
                powers[i] = a_ * rows.scores[first + i];
                powers[count + i] = rows.targets[first + i] > 0 ? -b_ * rows.scores[first + i] : 0;
            }
            apply_exp(powers.data(), 2 * count);
            for (std::size_t i = 0; i < count; ++i) {
                const double term_b = rows.targets[first + i] * powers[count + i];
                derivatives[first + i] = powers[i] - term_b;
                losses[first + i] = (b_ * powers[i] + a_ * term_b - losses[first + i]) / (a_ * b_);
            }
        }
    }

    void compute_conjugates(const ScoredRows& rows, const double* duals, double* conjugates) const {
        compute_target_powers(rows, conjugates);
        for (std::size_t row = 0; row < rows.count; ++row) {
            const double y = rows.targets[row];
            const double g = duals[row];
            if (y > 0) {
                const double start = rows.scores != nullptr ? rows.scores[row] : std::log(y);
                conjugates[row] = conjugates[row] / (a_ * b_) + maximize_over_score(y, g, start);
            } else {
                conjugates[row] = (compute_x_log_x(g) - g) / a_;
            }
        }
    }

    [[nodiscard]] double compute_derivative(double y, double z) const {
        return std::exp(a_ * z) - (y > 0 ? y * std::exp(-b_ * z) : 0);
    }
    [[nodiscard]] double compute_curvature(double y, double z, double g) const {
        return y > 0 ? std::exp(a_ * z) - b_ * g : a_ * g;
    }
    /// ℓ″ = min(A, B) + max(a·ℓ′, −b·ℓ′), and min(A, B) ≤ A^b·B^a = y^a.
    [[nodiscard]] double bound_curvature(double y, Interval duals) const {
        return (y > 0 ? std::pow(y, a_) : 0) + std::max(a_ * duals.high, -b_ * duals.low);
    }
    static Interval get_dual_domain(double y) { return y > 0 ? Interval{} : Interval{.low = 0}; }
    /// ℓ″ averages mean^a, and on many rows is twice that.
    [[nodiscard]] double estimate_smoothness(double mean) const { return 2 * std::pow(mean, a_); }

private:
    /// Writes y^a for each row.
    void compute_target_powers(const ScoredRows& rows, double* powers) const {
        std::copy_n(rows.targets, rows.count, powers);
        apply_log(powers, rows.count);
        for (std::size_t row = 0; row < rows.count; ++row) powers[row] *= a_;
        apply_exp(powers, rows.count);
    }

    /// The maximum over z of g·z − A/a − B/b, which has no closed form. Newton's method solves A − B = g in the form
    /// log((A + max(−g, 0))/(B + max(g, 0))) = 0. That function is increasing and either convex or concave, so the
    /// iteration converges from any start; from the row's current score it takes one or two steps.
    [[nodiscard]] double maximize_over_score(double y, double g, double start) const {
        // The quadratic model that is maximized last then has a relative error of about kTolerance³.
        constexpr double kTolerance = 1e-5;
        constexpr int kMaxIterations = 50;
        constexpr Interval kFiniteExponents{-300, 300};
        double z = kFiniteExponents.clamp(start);
        for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
            const double term_a = std::exp(a_ * z);
            const double term_b = y * std::exp(-b_ * z);
            const double residual = g - term_a + term_b;
            const double curvature = a_ * term_a + b_ * term_b;
            if (std::abs(residual) <= kTolerance * curvature)
                return g * z - term_a / a_ - term_b / b_ + residual * residual / (2 * curvature);
            const double numerator = term_a + std::max(-g, 0.0);
            const double denominator = term_b + std::max(g, 0.0);
            z -= std::log(numerator / denominator) / (a_ * term_a / numerator + b_ * term_b / denominator);
        }
        return std::numeric_limits<double>::infinity();  // An upper bound keeps the certificate valid.
    }

    double a_;
    double b_;
};

inline constexpr std::array kTweedieParameters{
    LossParameter{.name = "tweedie_power", .setting = &ModelSettings::tweedie_power}};

inline constexpr LossDescriptor kTweedieLoss{
    .loss = Loss::tweedie,
    .name = "tweedie",
    .link = Link::log,
    .label_domain = {.lower_bound = 0},
    .parameters = kTweedieParameters,
    .reports_deviance = true,
    .create =
        [](const LossSettings& settings, std::span<const double> /*targets*/) {
            return make_log_link_loss(TweedieFormulas(settings.parameters.at(0)));
        },
};

}  // namespace stampede
