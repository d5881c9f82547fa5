#pragma once

#include <string_view>

#include "stampede/read.hpp"

namespace stampede {

/// Throws `UsageError` for values out of range and for options that contradict each other.
void validate_read_options(const ReadOptions& options);

/// Each throws `UsageError` with `reason` if an option of its kind is set. Each kind includes the previous one.
void reject_column_options(const ReadOptions& options, std::string_view reason);
void reject_table_options(const ReadOptions& options, std::string_view reason);
void reject_text_options(const ReadOptions& options, std::string_view reason);

}  // namespace stampede
