#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "objective/objective.hpp"
#include "objective/shard_sums.hpp"
#include "stampede/finite_sum.hpp"

namespace stampede {

/// A user-defined `FiniteSum`, as an objective with one output with no intercept.
class SumObjective final : public Objective {
public:
    /// Throws `DataError` if the sum is empty, or a support is out of range or repeats a coordinate.
    SumObjective(const FiniteSum& sum, Penalty penalty, bool is_thread_count_invariant, const ThreadPool& pool);

    Evaluation evaluate(const double* weights, double* gradient) override;
    [[nodiscard]] std::unique_ptr<TermEvaluator> make_term_evaluator() const override;
    [[nodiscard]] double estimate_term_curvature(const double* weights) const override;

private:
    void count_column_nonzeros();

    const FiniteSum& sum_;
    std::vector<std::uint64_t> column_nonzero_counts_;
    std::unique_ptr<ShardSums> shards_;
};

/// Throws for a coordinate of a term's support that is out of range or repeated.
[[noreturn]] void reject_coordinate(std::size_t term, std::size_t coordinate, std::size_t dimension);

}  // namespace stampede
