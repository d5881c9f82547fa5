#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "stampede/model.hpp"
#include "stampede/option_table.hpp"

namespace stampede::cli {

/// The value of an option that names a file.
using OptionalPath = std::optional<std::string>;

inline constexpr OptionInfo kModelOption{"model", "Output", "MODEL", "File to save the model in"};
inline constexpr OptionInfo kToOption{"to", "Output", "FILE", "Output file (standard output)"};

/// Throws before the job starts if an output cannot be written or would replace an input or another output.
void check_outputs(std::initializer_list<OptionalPath> outputs, std::span<const std::string> operands,
                   std::initializer_list<OptionalPath> other_inputs = {});

/// Calls `produce` with a sink for the file at `path`, or for standard output if there is none or it is "-".
void write_to(const OptionalPath& path, const std::function<void(const TextSink&)>& produce);

/// `path`, or nothing if it is "-".
OptionalPath exclude_standard_output(const OptionalPath& path);

}  // namespace stampede::cli
