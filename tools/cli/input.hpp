#pragma once

#include <span>
#include <string>

#include "console.hpp"
#include "stampede/cluster.hpp"
#include "stampede/read.hpp"
#include "value.hpp"

namespace stampede::cli {

/// The reader's --threads. If the command also binds the solver's, the one flag sets both.
OptionTable<ReadOptions> make_reader_threads_table();

Paths make_paths(std::span<const std::string> operands);

/// Returns `read_options` with callbacks that print progress and notices on `console`.
ReadOptions attach_console(Console& console, ReadOptions read_options);

struct LoadedDataset {
    Dataset data;
    double seconds = 0;
};

LoadedDataset load_dataset(std::span<const std::string> operands, const ReadOptions& read_options, Console& console,
                           const std::shared_ptr<Cluster>& cluster = nullptr);

}  // namespace stampede::cli
