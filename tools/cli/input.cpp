#include "input.hpp"

#include <chrono>
#include <format>

namespace stampede::cli {

OptionTable<ReadOptions> make_reader_threads_table() {
    return {option(&ReadOptions::threads, {"threads", "Input", "N", "Number of threads (the available CPUs)"},
                   at_least(1))};
}

Paths make_paths(std::span<const std::string> operands) {
    return {operands.begin(), operands.end()};
}

ReadOptions attach_console(Console& console, ReadOptions read_options) {
    read_options.notice = [&console](std::string_view text) { console.print_notice(text); };
    read_options.progress = [&console](const ReadProgress& progress) {
        const auto bytes = static_cast<double>(progress.bytes);
        std::optional<double> fraction;
        if (progress.total_bytes) fraction = bytes / static_cast<double>(*progress.total_bytes);
        console.show_progress("reading", fraction, std::format("{} rows, {:.1f} MB", progress.rows, bytes / 1e6));
    };
    return read_options;
}

LoadedDataset load_dataset(std::span<const std::string> operands, const ReadOptions& read_options, Console& console,
                           const std::shared_ptr<Cluster>& cluster) {
    const auto start = std::chrono::steady_clock::now();
    auto data = read_share(cluster, make_paths(operands), attach_console(console, read_options));
    return {std::move(data), std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
}

}  // namespace stampede::cli
