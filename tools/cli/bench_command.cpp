#include <algorithm>
#include <array>
#include <format>
#include <fstream>

#include "command.hpp"
#include "describe.hpp"
#include "files.hpp"
#include "report.hpp"
#include "scaling.hpp"
#include "stampede/error.hpp"
#include "workload.hpp"

namespace stampede::cli {
namespace {

constexpr std::string_view kTextbookHogwild = "textbook-hogwild";
constexpr std::size_t kDefaultMaxEpochs = 30;
constexpr double kReferenceTol = 1e-5;
constexpr double kMaxGeneratedSize = 2e9;

std::span<const std::string_view> get_solver_names() {
    static const auto names = [] {
        std::vector<std::string_view> solver_names(names_of(Solver{}).begin(), names_of(Solver{}).end());
        solver_names.push_back(kTextbookHogwild);
        return solver_names;
    }();
    return names;
}

TrainOptions apply_solver_name(TrainOptions options, std::string_view name) {
    options.private_features = name != kTextbookHogwild;
    options.solver = name == kTextbookHogwild ? Solver::hogwild
                                              : static_cast<Solver>(parse_choice("solver", name, get_solver_names()));
    return options;
}

/// The powers of two below the CPU count, and the CPU count.
std::vector<int> make_default_thread_counts() {
    const int cpu_count = available_threads();
    std::vector<int> counts;
    for (int count = 1; count < cpu_count; count *= 2) counts.push_back(count);
    counts.push_back(cpu_count);
    return counts;
}

std::optional<std::string> read_processor_name() {
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
    }
    return std::nullopt;
}

/// speedup = epoch_speedup / epoch_ratio, which separates slower epochs from more epochs.
Record describe_run(std::string_view solver, const TimedRun& run, const TimedRun& baseline, std::size_t rows,
                    double optimum) {
    const Summary& median = run.get_median();
    const double seconds = median.fit_seconds;
    const double speedup = baseline.get_median().fit_seconds / seconds;
    const double epoch_ratio = static_cast<double>(median.epochs) / static_cast<double>(baseline.get_median().epochs);
    return {{"solver", solver},
            {"threads", run.threads},
            {"seconds", seconds},
            {"min_seconds", run.repeats.front().fit_seconds},
            {"max_seconds", run.repeats.back().fit_seconds},
            {"epochs", median.epochs},
            {"objective", median.objective},
            {"gap", optimum > 0 ? Value(median.objective / optimum - 1) : Value()},
            {"rows_per_second", static_cast<double>(rows * median.epochs) / seconds},
            {"speedup", speedup},
            {"efficiency", speedup * baseline.threads / run.threads},
            {"epoch_speedup", speedup * epoch_ratio},
            {"epoch_ratio", epoch_ratio}};
}

class BenchCommand : public Command {
public:
    Syntax make_syntax() override {
        using T = BenchCommand;
        Syntax syntax{.name = "bench",
                      .purpose = "Time each solver to the same objective, across thread counts",
                      .operands = "[DATA...]",
                      .example = "stampede bench --threads 1,2,4 --report scaling.html"};
        syntax.bind(
            OptionTable<T>{
                option(&T::solvers_,
                       {"solver", "Runs", "NAME,...", "Solvers to time (hogwild, textbook-hogwild, minibatch, gd)",
                        get_solver_names()}),
                option(&T::thread_counts_,
                       {"threads", "Runs", "N,...", "Thread counts (powers of two, and the CPU count)"}, at_least(1)),
                option(&T::tol_, {"tol", "Runs", "X", "Relative gap at which a run is timed"}, above(0)),
                option(&T::max_epochs_, {"max-epochs", "Runs", "N", "Maximum number of epochs of a run"}, at_least(1)),
                option(&T::repeat_count_, {"repeats", "Runs", "N", "Timed runs per solver and thread count"},
                       at_least(1)),
                flag(&T::is_csv_, {"csv", "Output", "", "Print the runs as CSV"})},
            *this);
        syntax.bind(Report::make_option_table(), report_);
        syntax.bind(Console::make_option_table(), console_);
        constexpr std::string_view kGenerated = "Generated data, without DATA";
        syntax.bind(
            OptionTable<Workload>{
                option(&Workload::kind, {"workload", kGenerated, "KIND", "Type of the generated data (clicks)"}),
                option(&Workload::rows, {"rows", kGenerated, "N", "Row count (set by the workload)"},
                       between(20, kMaxGeneratedSize)),
                option(&Workload::features, {"features", kGenerated, "N", "Feature count (set by the workload)"},
                       between(1, kMaxGeneratedSize))},
            workload_);
        syntax.bind(train_option_table(), reference_options_, {"Problem", "seed"});
        syntax.bind(train_option_table(), options_, {"Problem", "seed", "update", "step", "schedule", "batch-size"});
        syntax.bind(read_option_table(), read_options_);
        return syntax;
    }

