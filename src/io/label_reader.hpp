#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/field_parsing.hpp"
#include "data/name_finder.hpp"
#include "data/row_block.hpp"
#include "stampede/read.hpp"

namespace stampede {

/// Parses the text of a label into the number that `Labels` stores.
struct LabelReader {
    enum class Kind {
        unknown,  ///< No rows have been seen yet.
        unused,   ///< Labels are not read.
        numbers,
        words,    ///< An index in the block's `label_words`.
        classes,  ///< An index in a model's classes.
    };

    Kind kind = Kind::unknown;
    bool forces_words = false;  ///< Whether an option requires text labels even if they are all numbers.
    std::vector<std::string> classes{};
    std::optional<NameFinder> class_finder{};
    bool rejects_missing_words = true;  ///< False for a table, whose schema defines the missing-value tokens.

    /// Returns a reader for the labels of a model with these classes, or of a regression model if there are none.
    static LabelReader for_classes(const std::vector<std::string>& classes);

    /// Selects numbers if at least half of `first_labels` are numbers and doubles distinguish them; otherwise words.
    void infer_kind(std::span<const std::string_view> first_labels);

    /// `text` must be trimmed.
    std::expected<double, RowError> parse_label(std::string_view text, NumberStyle style, RowBlock& block) const;
};

/// Adds the spellings of a block's numeric labels to `spelling_counts`; see `Labels::spelling_counts`.
void merge_label_spellings(const RowBlock& block, std::map<std::string, std::uint64_t>& spelling_counts);

/// The distinct text labels of all blocks.
class LabelWords {
public:
    explicit LabelWords(const ReadOptions& options) : folds_case_(options.fold_case), keeps_case_(options.keep_case) {}

    /// Replaces the block's labels with indices in `get_words()`. Throws `DataError` if two differ only in case.
    void merge_block(RowBlock& block, std::string_view file_name);

    /// Adds a label that occurs in `row_count` rows, and returns its index. Throws like `merge_block`.
    std::uint32_t add_word(std::string_view text, std::size_t row_count, std::string_view file_name);
    void clear();

    /// Throws `DataError` if most labels are numbers, although most of the first ones were not.
    void check_not_numbers(std::string_view file_name) const;

    [[nodiscard]] const std::vector<std::string>& get_words() const { return words_; }
    [[nodiscard]] const std::vector<std::size_t>& get_row_counts() const { return row_counts_; }

private:
    bool folds_case_;
    bool keeps_case_;
    Dictionary word_indices_;
    std::vector<std::string> words_;
    std::vector<std::size_t> row_counts_;
};

}  // namespace stampede
