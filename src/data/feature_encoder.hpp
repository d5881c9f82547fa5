#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/case_index.hpp"
#include "data/feature_space.hpp"
#include "data/row_block.hpp"
#include "data/row_keys.hpp"

namespace stampede {

/// Encodes the typed columns of a table as features, independently of the input format. One instance per thread.
///
/// Call `start_block`; then `load_strings` for each batch of rows; then, for each row of the batch, `encode_row` and,
/// unless the row is invalid, `commit_row`.
class FeatureEncoder {
public:
    struct Options {
        std::span<const std::string> missing_tokens{};  ///< See `is_missing_token`.
        /// If set, missing numbers are encoded as NaN and the block accumulates the totals for `MeanImputer`.
        bool learns_means = false;
        /// If set, an unseen category matches a dictionary entry that differs only in letter case.
        const CaseIndex* case_index = nullptr;
    };

    /// `vocabulary` must describe a table. Its dictionary may grow between blocks.
    FeatureEncoder(const Vocabulary& vocabulary, const Options& options);

    /// The schema columns whose values `encode_row` takes, in that order.
    [[nodiscard]] std::span<const std::uint32_t> get_numeric_columns() const { return numeric_columns_; }
    /// The categorical columns followed by the text columns, in the order in which `load_strings` requests them.
    [[nodiscard]] std::span<const std::uint32_t> get_string_columns() const { return string_columns_; }

    void start_block(RowBlock& block);

    /// `get_string(row, index)` returns the trimmed value of `get_string_columns()[index]`, which must stay valid until
    /// the next call. Looking up a whole batch lets the dictionary's cache misses overlap.
    template <class GetString>
    void load_strings(std::size_t row_count, const GetString& get_string) {
        const std::size_t category_count = category_count_;
        categories_.resize(row_count * category_count);
        texts_.clear();
        auto category = categories_.begin();
        for (std::size_t row = 0; row < row_count && !string_columns_.empty(); ++row) {
            for (std::size_t index = 0; index < category_count; ++index)
                *category++ = {string_columns_[index] + 1, get_string(row, index)};
            for (std::size_t index = category_count; index < string_columns_.size(); ++index)
                texts_.push_back(get_string(row, index));
        }
        entries_.resize(categories_.size(), Dictionary::kAbsent);
        if (schema_.hash_bits == 0) vocabulary_.entries.find_all(categories_, entries_.data());
    }

    /// Writes the features of row `row` of the batch. `numbers` has one value per numeric column, with NaN for a
    /// missing one, and is overwritten. Pass `may_have_nan = false` only if none is missing.
    RowStatus encode_row(std::size_t row, double* numbers, bool may_have_nan = true);

    /// Appends the row that was just encoded to the block. The caller appends its label, weight and offset.
    void commit_row(double weight);

    /// The categorical columns that were missing in the row that was just encoded.
    [[nodiscard]] std::span<const std::uint32_t> get_missing_categories() const { return missing_categories_; }

private:
    /// A categorical, text or cross column.
    struct SparseColumn {
        std::uint32_t column;
        ColumnRole role;
        std::uint32_t index;  ///< Within a row of `categories_` or `texts_`.
    };

    void encode_numbers(bool may_have_nan);
    RowStatus encode_category(std::uint32_t column, std::string_view field);
    RowStatus encode_text(std::uint32_t column, std::string_view field);
    RowStatus encode_cross(std::uint32_t column, std::size_t row);
    [[nodiscard]] bool is_missing_category(std::uint32_t column, std::string_view field) const;
    void append_term(std::uint32_t column, std::string_view term, double value);
    void append_entry(std::uint32_t key, double value);

    const Vocabulary& vocabulary_;
    const TableSchema& schema_;
    Options options_;
    std::vector<std::uint32_t> numeric_columns_;
    std::vector<std::uint32_t> numeric_keys_;
    std::vector<std::uint32_t> string_columns_;
    std::size_t category_count_ = 0;
    std::vector<SparseColumn> sparse_columns_;
    std::vector<std::uint32_t> input_indices_;  ///< By column: its index among the numbers, categories or texts.

    // The current batch, in row-major order.
    std::vector<Dictionary::Pair> categories_;
    std::vector<std::uint32_t> entries_;
    std::vector<std::string_view> texts_;

    // The current row.
    RowBlock* block_ = nullptr;
    double* numbers_ = nullptr;
    std::size_t entry_end_ = 0;
    std::vector<std::uint32_t> missing_numbers_;  ///< Indices into `numbers_`.
    std::vector<std::uint32_t> missing_categories_;
    RowKeys bucket_keys_;
    RowKeys term_hashes_;
    std::string canonical_field_;
    std::string joined_term_;
};

}  // namespace stampede
