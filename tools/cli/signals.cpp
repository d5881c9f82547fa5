#include "signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

#include "stampede/output_file.hpp"
#include "status.hpp"

namespace stampede::cli {
namespace {

std::atomic<int> deferred_signal = 0;

[[noreturn]] void terminate_by_signal(int signal) {
    constexpr int kSignalStatusBase = 128;
    remove_temporary_files();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    _exit(kSignalStatusBase + signal);  // The default action does not apply to a container's process 1.
}

void record_signal(int signal) {
    if (deferred_signal.exchange(signal) != 0) exit_interrupted();
}

void install_handler_unless_ignored(int signal, void (*handler)(int)) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) return;
    action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART | SA_NODEFER;  // A handler must be able to raise its signal.
    sigaction(signal, &action, nullptr);
}

}  // namespace

void handle_signals() {
    std::signal(SIGPIPE, SIG_DFL);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGXFSZ}) {
        install_handler_unless_ignored(signal, terminate_by_signal);
    }
}

void defer_signals() {
    for (const int signal : {SIGINT, SIGTERM}) install_handler_unless_ignored(signal, record_signal);
}

bool has_deferred_signal() {
    return deferred_signal != 0;
}

void exit_interrupted() {
    if (deferred_signal == SIGINT) terminate_by_signal(SIGINT);
    remove_temporary_files();
    _exit(static_cast<int>(ExitStatus::interrupted));
}

}  // namespace stampede::cli
