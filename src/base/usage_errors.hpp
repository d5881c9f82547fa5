#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace stampede {

/// An option as a message writes it: "max-epochs" becomes `max_epochs`, and "loss=squared-hinge" `loss=squared-hinge`.
[[nodiscard]] std::string format_option(std::string_view option);

/// Throws `UsageError` with `message` unless `condition` is true.
void require_usage(bool condition, std::string_view message);

struct OptionUse {
    std::string_view option;  ///< "max_epochs" or "class_weight=balanced"
    bool is_set;
};

/// Throws `UsageError` for the first of `options` that is set: "`max_epochs` does not apply: " and `reason`.
void reject_options(std::initializer_list<OptionUse> options, std::string_view reason);

}  // namespace stampede
