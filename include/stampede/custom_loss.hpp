#pragma once

#include <optional>

#pragma GCC visibility push(default)
namespace stampede {

/// A user-defined loss of one score z = w·x + b. The label y is passed unchanged. Several threads may call it at once,
/// so it must not modify shared state. An exception ends the fit and reaches its caller.
class CustomLoss {
public:
    virtual ~CustomLoss() = default;

    [[nodiscard]] virtual double value(double label, double score) const = 0;
    /// The derivative ∂value/∂score.
    [[nodiscard]] virtual double slope(double label, double score) const = 0;
    /// An upper bound on the second derivative, from which step sizes are derived.
    [[nodiscard]] virtual double smoothness() const = 0;
    /// The convex conjugate, sup over z of (slope·z − value). Supplying it for a convex, nonnegative loss enables
    /// `sdca` and a certified gap. It is evaluated only at derivatives that the loss attains, and between them and
    /// zero.
    [[nodiscard]] virtual std::optional<double> conjugate(double /*label*/, double /*slope*/) const { return {}; }
};

}  // namespace stampede
#pragma GCC visibility pop
