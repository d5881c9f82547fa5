#include "solvers/full_batch/lbfgs_history.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace stampede {
namespace {

constexpr std::size_t kMaxCapacity = 40;
constexpr std::size_t kMaxStepElements = std::size_t{1} << 21U;
/// Keeps 1/(s·y) finite.
constexpr double kMinDotProduct = 1e-290;

/// y ← a·y + b·x.
void combine_vectors(const ThreadPool& pool, Buffer<double>& y, double a, double b, const Buffer<double>& x) {
    pool.for_each_range(y.size(), [&](std::size_t begin, std::size_t end) {
        std::transform(&y[begin], &y[end], &x[begin], &y[begin], [=](double u, double v) { return a * u + b * v; });
    });
}

}  // namespace

double compute_dot_product(const ThreadPool& pool, const Buffer<double>& a, const Buffer<double>& b) {
    return pool.sum(a.size(), [&](std::size_t begin, std::size_t end) {
        return std::transform_reduce(&a[begin], &a[end], &b[begin], 0.0);
    });
}

std::size_t LbfgsHistory::get_default_capacity(std::size_t dimension) {
    return std::clamp(kMaxStepElements / dimension, kMinCapacity, kMaxCapacity);
}

void LbfgsHistory::add_pair(FunctionRef<void(CurvaturePair&)> write_pair) {
    CurvaturePair pair;
    if (pairs_.size() >= capacity_) {
        pair = std::move(pairs_.front());
        pairs_.pop_front();
    }
    pair.step.scratch(dimension_);
    pair.gradient_change.scratch(dimension_);
    write_pair(pair);
    pair.dot_product = compute_dot_product(pool_, pair.step, pair.gradient_change);
    if (pair.dot_product > kMinDotProduct) pairs_.push_back(std::move(pair));
}

void LbfgsHistory::apply_inverse(Buffer<double>& vector, FunctionRef<void(double*)> precondition, bool rescales) {
    std::vector<double> alphas(pairs_.size());
    for (std::size_t k = pairs_.size(); k-- > 0;) {
        alphas[k] = compute_dot_product(pool_, pairs_[k].step, vector) / pairs_[k].dot_product;
        combine_vectors(pool_, vector, 1, -alphas[k], pairs_[k].gradient_change);
    }
    precondition(vector.data());
    if (rescales && !pairs_.empty()) {
        const CurvaturePair& last = pairs_.back();
        std::ranges::copy(last.gradient_change, scratch_.scratch(dimension_));
        precondition(scratch_.data());
        const double scale = last.dot_product / compute_dot_product(pool_, last.gradient_change, scratch_);
        combine_vectors(pool_, vector, scale, 0, vector);
    }
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
        const double beta = compute_dot_product(pool_, pairs_[k].gradient_change, vector) / pairs_[k].dot_product;
        combine_vectors(pool_, vector, 1, alphas[k] - beta, pairs_[k].step);
    }
}

}  // namespace stampede
