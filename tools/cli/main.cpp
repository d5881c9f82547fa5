#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <format>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "command.hpp"
#include "console.hpp"
#include "join.hpp"
#include "manual.hpp"
#include "signals.hpp"
#include "stampede/cluster.hpp"
#include "stampede/error.hpp"
#include "status.hpp"

namespace stampede::cli {
namespace {

/// If descriptor 0, 1 or 2 is closed, the next file that is opened gets its number, and messages would be written into
/// that file. An O_PATH descriptor occupies the number, and fails on read and write as a closed one does.
void reserve_standard_descriptors() {
    for (int descriptor = 0; descriptor <= STDERR_FILENO; ++descriptor) {
        if (fcntl(descriptor, F_GETFD) < 0) open("/", O_PATH);
    }
}

std::string broadcast_from_root(Cluster& cluster, std::string text) {
    std::size_t size = text.size();
    cluster.broadcast({reinterpret_cast<char*>(&size), sizeof size}, 0);
    text.resize(size);
    cluster.broadcast(text, 0);
    return text;
}

/// Rank 0 writes every output, so another rank may omit an output option, but not give it another value.
void require_root_outputs(Cluster& cluster, const Invocation& invocation) {
    std::string error;
    for (const char* option : {"model", "history", "path", "report", "checkpoint"}) {
        const auto entry = invocation.given.find(option);
        const std::string path = entry == invocation.given.end() ? "" : entry->second;
        const std::string root_path = broadcast_from_root(cluster, path);
        if (path.empty() || path == root_path) continue;
        error = std::format("{} would not be written: rank 0 writes every output, and its --{} is {}", path, option,
                            root_path.empty() ? "not set" : root_path);
    }
    // Every rank must finish the broadcasts before one throws.
    if (!error.empty()) throw UsageError(error);
}

/// The parsed command line: either a command to run, or a text to print.
class CommandLine {
public:
    CommandLine() {
        for (const auto make_command : kCommandFactories) {
            commands_.push_back(make_command());
            syntaxes_.push_back(commands_.back()->make_syntax());
        }
    }

    void parse(const std::vector<std::string>& arguments) {
        if (arguments.empty()) throw UsageError("a command is needed\n\n" + format_overview(syntaxes_));
        const auto& name = arguments.front();
        if (name == "help" && arguments.size() > 1) return parse({arguments[1], "--help"});
        if (name == "--help" || name == "-h" || name == "help") text_ = format_overview(syntaxes_);
        if (name == "--version") text_ = "stampede " STAMPEDE_VERSION "\n";
        if (name == "--man") text_ = format_man_page(syntaxes_);
        if (name == "--markdown") text_ = format_option_reference(syntaxes_);
        if (name == "--completion") text_ = format_bash_completion(syntaxes_);
        if (!text_.empty()) return;

        command_index_ = find_command(name);
        invocation_ = parse_arguments(syntaxes_[command_index_], arguments);
        if (invocation_.given.contains("help")) text_ = format_help(syntaxes_[command_index_]);
    }

    void run(const std::shared_ptr<Cluster>& cluster) {
        if (cluster) require_root_outputs(*cluster, invocation_);
        invocation_.cluster = cluster;
        text_.empty() ? commands_[command_index_]->run(invocation_) : print(text_);
    }

private:
    [[nodiscard]] std::size_t find_command(std::string_view name) const {
        std::vector<std::string_view> names;
        names.reserve(syntaxes_.size());
        for (const auto& syntax : syntaxes_) names.push_back(syntax.name);
        const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
        if (index < names.size()) return index;
        const auto closest = closest_word(name, names);
        throw UsageError(std::format("'{}' is not a command; {}", name,
                                     closest ? std::format("did you mean {}?", *closest)
                                             : std::format("the commands are {}", join(names, ", "))));
    }

    std::vector<std::unique_ptr<Command>> commands_;
    std::vector<Syntax> syntaxes_;
    std::size_t command_index_ = 0;
    Invocation invocation_;
    std::string text_;
};

/// Under an MPI launcher all ranks take part in one fit. Other commands run independently on each rank.
ExitStatus run_command_line(const std::vector<std::string>& arguments) {
    std::shared_ptr<Cluster> cluster;  // MPI is finalized after any error has been printed.
    try {
        if (!arguments.empty() && (arguments[0] == "train" || arguments[0] == "tune")) cluster = join_mpi_job();
        const auto run_step = [&](const std::function<void()>& step) {
            cluster ? run_together(*cluster, step) : step();
        };
        CommandLine command_line;
        run_step([&] { command_line.parse(arguments); });
        run_step([&] { command_line.run(cluster); });
        return ExitStatus::success;
    } catch (const OtherRankFailed&) {
        return ExitStatus::success;  // That rank prints the message, and the launcher exits with its status.
    } catch (const std::exception&) {
        return report_failure();
    }
}

}  // namespace
}  // namespace stampede::cli

int main(int argc, char** argv) {
    stampede::cli::reserve_standard_descriptors();
    stampede::cli::handle_signals();
    return static_cast<int>(stampede::cli::run_command_line({argv + 1, argv + argc}));
}
