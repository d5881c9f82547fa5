#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "stampede/dataset.hpp"

namespace stampede::cli {

enum class WorkloadKind {
    clicks,  ///< One-hot fields, of geometrically decreasing cardinality, with Zipf frequencies.
    text,    ///< Rows of unit norm over a vocabulary with Zipf frequencies.
    dense,   ///< Independent Gaussian columns.
};

std::span<const std::string_view> names_of(WorkloadKind kind);

/// The default sizes make an epoch take tens of milliseconds.
struct Workload {
    std::optional<WorkloadKind> kind;
    std::optional<std::size_t> rows;
    std::optional<std::size_t> features;
    std::uint64_t seed = 0;
};

/// Two classes, drawn from a logistic model with random weights.
Dataset generate_dataset(const Workload& workload);

}  // namespace stampede::cli
