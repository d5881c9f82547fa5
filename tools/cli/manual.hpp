#pragma once

#include <span>
#include <string>

#include "syntax.hpp"

namespace stampede::cli {

/// `stampede --format_help`
std::string format_overview(std::span<const Syntax> commands);

/// `stampede COMMAND --format_help`
std::string format_help(const Syntax& command);

std::string format_man_page(std::span<const Syntax> commands);

/// docs/options.md
std::string format_option_reference(std::span<const Syntax> commands);

std::string format_bash_completion(std::span<const Syntax> commands);

}  // namespace stampede::cli
