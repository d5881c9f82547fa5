#include "console.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <system_error>
#include <utility>

#include "option_names.hpp"
#include "stampede/error.hpp"

namespace stampede::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kRedrawInterval = 50ms;
constexpr auto kLogInterval = 1000ms;
constexpr std::string_view kEraseToEnd = "\x1b[K";

/// Returns false on an error. Unlike stdio, it waits if the descriptor is inherited in non-blocking mode.
bool write_all(int descriptor, std::string_view text) {
    while (!text.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, text.data(), text.size()));
        if (count >= 0) {
            text.remove_prefix(static_cast<std::size_t>(count));
            continue;
        }
        if (errno != EAGAIN) return false;
        pollfd request{descriptor, POLLOUT, 0};
        poll(&request, 1, -1);
    }
    return true;
}

void print_to_stderr(std::string_view text) {
    write_all(STDERR_FILENO, text);
}

std::size_t get_terminal_width() {
    constexpr std::size_t kDefaultWidth = 80;
    winsize size{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    return size.ws_col > 0 ? size.ws_col : kDefaultWidth;
}

std::string format_progress_bar(double fraction) {
    constexpr std::size_t kBarWidth = 20;
    const double completed = fraction > 0 ? std::min(fraction, 1.0) : 0;
    return std::format("[{:{}}] {:3.0f}% ", std::string(static_cast<std::size_t>(completed * kBarWidth), '#'),
                       kBarWidth, 100 * completed);
}

}  // namespace

void print(std::string_view text) {
    if (!write_all(STDOUT_FILENO, text)) throw DataError("standard output: " + std::generic_category().message(errno));
}

OptionTable<Console> Console::make_option_table() {
    return {flag(&Console::is_json_, {"json", "Output", "", "Print one JSON object instead of the summary"}),
            flag(&Console::is_quiet_, {"quiet", "Output", "", "Show no progress"})};
}

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

Console::~Console() {
    end_progress();
}

void Console::print_result(const Record& record) {
    end_progress();
    print(is_json_ ? to_json(record) : to_text(record));
}

void Console::show_progress(std::string_view stage, std::optional<double> fraction, std::string_view detail) {
    const auto now = Clock::now();
    if (is_quiet_ || (stage == stage_ && now - last_update_time_ < (is_terminal_ ? kRedrawInterval : kLogInterval)))
        return;
    if (!is_terminal_ && stage == stage_ && detail == detail_) return;
    stage_ = stage;
    detail_ = detail;
    last_update_time_ = now;
    if (!is_terminal_) return print_to_stderr(std::format("{}: {}\n", stage, detail));
    // A line that wrapped could not be redrawn.
    const auto line = std::format("{} {}{}", stage, fraction ? format_progress_bar(*fraction) : "", detail);
    print_to_stderr(std::format("\r{}{}", line.substr(0, get_terminal_width() - 1), kEraseToEnd));
    is_bar_drawn_ = true;
}

void Console::end_progress() {
    if (!std::exchange(is_bar_drawn_, false)) return;
    print_to_stderr("\r");
    print_to_stderr(kEraseToEnd);
}

void Console::print_notice(std::string_view text) {
    if (is_muted_) return;
    end_progress();
    print_to_stderr(std::format("note: {}\n", render_flags(text)));
}

void Console::warn(std::string_view text) {
    end_progress();
    print_to_stderr(std::format("warning: {}\n", render_flags(text)));
}

}  // namespace stampede::cli
