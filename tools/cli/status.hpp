#pragma once

namespace stampede::cli {

enum class ExitStatus { success = 0, data_error = 1, usage_error = 2, diverged = 3, interrupted = 130 };

/// Prints the exception that is being handled, and returns the exit status for it.
ExitStatus report_failure();

}  // namespace stampede::cli
