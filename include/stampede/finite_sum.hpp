#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#pragma GCC visibility push(default)
namespace stampede {

/// The mean of n terms fᵢ(w), convex or not.
class FiniteSum {
public:
    virtual ~FiniteSum() = default;

    [[nodiscard]] virtual std::size_t terms() const = 0;
    [[nodiscard]] virtual std::size_t dimension() const = 0;
    /// A sparse sum appends the distinct coordinates that a term depends on, and returns true.
    virtual bool support(std::size_t /*term*/, std::vector<std::uint32_t>& /*coordinates*/) const { return false; }
    /// Returns fᵢ(w) and writes its gradient. For a sparse sum both spans have only the term's support, in its order.
    virtual double evaluate(std::size_t term, std::span<const double> weights, std::span<double> gradient) const = 0;
};

}  // namespace stampede
#pragma GCC visibility pop
