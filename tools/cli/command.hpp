#pragma once

#include <array>
#include <memory>

#include "syntax.hpp"

namespace stampede::cli {

/// A subcommand. Its members are its options.
class Command {
public:
    virtual ~Command() = default;

    /// The options are bound to this object, so parsing them prepares it for `run`.
    virtual Syntax make_syntax() = 0;
    virtual void run(const Invocation& invocation) = 0;
};

std::unique_ptr<Command> make_train();
std::unique_ptr<Command> make_predict();
std::unique_ptr<Command> make_eval();
std::unique_ptr<Command> make_inspect();
std::unique_ptr<Command> make_tune();
std::unique_ptr<Command> make_convert();
std::unique_ptr<Command> make_bench();

inline constexpr std::array kCommandFactories{make_train, make_predict, make_eval, make_inspect,
                                              make_tune,  make_convert, make_bench};

}  // namespace stampede::cli
