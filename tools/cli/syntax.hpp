#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stampede/cluster.hpp"
#include "stampede/option_table.hpp"

namespace stampede::cli {

inline constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

/// An option bound to the struct that it sets.
struct BoundOption {
    OptionInfo info;
    std::function<void(std::string_view)> set;
    std::function<void()> check;
    std::string initial_value;  ///< Empty if the field is unset by default.
};

using Names = std::initializer_list<std::string_view>;

/// A command's operands and options: the only input of the parser, the help, the references and the completion.
struct Syntax {
    std::string_view name;
    std::string_view purpose;
    std::string_view operands;  ///< "MODEL DATA..."
    std::size_t min_operand_count = 0;
    std::size_t max_operand_count = kUnlimited;
    std::string_view example;
    std::vector<BoundOption> options{};
    std::string_view short_o{};  ///< The option that -o abbreviates.

    /// Adds the rows of `table` whose name or group is among `included` (all, if it is empty) and not `excluded`.
    template <class Options>
    void bind(const OptionTable<Options>& table, Options& target, Names included = {}, Names excluded = {}) {
        for (const auto& row : table) {
            if ((included.size() > 0 && !matches_any(row.info, included)) || matches_any(row.info, excluded)) continue;
            add({row.info, [set = row.set, &target](std::string_view text) { set(target, text); },
                 [check = row.check, &target] { check(target); }, row.format(target)});
        }
    }

    /// A name that is added twice stays one option, which sets both targets.
    void add(BoundOption option);

    static bool matches_any(const OptionInfo& info, Names names);
};

struct Invocation {
    std::vector<std::string> words;  ///< The whole command line, from the subcommand on.
    std::vector<std::string> operands{};
    std::map<std::string, std::string, std::less<>> given{};  ///< The last value of each option, by name.
    std::shared_ptr<Cluster> cluster{};                       ///< Set under an MPI launcher.
};

/// Sets and checks the options that follow the subcommand, up to any --help. Throws `UsageError`.
Invocation parse_arguments(const Syntax& syntax, std::span<const std::string> arguments);

}  // namespace stampede::cli
