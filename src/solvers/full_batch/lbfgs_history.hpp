#pragma once

#include <cstddef>
#include <deque>

#include "base/buffer.hpp"
#include "base/function_ref.hpp"
#include "base/state_archive.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// The result is independent of the thread count.
double compute_dot_product(const ThreadPool& pool, const Buffer<double>& a, const Buffer<double>& b);

/// The most recent curvature pairs (s, y), and the two-loop recursion that applies their BFGS updates.
class LbfgsHistory {
public:
    struct CurvaturePair {
        Buffer<double> step;
        Buffer<double> gradient_change;
        double dot_product = 0;

        void serialize(StateArchive& archive) { archive(step, gradient_change, dot_product); }
    };

    static constexpr std::size_t kMinCapacity = 5;
    /// Long vectors get fewer pairs, which bounds the time and memory of the recursion.
    static std::size_t get_default_capacity(std::size_t dimension);

    LbfgsHistory(const ThreadPool& pool, std::size_t dimension, std::size_t capacity)
        : pool_(pool), dimension_(dimension), capacity_(capacity) {}

    /// Calls `write_pair` to fill s and y, and stores the pair if s·y > 0.
    void add_pair(FunctionRef<void(CurvaturePair&)> write_pair);
    void clear() { pairs_.clear(); }
    [[nodiscard]] bool empty() const { return pairs_.empty(); }

    /// vector ← B⁻¹·vector. `precondition` applies the initial inverse P; `rescales` multiplies that by s·y/(yᵀPy).
    void apply_inverse(Buffer<double>& vector, FunctionRef<void(double*)> precondition, bool rescales);

    void serialize(StateArchive& archive) { archive(pairs_); }

private:
    const ThreadPool& pool_;
    std::size_t dimension_;
    std::size_t capacity_;
    std::deque<CurvaturePair> pairs_;
    Buffer<double> scratch_;
};

}  // namespace stampede
