#include "files.hpp"

#include <filesystem>
#include <set>

#include "console.hpp"
#include "stampede/error.hpp"
#include "stampede/output_file.hpp"

namespace stampede::cli {

namespace fs = std::filesystem;

void check_outputs(std::initializer_list<OptionalPath> outputs, std::span<const std::string> operands,
                   std::initializer_list<OptionalPath> other_inputs) {
    std::vector<OptionalPath> inputs(other_inputs);
    for (const auto& operand : operands) inputs.emplace_back(operand == "-" ? "/dev/stdin" : operand);

    std::set<fs::path> targets;
    for (const auto& output : outputs) {
        if (!output) continue;
        if (*output == "-")
            throw UsageError("the summary goes to standard output, so an output must be a file, not '-'");
        // A device accepts any number of writers, and opening and closing a FIFO would send its reader end of file.
        std::error_code ignored;
        if (fs::is_other(*output, ignored)) continue;
        for (const auto& input : inputs) {
            if (input && fs::equivalent(*input, *output, ignored)) {
                throw UsageError(*output + " is an input, and would be overwritten; name another file");
            }
        }
        const OutputFile probe(*output);
        if (!targets.insert(fs::weakly_canonical(probe.get_target())).second) {
            throw UsageError(*output + " is named for two outputs");
        }
    }
}

OptionalPath exclude_standard_output(const OptionalPath& path) {
    return path == "-" ? std::nullopt : path;
}

void write_to(const OptionalPath& path, const std::function<void(const TextSink&)>& produce) {
    if (!exclude_standard_output(path)) return produce(print);
    OutputFile file(*path);
    produce([&](std::string_view text) { file.write(text); });
    file.commit();
}

}  // namespace stampede::cli
