#include "status.hpp"

#include <cstdio>
#include <new>

#include "option_names.hpp"
#include "stampede/error.hpp"

namespace stampede::cli {
namespace {

ExitStatus print_error(ExitStatus status, const char* message) {
    // std::println would throw if standard error cannot be written.
    std::fputs(("stampede: " + render_flags(message) + '\n').c_str(), stderr);
    return status;
}

}  // namespace

ExitStatus report_failure() {
    try {
        throw;
    } catch (const UsageError& error) {
        return print_error(ExitStatus::usage_error, error.what());
    } catch (const DivergedError& error) {
        return print_error(ExitStatus::diverged, error.what());
    } catch (const std::bad_alloc&) {
        return print_error(
            ExitStatus::data_error,
            "out of memory; --hash-bits bounds the size of a table's model, and --memory moves rows to disk");
    } catch (const std::exception& error) {
        return print_error(ExitStatus::data_error, error.what());
    }
}

}  // namespace stampede::cli
