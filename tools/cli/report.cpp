#include "report.hpp"

#include <algorithm>
#include <cctype>

#include "stampede/output_file.hpp"

namespace stampede::cli {
namespace {

constexpr std::string_view kPlaceholder = "{{result}}";

/// Quotes one argument, so that the command can be pasted into a shell.
std::string quote_for_shell(const std::string& word) {
    const auto is_safe = [](unsigned char character) {
        return std::isalnum(character) != 0 || std::string_view("-_./,=:+").contains(static_cast<char>(character));
    };
    if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
    std::string quoted = "'";
    for (const char character : word) quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
    return quoted + '\'';
}

}  // namespace

OptionTable<Report> Report::make_option_table() {
    return {option(&Report::path_, {"report", "Output", "FILE.html", "Write a self-contained HTML page of charts"})};
}

void Report::save(const Invocation& invocation, Record result, const std::function<Record()>& details) const {
    if (!path_) return;
    if (details) append(result, details());
    std::string command = "stampede";
    for (const auto& word : invocation.words) command += ' ' + quote_for_shell(word);
    const auto json = to_json(
        {{"verb", invocation.words.front()}, {"command", command}, {"version", STAMPEDE_VERSION}, {"result", result}});
    std::string page(get_page_template());
    save_file(*path_, page.replace(page.find(kPlaceholder), kPlaceholder.size(), json));
}

}  // namespace stampede::cli
