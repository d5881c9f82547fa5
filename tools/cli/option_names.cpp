#include "option_names.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "command.hpp"

namespace stampede::cli {
namespace {

bool is_option_name(std::string_view name) {
    static const auto kNames = [] {
        std::set<std::string_view> names;
        for (const auto make_command : kCommandFactories) {
            const auto command = make_command();
            for (const auto& option : command->make_syntax().options) names.insert(option.info.name);
        }
        return names;
    }();
    return kNames.contains(name);
}

/// `reference` is "name" or "name=value". Returns nothing if no command has that option.
std::optional<std::string> render_flag(std::string_view reference) {
    std::string name(reference.substr(0, reference.find('=')));
    const std::string value(reference.substr(std::min(name.size() + 1, reference.size())));
    std::ranges::replace(name, '_', '-');
    if (value == "false" && is_option_name("no-" + name)) return "--no-" + name;
    if (!is_option_name(name)) return std::nullopt;
    return value.empty() || value == "true" ? "--" + name : "--" + name + ' ' + value;
}

}  // namespace

std::string render_flags(std::string_view message) {
    std::string rendered;
    for (auto begin = message.find('`'); begin != std::string_view::npos; begin = message.find('`')) {
        rendered += message.substr(0, begin);
        message.remove_prefix(begin + 1);
        if (rendered.ends_with('\\')) {
            rendered.back() = '`';
            continue;
        }
        const std::size_t end = message.find('`');
        const auto flag = end == std::string_view::npos ? std::nullopt : render_flag(message.substr(0, end));
        rendered += flag.value_or("`");
        if (flag) message.remove_prefix(end + 1);
    }
    return rendered.append(message);
}

}  // namespace stampede::cli
