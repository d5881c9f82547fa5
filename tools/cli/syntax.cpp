#include "syntax.hpp"

#include <algorithm>
#include <format>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "stampede/error.hpp"

namespace stampede::cli {
namespace {

namespace po = boost::program_options;

std::string format_unknown_option(const Syntax& syntax, std::string_view token) {
    std::vector<std::string_view> names;
    names.reserve(syntax.options.size());
    for (const auto& option : syntax.options) names.push_back(option.info.name);
    const auto name = token.substr(std::min(token.find_first_not_of('-'), token.size()));
    const auto closest = closest_word(name.substr(0, name.find('=')), names);
    return std::format("{} has no option {}; {}", syntax.name, token,
                       closest ? std::format("did you mean --{}?", *closest)
                               : std::format("'stampede {} --help' lists them", syntax.name));
}

std::vector<po::option> tokenize(const Syntax& syntax, std::span<const std::string> arguments) {
    po::options_description description;
    description.add_options()("help,h", "");
    for (const auto& option : syntax.options) {
        const auto names = std::format("{}{}", option.info.name, option.info.name == syntax.short_o ? ",o" : "");
        description.add_options()(names.c_str(), new po::untyped_value(option.info.value_name.empty()));
    }
    // An abbreviation that works today would break a script when a later version adds an option.
    const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    try {
        return po::command_line_parser({arguments.begin(), arguments.end()})
            .options(description)
            .style(style)
            .allow_unregistered()
            .run()
            .options;
    } catch (const po::error& error) {
        throw UsageError(error.what());
    }
}

void check_operands(const Syntax& syntax, const std::vector<std::string>& operands) {
    if (operands.size() > syntax.max_operand_count) {
        throw UsageError(std::format("{} takes {}, so the operand '{}' is unexpected", syntax.name, syntax.operands,
                                     operands[syntax.max_operand_count]));
    }
    if (operands.size() < syntax.min_operand_count) {
        throw UsageError(std::format("{} needs {}, as in: {}", syntax.name, syntax.operands, syntax.example));
    }
}

}  // namespace

bool Syntax::matches_any(const OptionInfo& info, Names names) {
    return std::ranges::any_of(names, [&](auto name) { return name == info.name || name == info.group; });
}

void Syntax::add(BoundOption option) {
    for (auto& existing : options) {
        if (existing.info.name != option.info.name) continue;
        existing.set = [first = existing.set, second = option.set](std::string_view text) {
            first(text);
            second(text);
        };
        return;
    }
    options.push_back(std::move(option));
}

Invocation parse_arguments(const Syntax& syntax, std::span<const std::string> arguments) {
    Invocation invocation{{arguments.begin(), arguments.end()}};
    auto& given = invocation.given;
    for (const auto& token : tokenize(syntax, arguments.subspan(1))) {
        if (token.string_key == "help") return {.words = invocation.words, .given = {{"help", ""}}};
        if (token.unregistered) throw UsageError(format_unknown_option(syntax, token.original_tokens.front()));
        if (token.string_key.empty()) {
            invocation.operands.push_back(token.value.front());
            continue;
        }
        const auto& name = token.string_key;
        const auto& option =
            *std::ranges::find_if(syntax.options, [&](const auto& candidate) { return candidate.info.name == name; });
        const std::string value = token.value.empty() ? "" : token.value.front();
        if (!given.insert_or_assign(name, value).second && !option.info.repeats)
            throw UsageError("--" + name + " is given twice");
        if (given.contains(name.starts_with("no-") ? name.substr(3) : "no-" + name)) {
            throw UsageError("--" + name + " is given together with its negation");
        }
        option.set(value);
    }
    for (const auto& option : syntax.options) option.check();
    check_operands(syntax, invocation.operands);
    return invocation;
}

}  // namespace stampede::cli
