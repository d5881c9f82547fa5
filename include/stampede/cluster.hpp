#pragma once

#include <cstddef>
#include <memory>

#include "stampede/dataset.hpp"
#include "stampede/parallel.hpp"
#include "stampede/read.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// Reads this rank's shard of the rows, with the labels, features and statistics of all ranks. Ranks that see identical
/// files divide them; any other rank reads its files whole. `train` on the shards fits one model to all rows, and
/// returns it on every rank.
Dataset read_share(std::shared_ptr<Cluster> cluster, const Paths& paths, const ReadOptions& options = {});

/// The total row count of all shards. `Dataset::rows` counts only this rank's.
std::size_t rows_on_all_ranks(const Dataset& data);

}  // namespace stampede
#pragma GCC visibility pop
