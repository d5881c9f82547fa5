#pragma once

namespace stampede {

/// Nesterov's extrapolation coefficient βₖ = (k − 1)/(k + 2) with adaptive restart, which recovers a linear rate under
/// strong convexity. O'Donoghue and Candès, "Adaptive restart for accelerated gradient schemes", 2015.
class RestartedMomentum {
public:
    /// `gradient_alignment` is (yₖ − wₖ₊₁)·(wₖ₊₁ − wₖ) for the extrapolated point yₖ. A positive value restarts.
    void advance(double gradient_alignment) { iteration_ = gradient_alignment > 0 ? 1 : iteration_ + 1; }

    [[nodiscard]] double get_coefficient() const { return (iteration_ - 1) / (iteration_ + 2); }

private:
    double iteration_ = 0;
};

}  // namespace stampede
