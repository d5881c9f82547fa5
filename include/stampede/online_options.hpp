#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stampede/model.hpp"
#include "stampede/option_table.hpp"

#pragma GCC visibility push(default)
namespace stampede {

struct OnlineOptions {
    /// Every class that may occur, in any order. Not needed for labels that are 0/1 or ±1, or those of `start`.
    std::vector<std::string> classes{};
    std::optional<Model> start{};
};

OptionTable<OnlineOptions> online_option_table();

}  // namespace stampede
#pragma GCC visibility pop
