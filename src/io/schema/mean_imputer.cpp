#include "io/schema/mean_imputer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stampede {
namespace {

/// Drops the low bits of a mean, which depend on the order of summation and hence on the chunk boundaries.
double round_mean(double mean) {
    constexpr int kSignificandBits = 36;
    int exponent = 0;
    const double fraction = std::frexp(mean, &exponent);
    return std::ldexp(std::round(std::ldexp(fraction, kSignificandBits)), exponent - kSignificandBits);
}

}  // namespace

void MeanImputer::add_block(const RowBlock& block) {
    sums_.resize(block.column_sums.size());
    missing_totals_.resize(sums_.size());
    for (std::size_t key = 0; key < sums_.size(); ++key) {
        sums_[key] += block.column_sums[key];
        missing_totals_[key] += block.missing_totals[key];
    }
    total_weight_ += block.weights.empty() ? static_cast<double>(block.get_row_count())
                                           : std::accumulate(block.weights.begin(), block.weights.end(), 0.0);
}

void MeanImputer::reweight_totals(const RawRows& rows, std::size_t column_count, const ThreadPool& pool) {
    sums_.assign(column_count, 0);
    missing_totals_.assign(column_count, {});
    total_weight_ = 0;
    const auto add_rows = [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        for (std::size_t row = begin; row < end; ++row) {
            const double weight = rows.weights.data()[row];
            total_weight_ += weight;
            std::size_t entry = rows.get_start(row);
            for (const std::uint32_t key : rows.get_keys(row)) {
                const double value = rows.get_value(entry++);
                if (key >= column_count) continue;
                std::isnan(value) ? missing_totals_[key] += {weight, 1} : void(sums_[key] += weight * value);
            }
        }
    };
    rows.sweep(pool, 1, add_rows, [](std::size_t /*end*/) {});
}

void MeanImputer::impute_means(RawRows& rows, TableSchema& table, const ThreadPool& pool) {
    const std::size_t column_count = table.numeric_columns.size();
    sums_.resize(column_count);
    missing_totals_.resize(column_count);
    std::vector<double> missing_weights;
    std::vector<double> missing_counts;
    for (const MissingTotals& totals : missing_totals_) {
        missing_weights.push_back(totals.weight);
        missing_counts.push_back(static_cast<double>(totals.count));
    }
    for (auto* totals : {&sums_, &missing_weights, &missing_counts}) rows.communicator.allreduce_sum(*totals);
    auto row_count = static_cast<double>(rows.count);
    rows.communicator.allreduce_each(total_weight_, row_count);

    std::vector<double> replacements(table.get_first_bucket());  // By key.
    bool has_missing = false;
    for (std::size_t key = 0; key < column_count; ++key) {
        const std::uint32_t index = table.numeric_columns[key];
        TableColumn& column = table.columns[index];
        const bool is_empty = missing_counts[key] == row_count;
        const double weight = total_weight_ - missing_weights[key];
        if (!column.hints.is_inherited) column.mean = is_empty || weight <= 0 ? 0 : round_mean(sums_[key] / weight);
        if (is_empty && !column.hints.is_role_fixed && !table.is_cross_factor(index)) column.role = ColumnRole::ignored;
        replacements[key] = column.mean;
        replacements[table.get_missing_index(index)] = column.role == ColumnRole::ignored ? 0 : 1;
        has_missing |= missing_counts[key] > 0;
        rows.may_have_zeros |= !rows.values.empty() && missing_counts[key] > 0 && static_cast<float>(column.mean) == 0;
    }
    // The missing numbers may all be on other ranks.
    if (!has_missing || rows.values.empty()) return;
    rows.sweep(pool, [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        std::size_t entry = rows.get_start(begin);
        for (std::size_t row = begin; row < end; ++row) {
            for (const std::uint32_t key : rows.get_keys(row)) {
                if (std::isnan(rows.values.data()[entry])) rows.set_value(entry, replacements[key]);
                ++entry;
            }
        }
    });
}

}  // namespace stampede
