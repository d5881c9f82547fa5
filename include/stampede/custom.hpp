#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "stampede/custom_loss.hpp"
#include "stampede/finite_sum.hpp"
#include "stampede/options.hpp"
#include "stampede/train.hpp"

/// User-defined components. Several threads may call these at once, so they must not
/// modify shared state; the spans that they receive are private to the call. An exception ends the fit and reaches
/// its caller.

#pragma GCC visibility push(default)
namespace stampede {

/// A penalty or constraint r(w) on the weights, which does not apply to the intercepts. A linear model's weights come
/// in the order of `Model::weights`.
class ProximalOperator {
public:
    virtual ~ProximalOperator() = default;

    /// r(w); 0 for a constraint.
    [[nodiscard]] virtual double value(std::span<const double> weights) const = 0;
    /// Replaces w with the v that minimizes r(v) + ‖v − w‖²/(2·step).
    virtual void apply(std::span<double> weights, double step) const = 0;
};

struct Solution {
    std::vector<double> weights;
    Summary summary;
};

/// Minimizes (1/n)·Σ fᵢ(w) plus the penalty in `options`, whose `l2` is 0 by default here.
Solution minimize(const FiniteSum& sum, std::span<const double> start, const TrainOptions& options = {});

/// The largest difference between a supplied derivative and its central finite difference, relative to the larger of
/// 1 and the derivative. A correct one gives about 1e-6 or less, where the function is smooth.
double gradient_error(const FiniteSum& sum, std::size_t term, std::span<const double> weights);
double gradient_error(const CustomLoss& loss, double label, double score);

}  // namespace stampede
#pragma GCC visibility pop
