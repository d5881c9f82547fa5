#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <future>

#include <nanobind/nanobind.h>

#include "gil.hpp"

namespace stampede::python {

/// Makes a long library call interruptible by Ctrl-C. Python runs signal handlers only on its main thread, so the call
/// runs on a worker thread while the calling thread polls for signals.
class InterruptibleTask {
public:
    /// The task must call this periodically, from any thread.
    void throw_if_cancelled() const {
        if (is_cancelled_) throw Cancelled();
    }

    /// Returns task(), which runs without the GIL, or propagates the exception that a signal handler raised.
    template <class Task>
    auto run(const Task& task) {
        constexpr std::chrono::milliseconds kPollInterval{50};
        auto result = std::async(std::launch::async, task);
        const auto wait_for_result = [&] {
            const ScopedGilRelease release;
            return result.wait_for(kPollInterval) == std::future_status::ready;
        };
        while (!wait_for_result()) {
            if (!is_cancelled_ && PyErr_CheckSignals() != 0) is_cancelled_ = true;
        }
        if (is_cancelled_) throw nanobind::python_error();
        return result.get();
    }

private:
    struct Cancelled : std::exception {};

    std::atomic<bool> is_cancelled_ = false;
};

}  // namespace stampede::python
