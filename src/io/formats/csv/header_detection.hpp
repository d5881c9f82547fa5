#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/feature_space.hpp"
#include "io/read_request.hpp"

namespace stampede {

/// The number of records that separator and header detection inspect.
inline constexpr std::size_t kDetectionRecordCount = 200;

/// A record from the head of a file.
struct HeadRecord {
    std::size_t line = 0;  ///< 1-based.
    std::size_t line_count = 1;
    std::vector<std::string_view> fields;
};

/// Decides whether the first of some records is a header.
class HeaderDetector {
public:
    enum class Result { data, ambiguous, probable_header, header };

    /// `vocabulary` is that of the schema being applied, or null.
    HeaderDetector(const ReadRequest& request, const Vocabulary* vocabulary);

    [[nodiscard]] Result classify_first_record(std::span<const HeadRecord> records) const;

    /// Whether `field` is a column name that an option or the schema mentions.
    [[nodiscard]] bool is_expected_name(std::string_view field) const;

private:
    [[nodiscard]] std::optional<Result> compare_with_names(std::span<const std::string_view> fields) const;
    [[nodiscard]] std::optional<Result> compare_with_roles(std::span<const std::string_view> fields) const;
    [[nodiscard]] Result compare_with_following_records(std::span<const HeadRecord> records) const;

    const Vocabulary* vocabulary_;
    std::span<const std::string> missing_tokens_;
    std::vector<std::string> expected_names_;  ///< Case-folded and sorted.
};

/// Whether `fields` is not empty and at least half of them are numbers.
bool is_mostly_numeric(std::span<const std::string_view> fields);

bool has_duplicates(std::span<const std::string_view> fields);

}  // namespace stampede
