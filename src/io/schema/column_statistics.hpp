#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/table_schema.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

// The input of schema inference. Every statistic is a commutative, associative function of the fields, so it does not
// depend on row order or on how the rows are divided among threads, files and ranks.

namespace stampede {

/// Whether `field` has only digits, and as many as nearly every random 64-bit integer.
inline bool is_long_integer(std::string_view field) {
    constexpr std::size_t kMinDigitCount = 12;
    return field.size() >= kMinDigitCount &&
           std::ranges::all_of(field, [](char byte) { return byte >= '0' && byte <= '9'; });
}

/// Unix time in nanoseconds has 19 digits.
inline constexpr std::size_t kMaxTimestampDigitCount = 19;

/// Counts numeric fields by what they reveal about the decimal mark.
struct DecimalMarkEvidence {
    std::size_t point_count = 0;            ///< Valid only with a decimal point, such as "1.5".
    std::size_t comma_count = 0;            ///< Valid only with a decimal comma, such as "1,5".
    std::size_t ambiguous_point_count = 0;  ///< Such as "1.250".
    std::size_t ambiguous_comma_count = 0;  ///< Such as "1,250".
    std::size_t grouped_count = 0;          ///< Unambiguously grouped, such as "1,250.5".

    /// Records `count` occurrences of `field` and returns its value, or nothing if it is not a number.
    std::optional<NumericField> add_field(std::string_view field, std::size_t count);
    void operator+=(const DecimalMarkEvidence& other);

    /// Returns the style whose decimal mark is `decimal`.
    [[nodiscard]] NumberStyle make_style(char decimal) const;
};

/// A uniform sample of distinct values with their exact counts: those with the k smallest hashes (Bar-Yossef et al.,
/// "Counting distinct elements in a data stream", 2002). It is exact up to k distinct values.
class DistinctSample {
public:
    struct Value {
        std::uint64_t hash = 0;
        std::uint64_t count = 0;
        double inexact_integer = 0;  ///< The rounded value of an integer of 2⁵³ or more; otherwise 0.
        std::uint32_t word_count = 0;
        bool is_date = false;
        bool is_region_code = false;
    };

    void add_field(std::string_view field, std::size_t count);
    void merge(std::span<const Value> values);

    /// Sorted by hash.
    [[nodiscard]] std::vector<Value> get_values() const;
    /// The relative standard error is 1/√k, about 3%.
    static double estimate_distinct_count(std::span<const Value> values);

private:
    static constexpr std::size_t kCapacity = 1024;

    /// Evicts all but the `kCapacity` smallest hashes once there are twice as many.
    void evict_excess();

    std::unordered_map<std::uint64_t, Value> values_;
    std::uint64_t max_hash_ = std::numeric_limits<std::uint64_t>::max();
};

/// The fixed-size statistics of a column. Numbers are not counted, so a reader may omit a number without a unit once
/// it can no longer set a flag or be the first evidence for its decimal mark.
struct FieldCounts {
    using Unit = std::array<char, 8>;  ///< Null-terminated.

    std::size_t missing_count = 0;
    std::size_t empty_count = 0;   ///< Included in `missing_count`.
    std::size_t na_count = 0;      ///< Likewise.
    std::size_t string_count = 0;  ///< Neither missing nor a number.
    std::size_t unit_count = 0;
    Unit min_unit{};
    Unit max_unit{};
    DecimalMarkEvidence evidence;
    bool has_fraction = false;
    bool has_short_number = false;       ///< A number that is not a long string of digits.
    bool has_oversized_integer = false;  ///< An integer with more digits than any timestamp.

    void operator+=(const FieldCounts& other);
};

struct ColumnStatistics {
    FieldCounts counts;
    DistinctSample strings;
    DistinctSample numbers;

    /// Records `count` occurrences of a canonical field. Short numbers are sampled only if `samples_numbers`, because
    /// inference does not use the sample of a numeric column.
    void add_field(std::string_view field, std::size_t count, std::span<const std::string> missing_tokens,
                   bool samples_numbers);

    /// Records one field as it was read. `storage` is scratch space.
    void add_raw_field(std::string_view field, const TableSchema& table, bool samples_numbers, std::string& storage) {
        if (!is_missing_token(field, table.missing_tokens)) field = table.canonicalize(field, storage);
        add_field(field, 1, table.missing_tokens, samples_numbers);
    }
};

struct alignas(128) TableStatistics {
    std::size_t row_count = 0;
    std::vector<ColumnStatistics> columns{};  ///< One per input column of the schema.

    /// Adds the statistics of other rows.
    void merge(std::span<const TableStatistics> parts, const ThreadPool& pool);
    /// Replaces the statistics with those of all ranks.
    void allreduce(const Communicator& communicator);
};

}  // namespace stampede
