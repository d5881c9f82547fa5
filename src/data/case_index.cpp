#include "data/case_index.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace stampede {
namespace {

bool is_folded_ascii(std::string_view text) {
    return std::ranges::all_of(
        text, [](unsigned char byte) { return byte > ' ' && byte < 0x80 && (byte < 'A' || byte > 'Z'); });
}

}  // namespace

CaseIndex::CaseIndex(const Dictionary& entries) {
    for (std::uint32_t entry = 0; entry < entries.size(); ++entry) {
        if (is_folded_ascii(entries.text(entry))) continue;
        const std::string folded = fold_case(entries.text(entry));
        if (folded != entries.text(entry) && folded_.add(entries.group(entry), folded) == entries_.size())
            entries_.push_back(entry);
    }
}

std::optional<std::uint32_t> CaseIndex::find(const Dictionary& entries, std::uint32_t group,
                                             std::string_view folded) const {
    if (const auto entry = entries.find(group, folded)) return entry;
    const auto index = folded_.find(group, folded);
    return index ? std::optional(entries_[*index]) : std::nullopt;
}

}  // namespace stampede
