#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stampede {

/// Whether a word near the start of `text` is "total" or "sum" in a major language.
bool has_total_keyword(std::string_view text);

/// Detects a last record whose numbers are the sums of the records above it, as spreadsheets append.
class TotalRowDetector {
public:
    TotalRowDetector(std::size_t column_count, char decimal) : decimal_(decimal), columns_(column_count) {}

    /// `fields` has one field per column.
    void add_record(std::span<const std::string_view> fields);

    [[nodiscard]] bool is_last_record_total() const;

private:
    struct ColumnSum {
        double sum = 0;  ///< Excludes the last record.
        std::size_t nonzero_count = 0;
        std::optional<double> last_value;
    };

    char decimal_;
    std::vector<ColumnSum> columns_;
    bool has_keyword_ = false;
    bool starts_empty_ = false;
};

}  // namespace stampede
