#pragma once

#include <unistd.h>

#include <nanobind/nanobind.h>

namespace stampede::python {

/// Releases the GIL for its lifetime. Unlike `nanobind::gil_scoped_release`, it is safe in a daemon thread.
class ScopedGilRelease {
public:
    ScopedGilRelease() : state_(PyEval_SaveThread()) {}
    ScopedGilRelease(const ScopedGilRelease&) = delete;
    ScopedGilRelease& operator=(const ScopedGilRelease&) = delete;

    ~ScopedGilRelease() {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            // During finalization, Python before 3.14 calls pthread_exit here, and unwinding out of a destructor would
            // abort the process. Block until the process exits, as later versions do.
            while (true) pause();
        }
    }

private:
    PyThreadState* state_;
};

}  // namespace stampede::python
