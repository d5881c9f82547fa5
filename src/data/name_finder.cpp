#include "data/name_finder.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace stampede {

NameFinder::NameFinder(std::span<const std::string> names) {
    for (std::uint32_t index = 0; index < names.size(); ++index) {
        add(exact, names[index], index);
        add(folded, fold_case(names[index]), index);
        if (const auto number = to_number(names[index])) add(numeric, view_bytes(*number + 0.0), index);
    }
}

void NameFinder::add(Spelling spelling, std::string_view text, std::uint32_t index) {
    const std::uint32_t entry = spellings_.add(spelling, text);
    if (entry == indices_.size()) {
        indices_.emplace_back(index);
    } else {
        indices_[entry].reset();
    }
}

std::optional<std::uint32_t> NameFinder::find(Spelling spelling, std::string_view text) const {
    const auto entry = spellings_.find(spelling, text);
    return entry ? indices_[*entry] : std::nullopt;
}

std::optional<std::uint32_t> NameFinder::find(std::string_view name) const {
    if (const auto index = find(exact, name)) return index;
    if (const auto number = to_number(name)) return find(*number);
    if (const auto index = find(exact, normalize(name))) return index;
    return find(folded, fold_case(name));
}

std::optional<std::uint32_t> NameFinder::find(double number) const {
    // Adding 0 turns −0 into 0.
    return find(numeric, view_bytes(number + 0.0));
}

std::string describe_unknown_label(std::string_view label, std::span<const std::string> classes) {
    return format_text("the label {} is not one of the classes {}", quote(label), quote_list(classes));
}

}  // namespace stampede
