#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "data/targets.hpp"
#include "stampede/validation.hpp"

namespace stampede {

/// The assignment of rows to cross-validation folds. It stores four bytes a row, and makes weighted views on demand.
class Folds {
public:
    /// Throws `DataError` if there are too few rows, or a fold would hold out a class that it does not train on.
    Folds(Dataset data, const Targets& targets, std::size_t fold_count, Split split, std::uint64_t seed);

    [[nodiscard]] HoldOut operator[](std::size_t fold) const;

private:
    Dataset data_;
    Split split_;
    std::vector<std::uint32_t> fold_ids_;  ///< For each row, 1 + the fold that holds it out, or 0 if none does.
};

}  // namespace stampede
