#pragma once

namespace stampede::cli {

/// Makes the signals that end a job remove temporary files first. A signal that is inherited as ignored stays ignored,
/// except for SIGPIPE, so that a closed pipe always ends the command without a message.
void handle_signals();

/// From now on SIGINT and SIGTERM only make `has_deferred_signal` true, so that work can be saved. A second signal
/// exits.
void defer_signals();
bool has_deferred_signal();

/// Ends the process after a deferred signal. SIGINT is raised again, because a shell stops its script only if the
/// command was terminated by that signal. Otherwise the exit status is 130.
[[noreturn]] void exit_interrupted();

}  // namespace stampede::cli
