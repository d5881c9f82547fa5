#include "online_fit.hpp"

#include <chrono>
#include <cstdlib>
#include <format>
#include <future>
#include <mutex>
#include <system_error>
#include <utility>

#include "describe.hpp"
#include "signals.hpp"
#include "stampede/error.hpp"
#include "status.hpp"

namespace stampede::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Reports progress and saves the model from the main thread, since the learning thread may block on a pipe
/// indefinitely.
class ProgressMonitor {
public:
    ProgressMonitor(const OnlineFit::Job& job, const OnlineLearner& learner, Console& console)
        : job_(job), learner_(learner), console_(console) {}

    /// These two run on the reading thread.
    void print_notice(std::string_view text) {
        const std::scoped_lock lock(console_mutex_);
        console_.print_notice(text);
    }
    void record_read_progress(const ReadProgress& progress) {
        const std::scoped_lock lock(console_mutex_);
        if (progress.total_bytes)
            fraction_ = static_cast<double>(progress.bytes) / static_cast<double>(*progress.total_bytes);
    }

    void poll(Seconds save_every) {
        const OnlineProgress progress = learner_.progress();
        if (Clock::now() - last_save_time_ >= save_every) save_if_changed();
        if (!progress.loss || !progress.recent_loss) return;
        warn_if_sorted(progress);
        const std::scoped_lock lock(console_mutex_);
        const auto detail =
            std::format("{} rows, loss {:.6g}, recent {:.6g}", progress.rows, *progress.loss, *progress.recent_loss);
        console_.show_progress("learning", fraction_, detail);
    }

    /// A run that fails before its first save leaves the old model unchanged. A later failure saves the current model.
    void save_after_error() {
        if (saved_row_count_ == 0) return;
        save_if_changed();
        print_notice(std::format("the model of the first {} rows is saved", saved_row_count_));
    }

    void finish(bool is_cancelled) {
        const OnlineProgress progress = learner_.progress();
        if (!is_cancelled && !progress.loss) throw DataError("every row has a weight of zero");
        warn_if_sorted(progress);
        const Model model = learner_.model();
        if (job_.model && progress.rows > 0) {
            model.save(*job_.model);
        } else {
            print_notice(job_.model ? "no row was processed, so no model is saved"
                                    : "the model is not saved; -o MODEL saves it");
        }
        const std::scoped_lock lock(console_mutex_);
        console_.print_result(
            describe_online_fit(progress, model, is_cancelled, Seconds(Clock::now() - start_time_).count()));
    }

private:
    void warn_if_sorted(const OnlineProgress& progress) {
        if (!progress.has_sorted_labels || std::exchange(has_warned_, true)) return;
        const std::scoped_lock lock(console_mutex_);
        console_.warn(
            "the labels arrive sorted, so the model fits mostly the last rows; shuffle the rows, or run train without "
            "`online`");
    }

    void save_if_changed() {
        const std::size_t rows = learner_.progress().rows;
        if (!job_.model || rows == saved_row_count_) return;
        learner_.model().save(*job_.model);
        saved_row_count_ = rows;
        last_save_time_ = Clock::now();
    }

    const OnlineFit::Job& job_;
    const OnlineLearner& learner_;
    Console& console_;
    std::mutex console_mutex_;
    std::optional<double> fraction_;
    std::size_t saved_row_count_ = 0;
    Clock::time_point start_time_ = Clock::now();
    Clock::time_point last_save_time_ = start_time_;
    bool has_warned_ = false;
};

}  // namespace

void OnlineFit::bind_to(Syntax& syntax) {
    using T = OnlineFit;
    syntax.bind(
        OptionTable<T>{flag(&T::is_online_, {"online", "Online", "",
                                             "Make one pass over files or an unbounded stream, without storing rows"}),
                       option(&T::save_interval_seconds_,
                              {"save-every", "Online", "SECONDS", "Interval between saves of the model"}, above(0))},
        *this);
    syntax.bind(online_option_table(), options_);
}

bool OnlineFit::is_requested(const Invocation& invocation) const {
    const auto reject = [&](Names names, std::string_view reason) {
        for (const auto name : names) {
            if (invocation.given.contains(name)) throw UsageError(std::format("--{} {}", name, reason));
        }
    };
    if (!is_online_) {
        reject({"classes", "save-every"}, "needs --online");
        return false;
    }
    reject({"valid", "patience", "split"},
           "is incompatible with --online, whose progressive loss is a validation loss");
    reject({"history", "path", "report", "tol", "seed"},
           "is incompatible with --online, which makes one pass in order");
    if (!invocation.given.contains("model")) reject({"save-every"}, "needs -o MODEL");
    return true;
}

void OnlineFit::run(const Job& job, Console& console) const {
    constexpr std::chrono::milliseconds kPollInterval{50};
    defer_signals();
    OnlineLearner learner(job.options, {options_.classes, job.start});
    ProgressMonitor monitor(job, learner, console);
    ReadOptions reading = job.reading;
    reading.notice = [&](std::string_view text) { monitor.print_notice(text); };
    reading.progress = [&](const ReadProgress& progress) { monitor.record_read_progress(progress); };

    std::future<void> learning;
    try {
        learning = std::async(std::launch::async, [&] { learner.update(job.paths, reading); });
    } catch (const std::system_error& error) {
        throw Error("cannot start a thread for `online`: " + error.code().message());
    }
    // A thread that is blocked on a pipe cannot be joined, so an early exit ends the process.
    for (bool is_finished = false; !is_finished;) {
        is_finished = learning.wait_for(kPollInterval) == std::future_status::ready;
        try {
            if (!is_finished) monitor.poll(Seconds(save_interval_seconds_));
            if (!has_deferred_signal()) continue;
            monitor.finish(true);
            exit_interrupted();
        } catch (const std::exception&) {
            std::_Exit(static_cast<int>(report_failure()));
        }
    }
    try {
        learning.get();
    } catch (const Error&) {
        monitor.save_after_error();
        throw;
    }
    monitor.finish(false);
}

}  // namespace stampede::cli
