#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "stampede/dataset.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// A data set as compressed sparse rows without zeros, for other libraries. A feature's column is its index in the
/// LIBSVM file or the matrix, as `Model::score` expects.
struct SparseRows {
    std::size_t columns = 0;  ///< One more than the largest index that occurs.
    std::vector<std::int64_t> starts;
    /// 32 bits if the column count and the entry count both fit.
    std::variant<std::vector<std::int32_t>, std::vector<std::int64_t>> indices;
    std::vector<float> values;
    std::vector<double> labels;            ///< One a row: the number itself, or an index into `label_words`.
    std::vector<std::string> label_words;  ///< The distinct labels, if they are text.
    std::vector<double> weights;           ///< One a row; empty when all are 1.
    /// `values` in double, if the data set stores more precision than float has; otherwise empty.
    std::vector<double> exact_values;
};

/// Throws `DataError` for rows from a table, whose features have names instead of indices.
SparseRows to_sparse_rows(const Dataset& data, std::optional<int> threads = {});

}  // namespace stampede
#pragma GCC visibility pop
