#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/dictionary.hpp"

namespace stampede {

/// Finds a name in a list: by exact spelling, then by numeric value, then ignoring Unicode form and letter case. An
/// ambiguous match is no match.
class NameFinder {
public:
    explicit NameFinder(std::span<const std::string> names);

    [[nodiscard]] std::optional<std::uint32_t> find(std::string_view name) const;
    [[nodiscard]] std::optional<std::uint32_t> find(double number) const;

private:
    enum Spelling : std::uint32_t { exact, numeric, folded };

    void add(Spelling spelling, std::string_view text, std::uint32_t index);
    [[nodiscard]] std::optional<std::uint32_t> find(Spelling spelling, std::string_view text) const;

    Dictionary spellings_;
    std::vector<std::optional<std::uint32_t>> indices_;  ///< Empty for a spelling that two names share.
};

/// Returns the error message for a label that is not one of a model's classes.
std::string describe_unknown_label(std::string_view label, std::span<const std::string> classes);

}  // namespace stampede
