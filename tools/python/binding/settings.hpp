#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <variant>

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include "stampede/error.hpp"
#include "stampede/option_table.hpp"

namespace stampede::python {

/// Option values by field name, such as "max_epochs": a boolean for a flag, and text for any other option.
using Settings = std::map<std::string, std::variant<bool, std::string>>;

/// Parses and validates `settings` through the library's option table. False selects a flag's "no-" form; if the table
/// lacks the selected form, that value is the default.
template <class Options>
Options parse_options(const OptionTable<Options>& table, const Settings& settings) {
    const auto find_option = [&](std::string name) {
        std::ranges::replace(name, '_', '-');
        const auto row = std::ranges::find_if(table, [&](auto& option) { return option.info.name == name; });
        return row == table.end() ? nullptr : &*row;
    };
    Options options;
    for (const auto& [name, value] : settings) {
        const auto* option = find_option(name);
        const auto* negated = find_option("no_" + name);
        if (!option && !negated) throw UsageError("there is no option `" + name + "`");
        const bool is_flag = negated || option->info.value_name.empty();
        if (is_flag != std::holds_alternative<bool>(value)) {
            throw UsageError("`" + name + (is_flag ? "` takes True or False" : "` takes a value, not True or False"));
        }
        if (!is_flag) {
            option->set(options, std::get<std::string>(value));
        } else if (const auto* row = std::get<bool>(value) ? option : negated) {
            row->set(options, "");
        }
    }
    check_options(table, options);
    return options;
}

}  // namespace stampede::python
