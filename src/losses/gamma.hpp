#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "kernels/exponentials.hpp"
#include "losses/dual_helpers.hpp"
#include "losses/log_link_loss.hpp"
#include "losses/loss_descriptor.hpp"

namespace stampede {

/// Half the Gamma deviance of y > 0:
///
///     ℓ(z) = y·e^(−z) + z − log y − 1        ℓ*(g) = (1 − g)·log(1 − g) + g·(1 + log y), for g ≤ 1
struct GammaFormulas {
    static void evaluate(const ScoredRows& rows, double* losses, double* derivatives) {
        for (std::size_t row = 0; row < rows.count; ++row) derivatives[row] = -rows.scores[row];
        apply_exp(derivatives, rows.count);
        std::copy_n(rows.targets, rows.count, losses);
        apply_log(losses, rows.count);
        for (std::size_t row = 0; row < rows.count; ++row) {
            derivatives[row] = 1 - rows.targets[row] * derivatives[row];
            losses[row] = rows.scores[row] - losses[row] - derivatives[row];
        }
    }

    static void compute_conjugates(const ScoredRows& rows, const double* duals, double* conjugates) {
        std::copy_n(rows.targets, rows.count, conjugates);
        apply_log(conjugates, rows.count);
        for (std::size_t row = 0; row < rows.count; ++row)
            conjugates[row] = compute_x_log_x(1 - duals[row]) + duals[row] * (1 + conjugates[row]);
    }

    static double compute_derivative(double y, double z) { return 1 - y * std::exp(-z); }
    static double compute_curvature(double /*y*/, double /*z*/, double g) { return 1 - g; }
    static double bound_curvature(double /*y*/, Interval duals) { return 1 - duals.low; }
    static Interval get_dual_domain(double /*y*/) { return {.high = 1}; }
    /// ℓ″ is the ratio of the target to its predicted mean, which averages 1 and on many rows is twice that.
    static double estimate_smoothness(double /*mean*/) { return 2; }
};

inline constexpr LossDescriptor kGammaLoss{
    .loss = Loss::gamma,
    .name = "gamma",
    .link = Link::log,
    .label_domain = {.lower_bound = 0, .includes_bound = false},
    .reports_deviance = true,
    .create = [](const LossSettings& /*settings*/,
                 std::span<const double> /*targets*/) { return make_log_link_loss(GammaFormulas{}); },
};

}  // namespace stampede
