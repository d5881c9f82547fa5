#pragma once

#include <cstdint>
#include <memory>

#include "data/feature_space.hpp"
#include "data/raw_rows.hpp"
#include "data/samples.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// For each key, the number of rows on all ranks in which it is nonzero.
Buffer<std::uint32_t> count_keys(const RawRows& rows, const ThreadPool& pool);

/// Maps keys to columns and stores the rows for training: dense if at least a third of the entries are nonzero, and
/// otherwise sparse. It works in place if possible, and otherwise frees the old rows as it copies them.
Samples pack(RawRows rows, Buffer<std::uint32_t> counts, std::shared_ptr<const Vocabulary> vocabulary,
             const ThreadPool& pool);

}  // namespace stampede
