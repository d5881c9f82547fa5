#pragma once

#include <string>
#include <string_view>

namespace stampede {

/// Whether a spreadsheet would evaluate `text` as a formula.
bool is_spreadsheet_formula(std::string_view text);

/// Appends `text` as one CSV field, quoted if necessary.
void append_csv_field(std::string& row, std::string_view text);

/// Like `append_csv_field`, but prefixes a spreadsheet formula with an apostrophe.
void append_escaped_field(std::string& row, std::string_view text);

}  // namespace stampede
