#pragma once

#include <vector>

#include "data/raw_rows.hpp"
#include "data/row_block.hpp"
#include "data/table_schema.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// Computes the weighted mean of each numeric column, and substitutes it for the NaN that marks a missing number.
class MeanImputer {
public:
    /// Blocks must be added in file order, so that the sums are reproducible.
    void add_block(const RowBlock& block);

    /// Recomputes the totals with the weights of `rows`, which the encoder does not know if they come from a file.
    void reweight_totals(const RawRows& rows, std::size_t column_count, const ThreadPool& pool);

    /// Stores the means over all ranks in `table`, and ignores the columns that have no value.
    void impute_means(RawRows& rows, TableSchema& table, const ThreadPool& pool);

private:
    std::vector<double> sums_;
    std::vector<MissingTotals> missing_totals_;
    double total_weight_ = 0;
};

}  // namespace stampede
