#pragma once

// The reference problem as a user-defined loss and as a finite sum.

#include <cmath>
#include <utility>

#include "stampede/custom.hpp"
#include "support/reference_solvers.hpp"

namespace stampede::test {

class Logistic : public CustomLoss {
public:
    [[nodiscard]] double value(double y, double z) const override { return std::log1p(std::exp(-y * z)); }
    [[nodiscard]] double slope(double y, double z) const override { return -y / (1 + std::exp(y * z)); }
    [[nodiscard]] double smoothness() const override { return 0.25; }
};

class LogisticWithConjugate : public Logistic {
public:
    [[nodiscard]] std::optional<double> conjugate(double y, double slope) const override {
        const auto x_log_x = [](double x) { return x > 0 ? x * std::log(x) : 0; };
        return x_log_x(-y * slope) + x_log_x(1 + y * slope);
    }
};

/// Logistic regression without an intercept.
class LogisticSum : public FiniteSum {
public:
    LogisticSum(Problem problem, bool sparse) : problem_(std::move(problem)), sparse_(sparse) {}

    [[nodiscard]] std::size_t terms() const override { return problem_.rows.size(); }
    [[nodiscard]] std::size_t dimension() const override { return problem_.get_column_count(); }

    bool support(std::size_t term, std::vector<std::uint32_t>& coordinates) const override {
        if (sparse_) for_each_entry(term, [&](std::size_t, std::uint32_t j, double) { coordinates.push_back(j); });
        return sparse_;
    }

    double evaluate(std::size_t term, std::span<const double> weights, std::span<double> gradient) const override {
        double score = 0;
        for_each_entry(term, [&](std::size_t at, std::uint32_t, double x) { score += x * weights[at]; });
        const double slope = loss_.slope(problem_.labels[term], score);
        for_each_entry(term, [&](std::size_t at, std::uint32_t, double x) { gradient[at] = slope * x; });
        return loss_.value(problem_.labels[term], score);
    }

private:
    template <class Visit>
    void for_each_entry(std::size_t term, Visit visit) const {
        const Vector& row = problem_.rows[term];
        std::size_t at = 0;
        for (std::uint32_t j = 0; j + 1 < row.size(); ++j) {
            if (!sparse_ || row[j] != 0) visit(at++, j, row[j]);
        }
    }

    Problem problem_;
    bool sparse_;
    Logistic loss_;
};

/// l1·‖w‖₁.
class Lasso : public ProximalOperator {
public:
    explicit Lasso(double l1) : l1_(l1) {}

    [[nodiscard]] double value(std::span<const double> weights) const override {
        return l1_ * std::abs(Vector(weights.data(), weights.size())).sum();
    }

    void apply(std::span<double> weights, double step) const override {
        for (double& weight : weights) weight = soft_threshold(weight, step * l1_);
    }

private:
    double l1_;
};

/// Two threads, where the solver can use them.
inline TrainOptions threaded(Solver solver) {
    return {.solver = solver, .threads = is_sequential(solver) ? 1 : 2};
}

}  // namespace stampede::test
