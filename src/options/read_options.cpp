#include <algorithm>
#include <cstdint>
#include <string>

#include "base/format.hpp"
#include "base/text.hpp"
#include "data/limits.hpp"
#include "stampede/error.hpp"
#include "stampede/read.hpp"

namespace stampede {
namespace {

constexpr std::string_view kInput = "Input";
constexpr std::string_view kColumns = "Columns";

/// "512M", "1.5G" or "2GiB", in powers of 1,024.
std::uint64_t parse_size(std::string_view text) {
    constexpr double kMaxBytes = 1e18;
    const std::string folded = fold_case(text);
    const std::size_t digits = std::min(folded.find_first_not_of("0123456789."), folded.size());
    const std::string_view unit = trim(std::string_view(folded).substr(digits));
    const auto number = to_number(std::string_view(folded).substr(0, digits));
    double scale = 1;
    for (const std::string prefix : {"", "k", "m", "g", "t"}) {
        if (number && (unit == prefix || unit == prefix + "b" || unit == prefix + "ib")) {
            return static_cast<std::uint64_t>(std::min(*number * scale, kMaxBytes));
        }
        scale *= 1024;
    }
    throw UsageError(format_text("`memory` takes a size such as 512M or 4G, not {}", quote(text)));
}

Option<ReadOptions> make_memory_option() {
    static constexpr std::uint64_t kMinBytes = std::uint64_t{64} << 20U;
    return {{"memory", kInput, "SIZE",
             "Memory limit, such as 4G, of at least 64M; excess rows go to disk (the system's limit)"},
            [](ReadOptions& options, std::string_view text) { options.memory = parse_size(text); },
            [](const ReadOptions& options) {
                if (options.memory.value_or(kMinBytes) >= kMinBytes) return;
                throw UsageError(format_text("`memory` is {} bytes, but must be at least 64M", *options.memory));
            }};
}

Option<ReadOptions> make_separator_option() {
    auto row = option(
        &ReadOptions::separator,
        {"separator", kInput, "TEXT", "Field separator: one or more characters, 'tab' or 'whitespace' (detected)"});
    row.check = [](const ReadOptions& options) {
        const std::string given = options.separator.value_or("tab");
        if (!given.empty() && is_ascii(given) && given.find_first_of("\"\r\n") == std::string::npos) return;
        throw UsageError(
            format_text("`separator` takes ASCII text without quotes or line breaks, not {}", quote(given)));
    };
    return row;
}

Option<ReadOptions> make_decimal_option() {
    auto row = option(
        &ReadOptions::decimal,
        {"decimal", kInput, "CHAR", "Decimal separator, '.' or ','; the other is the thousands separator (detected)"});
    row.check = [](const ReadOptions& options) {
        if (!options.decimal || options.decimal == "." || options.decimal == ",") return;
        throw UsageError(format_text("`decimal` takes '.' or ',', not {}", quote(*options.decimal)));
    };
    return row;
}

Option<ReadOptions> make_cross_option() {
    return {{"cross", kColumns, "A,B", "Add the product of these columns as features", {}, true},
            [](ReadOptions& options, std::string_view text) { options.cross.emplace_back(text); }};
}

}  // namespace

OptionTable<ReadOptions> read_option_table() {
    using R = ReadOptions;
    return {
        option(&R::label, {"label", kColumns, "COLUMN",
                           "Label column: a name, or an index from 1 (the column named label, target, class or y)"}),
        option(&R::weight, {"weight", kColumns, "COLUMN", "Column of row weights"}),
        option(&R::offset, {"offset", kColumns, "COLUMN", "Column that is added to the score"}),
        option(&R::exposure, {"exposure", kColumns, "COLUMN", "Column whose logarithm is added to the score"}),
        option(&R::weight_file, {"weight-file", kColumns, "FILE", "File of row weights, one per line"}),
        option(&R::ignore, {"ignore", kColumns, "COLUMNS", "Columns to exclude"}),
        option(&R::numeric,
               {"numeric", kColumns, "COLUMNS", "Columns to read as numbers, even if named like identifiers"}),
        option(&R::categorical,
               {"categorical", kColumns, "COLUMNS", "Columns to encode with one feature per value (detected)"}),
        option(&R::text, {"text", kColumns, "COLUMNS", "Columns to encode with one feature per word (detected)"}),
        flag(&R::word_pairs, {"word-pairs", kColumns, "", "Add each pair of adjacent words in `text` columns"}),
        make_cross_option(),
        option(&R::hash_bits, {"hash-bits", kColumns, "N", "Hash categories and words into 2^N features"},
               between(1, kMaxHashBits)),
        flag(&R::fold_case,
             {"fold-case", kColumns, "", "Treat labels and categories that differ only in case as equal"}),
        flag(&R::keep_case,
             {"keep-case", kColumns, "", "Treat labels and categories that differ only in case as distinct"}),
        option(&R::input_format, {"input-format", kInput, "NAME", "Format of text files (detected)"}),
        option(&R::encoding, {"encoding", kInput, "NAME", "Character encoding, such as cp1252 (UTF-8)"}),
        make_separator_option(),
        make_decimal_option(),
        option(&R::missing,
               {"missing", kInput, "TOKENS", "Fields that are missing, besides the empty one (NA,N/A,NaN,null,?)"}),
        flag(&R::header, {"header", kInput, "", "The first row has the column names (detected)"}),
        flag(&R::header, {"no-header", kInput, "", "The first row is data (detected)"}, false),
        option(&R::skip_lines, {"skip-lines", kInput, "N", "Skip the first N lines of each file (0)"}),
        flag(&R::skip_bad_rows,
             {"skip-bad-rows", kInput, "", "Skip rows that cannot be parsed, and report their count"}),
        make_memory_option(),
    };
}

}  // namespace stampede
