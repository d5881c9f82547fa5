#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace stampede {

/// The base class of the library's exceptions. A message gives the location, the cause and a remedy. It writes an
/// option as its field name in backticks, as in `max_epochs` or `loss=logistic`; a backtick in the user's text follows
/// a backslash.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Invalid data, an invalid model, or a file that cannot be read or written.
class DataError : public Error {
public:
    using Error::Error;
};

/// An option out of range, or an unsupported combination of options.
class UsageError : public Error {
public:
    using Error::Error;
};

/// The objective diverged under a step size that the caller set.
class DivergedError : public Error {
public:
    using Error::Error;
};

}  // namespace stampede
#pragma GCC visibility pop
