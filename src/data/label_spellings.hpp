#pragma once

#include <map>
#include <string>
#include <string_view>

#include "data/samples.hpp"
#include "parallel/thread_pool.hpp"

// Numeric labels are stored as doubles, but a class keeps its spelling in the training data: 01234 and 1.10 are names.

namespace stampede {

/// 2⁵³. From this magnitude on, distinct integers can round to the same double.
inline constexpr double kMinInexactInteger = 0x1p53;

/// Whether `text`, whose value is `value`, is zero-padded or is an integer that a double may not represent exactly.
bool is_identifier_spelling(std::string_view text, double value);

/// Returns the class name of each label value that `to_text` must not name. It is empty if all labels are ordinary
/// integers, such as 1, +1 and 1.0. Throws `DataError` if two spellings of one value could be different classes.
std::map<double, std::string> resolve_label_spellings(const Samples& samples, const ThreadPool& pool);

}  // namespace stampede
