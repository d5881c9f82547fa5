#pragma once

#include <string>
#include <string_view>

namespace stampede::cli {

/// Rewrites the options in a library message as flags: `max_epochs` as --max-epochs, `loss=logistic` as --loss logistic
/// and `intercept=false` as --no-intercept. An escaped backtick is the user's text, and only loses its backslash.
std::string render_flags(std::string_view message);

}  // namespace stampede::cli
