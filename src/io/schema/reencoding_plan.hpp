#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "data/feature_space.hpp"
#include "data/samples.hpp"

namespace stampede {

/// How to recover the fields of a table from its packed features, for encoding under another schema.
struct ReencodingPlan {
    /// What a nonzero value of one stored feature means.
    struct Feature {
        enum class Kind : std::uint8_t {
            unused,
            number,     ///< The field of `column` is the value.
            missing,    ///< The field of `column` is missing.
            category,   ///< The field of `column` is `text`, which parses as `number`.
            word,       ///< The field of `column` contains `text`.
            unchanged,  ///< The value is copied to the target's feature `key`.
        };

        Kind kind = Kind::unused;
        std::uint32_t column = 0;  ///< In the target schema.
        std::uint32_t key = 0;
        double number = 0;
        std::string_view text{};
    };

    /// A copy of the target. Columns whose features are copied unchanged have the role `ignored`.
    Vocabulary vocabulary;
    std::vector<Feature> features;  ///< By stored column.
    /// By target column, for a categorical one that is stored as numbers: the category that has each value.
    std::map<std::uint32_t, std::map<float, std::string>> numeric_categories;
    /// The target's weight, offset and exposure columns that are stored as features.
    std::vector<std::uint32_t> row_value_columns;
    std::vector<std::uint32_t> empty_columns;  ///< Target columns that are missing in every stored row.
    bool keeps_score_offsets = false;
};

/// Whether the features of `samples` have the values that `target_vocabulary` would give them.
bool is_encoded_as(const Samples& samples, const Vocabulary& target_vocabulary);

/// Both sides must be tables. Throws as `reencode_samples` does.
ReencodingPlan plan_reencoding(const Samples& stored, const Vocabulary& target, const std::string& source_name,
                               bool needs_labels);

}  // namespace stampede