    void run(const Invocation& invocation) override {
        resolve_options(invocation);
        workload_.seed = options_.seed;
        const auto data = invocation.operands.empty() ? generate_dataset(workload_)
                                                      : load_dataset(invocation.operands, read_options_, console_).data;
        console_.show_progress("finding the optimum", std::nullopt, "");
        reference_options_.tol = std::min(kReferenceTol, tol_ / 100);
        const double optimum = train(data, reference_options_).summary.objective;

        List runs;
        for (const auto& solver : solvers_) measure_solver(solver, data, optimum, runs);

        auto record = describe_data(data);
        append(record, {{"processor", read_processor_name()},
                        {"cores", available_threads()},
                        {"oversubscribed", thread_counts_.back() > available_threads()},
                        {"optimum", optimum},
                        {"target", optimum * (1 + tol_)},
                        {"repeats", repeat_count_},
                        {"runs", runs}});
        report_.save(invocation, record);
        console_.end_progress();
        is_csv_ ? print(to_csv(runs)) : console_.print_result(record);
    }

private:
    void resolve_options(const Invocation& invocation) {
        if (is_csv_ && console_.is_json()) throw UsageError("--csv is incompatible with --json");
        if (!invocation.operands.empty() && (workload_.kind || workload_.rows || workload_.features)) {
            throw UsageError(
                "--workload, --rows and --features describe generated data, and are incompatible with DATA");
        }
        for (const auto& row : read_option_table()) {
            if (invocation.operands.empty() && invocation.given.contains(row.info.name)) {
                throw UsageError(std::format("--{} applies to an input file, but there is no DATA", row.info.name));
            }
        }
        check_outputs({report_.get_path()}, invocation.operands, {read_options_.weight_file});
        if (solvers_.empty()) solvers_ = {"hogwild", std::string(kTextbookHogwild), "minibatch", "gd"};
        for (const auto& solver : solvers_) parse_choice("solver", solver, get_solver_names());
        if (thread_counts_.empty()) thread_counts_ = make_default_thread_counts();
        std::ranges::sort(thread_counts_);
        thread_counts_.erase(std::ranges::unique(thread_counts_).begin(), thread_counts_.end());
        if (thread_counts_.back() > available_threads()) {
            console_.print_notice(
                std::format("{} threads exceed the {} available CPUs, so such runs measure "
                            "the epoch count of a larger machine, but not its time",
                            thread_counts_.back(), available_threads()));
        }
        options_.max_epochs = max_epochs_;
    }

    void measure_solver(const std::string& solver, const Dataset& data, double optimum, List& table) {
        const auto options = apply_solver_name(options_, solver);
        const ScalingPlan plan{is_sequential(options.solver) ? std::vector{1} : thread_counts_, optimum * (1 + tol_),
                               repeat_count_};
        double fit_count = 0;
        const auto runs = measure_scaling(data, options, plan, [&](int threads) {
            const auto total_fit_count = static_cast<double>((repeat_count_ + 1) * plan.threads.size());
            console_.show_progress(solver, fit_count++ / total_fit_count, std::format("threads {}", threads));
        });
        if (runs.front().target > plan.target) {
            console_.print_notice(std::format("{} did not reach the target in {} epochs, so it is timed to {:.7g}",
                                              solver, max_epochs_, runs.front().target));
        }
        for (const auto& run : runs) table.emplace_back(describe_run(solver, run, runs.front(), data.rows(), optimum));
    }

    Console console_;
    Report report_;
    TrainOptions reference_options_;  ///< For the fit that finds the optimum.
    TrainOptions options_;
    ReadOptions read_options_;
    Workload workload_;
    std::vector<std::string> solvers_;
    std::vector<int> thread_counts_;
    double tol_ = 1e-2;
    std::size_t max_epochs_ = kDefaultMaxEpochs;
    std::size_t repeat_count_ = 3;
    bool is_csv_ = false;
};

}  // namespace

std::unique_ptr<Command> make_bench() {
    return std::make_unique<BenchCommand>();
}

}  // namespace stampede::cli
