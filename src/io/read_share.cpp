#include <utility>

#include "base/format.hpp"
#include "base/usage_errors.hpp"
#include "data/limits.hpp"
#include "io/read_samples.hpp"
#include "stampede/cluster.hpp"

namespace stampede {

std::size_t rows_on_all_ranks(const Dataset& data) {
    return data.samples().get_total_row_count();
}

Dataset read_share(std::shared_ptr<Cluster> cluster, const Paths& paths, const ReadOptions& options) {
    const Communicator communicator(std::move(cluster));
    if (communicator.is_single_rank()) return read_datasets(paths, options);
    ReadRequest request{
        .options = options, .communicator = communicator, .sharding = FileSharding(paths, communicator)};
    request.options.threads = options.threads.value_or(communicator.get_default_thread_count());
    if (!options.memory) request.options.memory = get_memory_limit(communicator.get_local_rank_count());
    require_usage(!communicator.any(options.weight_file.has_value()) || options.weight_file,
                  "set `weight_file` on every rank, or on none");

    auto samples = std::make_shared<Samples>(read_samples(paths, request));
    const auto group_count = communicator.sum<std::size_t>(request.sharding.get_shard_index() == 0 ? 1 : 0);
    if (group_count > 1)
        request.notify(format_text("the ranks see {} different sets of files, and train on all of them", group_count));
    return Dataset(std::move(samples));
}

}  // namespace stampede
