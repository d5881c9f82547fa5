#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "stampede/option_table.hpp"
#include "value.hpp"

namespace stampede::cli {

/// Writes to standard output. Throws `DataError` if it cannot.
void print(std::string_view text);

/// Results on standard output; progress and notices on standard error.
class Console {
public:
    static OptionTable<Console> make_option_table();

    Console();
    Console(const Console&) = delete;
    Console& operator=(const Console&) = delete;
    ~Console();

    [[nodiscard]] bool is_json() const { return is_json_; }

    /// Suppresses further progress and notices.
    void mute() { is_quiet_ = is_muted_ = true; }

    void print_result(const Record& record);

    /// Redraws a bar on a terminal, and otherwise writes at most one line per second.
    void show_progress(std::string_view stage, std::optional<double> fraction, std::string_view detail);
    void end_progress();

    /// Reports an inferred setting or ignored input. --quiet hides neither notices nor warnings.
    void print_notice(std::string_view text);
    void warn(std::string_view text);

private:
    using Clock = std::chrono::steady_clock;

    bool is_json_ = false;
    bool is_quiet_ = false;
    bool is_muted_ = false;
    bool is_terminal_;
    bool is_bar_drawn_ = false;
    std::string stage_;
    std::string detail_;
    Clock::time_point last_update_time_;
};

}  // namespace stampede::cli
