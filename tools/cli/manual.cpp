#include "manual.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <utility>
#include <vector>

#include "join.hpp"
#include "option_names.hpp"

namespace stampede::cli {
namespace {

constexpr std::string_view kSummary = "fits linear models on every core, and certifies the optimality gap";
constexpr std::string_view kExitStatuses =
    "0 success, 1 invalid data, model or file, 2 usage error, 3 diverged, 130 interrupted";

struct OptionGroup {
    std::string_view title;
    std::vector<const BoundOption*> options;
};

/// The groups are in order of first appearance.
std::vector<OptionGroup> group_options(std::span<const BoundOption> options) {
    std::vector<OptionGroup> groups;
    for (const auto& option : options) {
        auto group = std::ranges::find(groups, option.info.group, &OptionGroup::title);
        if (group == groups.end()) group = groups.insert(group, {option.info.group, {}});
        group->options.push_back(&option);
    }
    return groups;
}

/// An option's help text and its default: the parenthesis that ends the text, or else the field's initial value.
std::pair<std::string, std::string> split_default(const BoundOption& option) {
    const std::string help = render_flags(option.info.help);
    const std::size_t begin = help.rfind(" (");
    if (!help.ends_with(')') || begin == std::string::npos) return {help, option.initial_value};
    return {help.substr(0, begin), help.substr(begin + 2, help.size() - begin - 3)};
}

std::string format_usage(const Syntax& command, const OptionInfo& option) {
    return std::format("{}--{}{}{}", option.name == command.short_o ? "-o, " : "", option.name,
                       option.value_name.empty() ? "" : " ", option.value_name);
}

std::string format_description(const BoundOption& option) {
    auto [text, default_value] = split_default(option);
    if (!default_value.empty()) text += std::format(" (default: {})", default_value);
    if (!option.info.choices.empty()) text += ". Choices: " + join(option.info.choices, ", ");
    return text;
}

/// Two columns: `term`, and `text` with word wrapping.
std::string format_help_entry(std::string_view term, std::string_view text) {
    constexpr std::size_t kTermWidth = 23;
    constexpr std::size_t kTextWidth = 74;
    std::string lines;
    while (!text.empty()) {
        const std::size_t end = text.size() <= kTextWidth ? text.size() : text.rfind(' ', kTextWidth);
        lines += std::format("  {:{}} {}\n", lines.empty() ? term : "", kTermWidth, text.substr(0, end));
        text.remove_prefix(end < text.size() ? end + 1 : text.size());
    }
    return lines;
}

std::string escape_roff(std::string_view text) {
    std::string escaped = "\\&";
    for (const char character : text) {
        if (character == '-' || character == '\\') escaped += '\\';
        escaped += character == '\\' ? 'e' : character;
    }
    return escaped;
}

std::string format_type(const OptionInfo& option) {
    if (option.value_name.empty()) return "flag";
    std::string_view type = option.type_name.empty() ? "text" : option.type_name;
    if (!option.choices.empty()) type = "name";
    return std::format("{}{}", type, option.repeats ? ", repeatable" : "");
}

/// The names of the commands that have `option`. Options with one name and different help texts are distinct.
std::vector<std::string_view> find_commands(std::span<const Syntax> commands, const OptionInfo& option) {
    std::vector<std::string_view> names;
    const auto is_same = [&](const BoundOption& other) {
        return other.info.name == option.name && other.info.help == option.help;
    };
    for (const auto& command : commands) {
        if (std::ranges::any_of(command.options, is_same)) names.push_back(command.name);
    }
    return names;
}

std::string format_reference_row(std::span<const Syntax> commands, const BoundOption& option) {
    const OptionInfo& info = option.info;
    const auto command_names = find_commands(commands, info);
    auto [help, default_value] = split_default(option);
    if (default_value.empty()) default_value = info.value_name.empty() ? "off" : "none";
    const std::array cells{
        std::format("`{}`", format_usage(*std::ranges::find(commands, command_names.front(), &Syntax::name), info)),
        format_type(info),
        default_value,
        info.choices.empty() ? format_range(info.range) : join(info.choices, ", "),
        join(command_names, ", "),
        help};
    std::string row = "|";
    for (const auto& cell : cells) row += std::format(" {} |", join(std::views::split(cell, '|'), "\\|"));
    return row + '\n';
}

}  // namespace

std::string format_overview(std::span<const Syntax> commands) {
    std::string text = std::format("Example: {}\n\nStampede {}.\n\nUsage: stampede COMMAND [OPTION]...\n\n",
                                   commands.front().example, kSummary);
    for (const auto& command : commands) text += std::format("  {:9} {}\n", command.name, command.purpose);
    return text + std::format(
                      "\n'stampede COMMAND --help' lists a command's options.\nOther options: --version, --man, "
                      "--markdown, --completion."
                      "\nExit status: {}.\n",
                      kExitStatuses);
}

std::string format_help(const Syntax& command) {
    std::string text = std::format("Example: {}\n\nUsage: stampede {} {} [OPTION]...\n{}.\n", command.example,
                                   command.name, command.operands, command.purpose);
    for (const auto& group : group_options(command.options)) {
        text += std::format("\n{}:\n", group.title);
        for (const auto* option : group.options)
            text += format_help_entry(format_usage(command, option->info), format_description(*option));
    }
    return text;
}

std::string format_man_page(std::span<const Syntax> commands) {
    std::string page = std::format(".TH STAMPEDE 1 \"\" \"stampede {}\"\n.SH NAME\nstampede \\- {}\n.SH SYNOPSIS\n",
                                   STAMPEDE_VERSION, kSummary);
    for (const auto& command : commands) {
        page += std::format(".B stampede {}\n{} [OPTION]...\n.br\n", command.name, escape_roff(command.operands));
    }
    page +=
        ".SH DESCRIPTION\nDATA is a LIBSVM file or a table; \\- is standard input.\n"
        "Results go to standard output, and progress and notices to standard error.\n";
    for (const auto& command : commands) {
        page += std::format(".SH \"stampede {}\"\n{}.\n.PP\n.EX\n{}\n.EE\n", command.name, escape_roff(command.purpose),
                            escape_roff(command.example));
        for (const auto& group : group_options(command.options)) {
            page += std::format(".SS {}\n", group.title);
            for (const auto* option : group.options) {
                page += std::format(".TP\n\\fB{}\\fR\n{}.\n", escape_roff(format_usage(command, option->info)),
                                    escape_roff(format_description(*option)));
            }
        }
    }
    return page + std::format(".SH EXIT STATUS\n{}.\n", kExitStatuses);
}

std::string format_option_reference(std::span<const Syntax> commands) {
    std::vector<BoundOption> options;
    for (const auto& command : commands) {
        for (const auto& option : command.options) {
            if (find_commands(commands, option.info).front() == command.name) options.push_back(option);
        }
    }
    std::string page = R"(# Options

<!-- Generated from the option tables: stampede --markdown > docs/options.md -->

Every option of [the command](command.md). An option that the [library](library.md) also has is a field of its option
structs, with underscores: `--max-epochs` is `max_epochs`, and `--no-intercept` is `intercept = false`. Numbers must be
finite, and integers unsigned. A repeatable option takes a comma-separated list, and may be given more than once.
)";
    for (const auto& group : group_options(options)) {
        page += std::format(
            "\n## {}\n\n| option | type | default | range | commands | description |\n|---|---|---|---|---|---|\n",
            group.title);
        for (const auto* option : group.options) page += format_reference_row(commands, *option);
    }
    return page;
}

std::string format_bash_completion(std::span<const Syntax> commands) {
    std::string names;
    std::string choices;
    std::string options;
    for (const auto& command : commands) {
        names += std::format(" {}", command.name);
        options += std::format("        '{} '*' -'*) words='--help", command.name);
        for (const auto& option : command.options) {
            options += std::format(" --{}", option.info.name);
            if (option.info.choices.empty()) continue;
            choices += std::format("        '{} --{} '*) words='{}' ;;\n", command.name, option.info.name,
                                   join(option.info.choices, " "));
        }
        options += "' ;;\n";
    }
    return std::format(R"(_stampede() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} words=
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $current" in
{}{}    esac
    ((COMP_CWORD == 1)) && words='--help --version{}'
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _stampede stampede
)",
                       choices, options, names);
}

}  // namespace stampede::cli
