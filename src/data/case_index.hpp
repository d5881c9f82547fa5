#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "data/dictionary.hpp"

namespace stampede {

/// A case-insensitive index of a dictionary.
class CaseIndex {
public:
    CaseIndex() = default;
    explicit CaseIndex(const Dictionary& entries);

    [[nodiscard]] bool empty() const { return entries_.empty(); }

    /// Returns an entry that folds to `folded`.
    [[nodiscard]] std::optional<std::uint32_t> find(const Dictionary& entries, std::uint32_t group,
                                                    std::string_view folded) const;

private:
    Dictionary folded_;  ///< Contains only the entries that case folding changes.
    std::vector<std::uint32_t> entries_;
};

}  // namespace stampede
