#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/field_parsing.hpp"
#include "stampede/dataset.hpp"

namespace stampede {

/// Whether every field of a column with this role is a number.
inline bool is_number_role(ColumnRole role) {
    return role == ColumnRole::numeric || role == ColumnRole::weight || role == ColumnRole::offset ||
           role == ColumnRole::exposure;
}

struct TableColumn {
    std::string name;
    ColumnRole role = ColumnRole::ignored;
    double mean = 0;                       ///< Imputed for missing numbers.
    std::vector<std::uint32_t> factors{};  ///< The indices of the columns that a cross multiplies.
    std::string unit{};                    ///< See `NumericField::unit`.
    bool is_na_value = false;              ///< Whether "NA" is a category or class, not a missing-value token.

    /// Inputs of schema inference. They are not saved.
    struct Hints {
        bool is_role_fixed = false;
        bool is_inherited = false;  ///< Whether an earlier model supplied `mean`, `unit` and `is_na_value`.
        bool has_identifier_name = false;
        bool is_unnamed = false;
        bool is_empty = false;  ///< In the rows from which the schema was inferred.
    } hints{};

    [[nodiscard]] bool is_feature() const {
        return role == ColumnRole::numeric || role == ColumnRole::categorical || role == ColumnRole::text;
    }
    /// Whether a file must have this column to be scored.
    [[nodiscard]] bool is_required() const {
        return is_feature() || role == ColumnRole::offset || role == ColumnRole::exposure;
    }
};

/// Maps the fields of a table to features. Feature indices count through `numeric_columns`, then one missing-value
/// indicator per column, then the hash buckets.
struct TableSchema {
    std::vector<TableColumn> columns;  ///< The input columns in order, followed by the crosses.
    /// Column indices. Includes empty columns, whose role becomes `ignored` after their indices are assigned.
    std::vector<std::uint32_t> numeric_columns;
    bool has_header = false;
    bool fold_case = false;
    bool word_pairs = false;
    int hash_bits = 0;  ///< 0 if categories and words are stored in the dictionary.
    NumberStyle number_style;
    std::vector<std::string> missing_tokens;  ///< See `is_missing_token`.
    /// The separator of the first training file; empty if unknown. Used for files with one column, which reveal none.
    std::string separator;

    [[nodiscard]] std::uint32_t get_missing_index(std::size_t column) const {
        return static_cast<std::uint32_t>(numeric_columns.size() + column);
    }
    [[nodiscard]] std::uint32_t get_first_bucket() const { return get_missing_index(columns.size()); }
    /// The number of indices that are their own keys: all but the upper buckets of a very large hash space.
    [[nodiscard]] std::uint32_t get_direct_key_count() const;

    /// `columns` without the crosses.
    [[nodiscard]] std::span<const TableColumn> get_input_columns() const;
    [[nodiscard]] bool is_cross_factor(std::size_t column) const;
    /// Whether the fields of `column` are dictionary entries.
    [[nodiscard]] bool is_dictionary_column(std::size_t column) const {
        return columns[column].role == ColumnRole::categorical && hash_bits == 0;
    }

    /// Returns `field` in the form in which categories are compared. The result may point into `storage`.
    std::string_view canonicalize(std::string_view field, std::string& storage) const;
};

}  // namespace stampede
