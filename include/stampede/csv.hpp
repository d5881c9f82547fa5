#pragma once

#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace stampede {

/// Formats one CSV field: quoted if necessary, and prefixed with an apostrophe if a spreadsheet would evaluate it.
std::string csv_cell(std::string_view text);

/// The shortest digits that parse back to `number`, with an exponent only outside [1e-4, 1e16).
std::string csv_cell(double number);

}  // namespace stampede
#pragma GCC visibility pop
