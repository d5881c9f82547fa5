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

/// Half the Poisson deviance of y ≥ 0:
///
///     ℓ(z) = e^z − y·z − y + y·log y        ℓ*(g) = (g + y)·log(g + y) − g − y·log y, for g ≥ −y
struct PoissonFormulas {
    static void evaluate(const ScoredRows& rows, double* losses, double* derivatives) {
        std::copy_n(rows.scores, rows.count, derivatives);
        apply_exp(derivatives, rows.count);
        std::copy_n(rows.targets, rows.count, losses);
        apply_x_log_x(losses, rows.count);
        for (std::size_t row = 0; row < rows.count; ++row) {
            derivatives[row] -= rows.targets[row];
            losses[row] += derivatives[row] - rows.targets[row] * rows.scores[row];
        }
    }

    static void compute_conjugates(const ScoredRows& rows, const double* duals, double* conjugates) {
        for (std::size_t row = 0; row < rows.count; ++row) conjugates[row] = duals[row] + rows.targets[row];
        apply_x_log_x(conjugates, rows.count);
        for (std::size_t row = 0; row < rows.count; ++row)
            conjugates[row] -= duals[row] + compute_x_log_x(rows.targets[row]);
    }

    static double compute_derivative(double y, double z) { return std::exp(z) - y; }
    static double compute_curvature(double y, double /*z*/, double g) { return g + y; }
    static double bound_curvature(double y, Interval duals) { return duals.high + y; }
    static Interval get_dual_domain(double y) { return {.low = -y}; }
    /// ℓ″ is the predicted mean, which on many rows is twice the overall mean, and about 1 on a row with a rare event.
    static double estimate_smoothness(double mean) { return std::max(2 * mean, 1.0); }
};

inline constexpr LossDescriptor kPoissonLoss{
    .loss = Loss::poisson,
    .name = "poisson",
    .link = Link::log,
    .label_domain = {.lower_bound = 0},
    .reports_deviance = true,
    .create = [](const LossSettings& /*settings*/,
                 std::span<const double> /*targets*/) { return make_log_link_loss(PoissonFormulas{}); },
};

}  // namespace stampede
