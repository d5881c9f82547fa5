#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/function_ref.hpp"
#include "io/read_request.hpp"
#include "io/schema/schema.hpp"
#include "parallel/thread_pool.hpp"
#include "stampede/model.hpp"

namespace stampede {

/// The scores of consecutive rows of a file.
struct ScoredBlock {
    std::size_t slot = 0;  ///< Below `kScoreSlotCount`, and not reused until the block has been consumed.
    std::span<const double> scores;
    std::span<const double> targets;                ///< Class indices or regression targets, if the labels are read.
    std::span<const double> weights;                ///< Empty when all are 1. Final only when the block is consumed.
    std::span<const std::uint32_t> skipped_rows{};  ///< See `RowBlock`.
    const RowBlock* source = nullptr;               ///< Null for a binary data file.

    /// `index` counts the passthrough fields of all records, including skipped ones.
    [[nodiscard]] std::string_view get_passthrough_field(std::size_t index) const {
        const auto& starts = source->passthrough_starts;
        return std::string_view(source->passthrough_text).substr(starts[index], starts[index + 1] - starts[index]);
    }
};

inline constexpr std::size_t kScoreSlotCount = 512;

struct ScoredBlockCallbacks {
    FunctionRef<void(const ScoredBlock&)> process;  ///< Called on several threads at once.
    FunctionRef<void(const ScoredBlock&)> consume;  ///< Called afterwards, in file order, on the calling thread.
};

/// Streams the rows of text or binary files through a model. Returns the number of records, including skipped ones.
std::size_t score_files(const Model& model, const Paths& paths, ReadRequest request, LabelReader labels,
                        const ThreadPool& pool, const ScoredBlockCallbacks& callbacks);

}  // namespace stampede
