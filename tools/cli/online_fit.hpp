#pragma once

#include <optional>

#include "console.hpp"
#include "files.hpp"
#include "stampede/online.hpp"
#include "syntax.hpp"

namespace stampede::cli {

/// `train --online`: one pass, with the model saved at intervals and on a signal.
class OnlineFit {
public:
    void bind_to(Syntax& syntax);

    /// Whether --online was given. Throws `UsageError` for the options that require it, or are incompatible with it.
    [[nodiscard]] bool is_requested(const Invocation& invocation) const;

    struct Job {
        Paths paths;
        TrainOptions options;
        ReadOptions reading;
        std::optional<Model> start;
        OptionalPath model;
    };

    /// Ends the process, with the model saved, on SIGINT or SIGTERM.
    void run(const Job& job, Console& console) const;

private:
    bool is_online_ = false;
    double save_interval_seconds_ = 60;
    OnlineOptions options_;
};

}  // namespace stampede::cli
