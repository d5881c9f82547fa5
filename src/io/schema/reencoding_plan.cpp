#include "io/schema/reencoding_plan.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "data/case_index.hpp"
#include "io/schema/column_binding.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

using Kind = ReencodingPlan::Feature::Kind;

bool is_sparse_role(ColumnRole role) {
    return role == ColumnRole::categorical || role == ColumnRole::text || role == ColumnRole::cross;
}

bool has_missing_fields(const FeatureSpace& features, std::size_t column) {
    return features.find_column_by_key(features.vocabulary->table->get_missing_index(column)) != FeatureSpace::kAbsent;
}

/// A field such as 10.000 is ambiguous. Without evidence it is ten, unless the separator is a semicolon, which rejects
/// it.
bool has_same_number_parsing(const TableSchema& stored, const TableSchema& target) {
    return stored.missing_tokens == target.missing_tokens &&
           (target.number_style.decimal != ',' || stored.number_style.decimal != NumberStyle::kUndetermined ||
            stored.separator == ";");
}

class Planner {
public:
    Planner(const Samples& samples, const Vocabulary& target, const std::string& source_name)
        : features_(*samples.features),
          vocabulary_(*features_.vocabulary),
          stored_(*vocabulary_.table),
          target_(*target.table),
          source_name_(source_name),
          target_columns_(stored_.columns.size()) {
        plan_.vocabulary = target;
    }

    ReencodingPlan make_plan(bool needs_labels) && {
        SourceColumns source{.file_name = source_name_, .names = {}, .has_header = stored_.has_header};
        for (const TableColumn& column : stored_.get_input_columns()) source.names.push_back(column.name);
        const Schema schema{Schema::Stage::fixed,
                            needs_labels ? LabelReader{} : LabelReader{LabelReader::Kind::unused},
                            {std::shared_ptr<void>(), &plan_.vocabulary}};
        const ColumnBinding binding = bind_columns(schema, source, {});
        require_stored(has_same_number_parsing(stored_, target_), "its missing-value tokens or decimal mark differ");
        if (stored_.hash_bits != 0) plan_hashed_columns();
        for (std::uint32_t column = 0; column < binding.field_indices.size(); ++column) {
            if (binding.field_indices[column] != ColumnBinding::kAbsent)
                plan_column(column, binding.field_indices[column]);
        }
        for (const std::uint32_t key : features_.keys) plan_.features.push_back(plan_feature(key));
        return std::move(plan_);
    }

private:
    void require_stored(bool condition, std::string_view reason) const {
        if (condition) return;
        throw DataError(
            format_text("{}: lacks information that the model needs, because {}; use the original table, or "
                        "read it again with `like` set to the model",
                        source_name_, reason));
    }

    void copy_unchanged(std::uint32_t column, std::uint32_t source) {
        target_columns_[source] = column;
        plan_.vocabulary.table->columns[column].role = ColumnRole::ignored;
    }

    /// Hashing is irreversible, so the buckets are usable only if the same columns were hashed in the same way.
    void plan_hashed_columns() {
        if (std::ranges::none_of(target_.columns, is_sparse_role, &TableColumn::role)) return;
        const auto get_hash_input = [](const TableColumn& column) {
            return is_sparse_role(column.role) ? std::optional(std::tuple(column.name, column.role)) : std::nullopt;
        };
        require_stored(stored_.hash_bits == target_.hash_bits && stored_.word_pairs == target_.word_pairs &&
                           stored_.fold_case == target_.fold_case &&
                           std::ranges::equal(stored_.columns, target_.columns, {}, get_hash_input, get_hash_input),
                       "its categories and words were hashed differently");
        copies_buckets_ = true;
        for (std::uint32_t column = 0; column < target_.columns.size(); ++column) {
            if (is_sparse_role(target_.columns[column].role)) copy_unchanged(column, column);
        }
    }

    void plan_column(std::uint32_t index, std::uint32_t source_index) {
        const TableColumn& column = target_.columns[index];
        const TableColumn& source = stored_.columns[source_index];
        if (column.role == ColumnRole::ignored || target_columns_[source_index]) return;
        const std::string reason = format_text("its column {} has the role {}, and the model's has the role {}",
                                               quote(source.name), name_of(source.role), name_of(column.role));
        if (!column.is_feature() && source.role == column.role) {
            plan_.keeps_score_offsets |= column.is_required();
            return;
        }
        target_columns_[source_index] = index;
        const bool is_empty =
            source.role == ColumnRole::ignored && std::ranges::contains(stored_.numeric_columns, source_index);
        if (is_empty) plan_.empty_columns.push_back(index);
        const bool has_categories = source.role == ColumnRole::categorical && stored_.hash_bits == 0;
        if (is_number_role(column.role)) {
            const auto is_plain = [](const std::string& unit) { return unit.empty() || is_currency(unit); };
            require_stored(source.role == ColumnRole::numeric || has_categories || is_empty, reason);
            require_stored(is_empty || source.unit == column.unit || (is_plain(source.unit) && is_plain(column.unit)),
                           format_text("its column {} has another unit", quote(source.name)));
            if (!column.is_feature()) plan_.row_value_columns.push_back(index);
        } else if (column.role == ColumnRole::text && source.role == ColumnRole::text) {
            if (!target_.word_pairs) return;
            require_stored(stored_.word_pairs && target_.hash_bits == 0, "it does not store the order of words");
            copy_unchanged(index, source_index);
        } else if (column.role == ColumnRole::categorical && source.role == ColumnRole::numeric) {
            require_stored(target_.hash_bits == 0 && source.unit.empty() && index_numeric_categories(index), reason);
        } else {
            require_stored(column.is_feature() && (has_categories || is_empty), reason);
            require_stored(!stored_.fold_case || target_.fold_case || column.role == ColumnRole::text,
                           "its letter case was folded");
            require_stored(
                !column.is_na_value || source.is_na_value || !has_missing_fields(features_, source_index),
                format_text("its column {} does not distinguish NA from an empty field", quote(source.name)));
        }
    }

    /// Returns whether a float identifies each numeric category of the target's column.
    bool index_numeric_categories(std::uint32_t column) {
        constexpr double kMinInexactFloat = 0x1p24;
        const Dictionary& entries = plan_.vocabulary.entries;
        auto& categories = plan_.numeric_categories[column];
        for (std::size_t entry = 0; entry < entries.size(); ++entry) {
            if (entries.group(entry) != column + 1) continue;
            const auto number = parse_numeric_field(entries.text(entry), target_.number_style);
            if (number && (std::abs(number->value) >= kMinInexactFloat ||
                           !categories.try_emplace(static_cast<float>(number->value), entries.text(entry)).second))
                return false;
        }
        return true;
    }

    ReencodingPlan::Feature plan_feature(std::uint32_t key) {
        Vocabulary& vocabulary = plan_.vocabulary;
        const auto source = vocabulary_.find_source_column(key);
        if (!source) {
            if (!copies_buckets_) return {};
            const std::uint64_t bucket = vocabulary_.get_index(key) - stored_.get_first_bucket();
            return {.kind = Kind::unchanged, .key = vocabulary.add_index(target_.get_first_bucket() + bucket)};
        }
        if (!target_columns_[*source]) return {};
        const std::uint32_t column = *target_columns_[*source];
        const bool is_unchanged = vocabulary.table->columns[column].role == ColumnRole::ignored;
        if (key < stored_.numeric_columns.size()) return {Kind::number, column};
        if (key < stored_.get_first_bucket())
            return {is_unchanged ? Kind::unchanged : Kind::missing, column, target_.get_missing_index(column)};
        const std::string_view text = vocabulary_.entries.text(key - vocabulary_.direct_key_count);
        if (is_unchanged)
            return {Kind::unchanged, column, vocabulary.direct_key_count + vocabulary.entries.add(column + 1, text)};
        if (stored_.columns[*source].role == ColumnRole::text) return {Kind::word, column, 0, 0, text};
        if (!is_number_role(target_.columns[column].role)) return {Kind::category, column, 0, 0, text};
        const auto number = parse_numeric_field(text, target_.number_style);
        if (number) return {Kind::category, column, 0, number->value, text};
        throw DataError(format_text("{}: {} in column {} is not a number, as it was in training", source_name_,
                                    quote(text), quote(target_.columns[column].name)));
    }

    const FeatureSpace& features_;
    const Vocabulary& vocabulary_;
    const TableSchema& stored_;
    const TableSchema& target_;
    const std::string& source_name_;
    std::vector<std::optional<std::uint32_t>> target_columns_;  ///< By stored column.
    bool copies_buckets_ = false;
    ReencodingPlan plan_;
};

/// Whether a category of `stored` matches one of `target` only when letter case is ignored.
bool has_case_variants(const Vocabulary& stored, const Vocabulary& target) {
    std::optional<CaseIndex> case_index;
    for (std::size_t entry = 0; entry < stored.entries.size(); ++entry) {
        const std::uint32_t group = stored.entries.group(entry);
        if (target.entries.find(group, stored.entries.text(entry))) continue;
        if (!case_index) case_index.emplace(target.entries);
        if (case_index->find(target.entries, group, fold_case(stored.entries.text(entry)))) return true;
    }
    return false;
}

}  // namespace

bool is_encoded_as(const Samples& samples, const Vocabulary& target_vocabulary) {
    const Vocabulary& vocabulary = *samples.features->vocabulary;
    if (&vocabulary == &target_vocabulary) return true;
    const TableSchema& stored = *vocabulary.table;
    const TableSchema& target = *target_vocabulary.table;
    const auto get_encoding = [](const TableColumn& column) {
        return std::tie(column.name, column.role, column.factors, column.unit, column.is_na_value);
    };
    if (!std::ranges::equal(stored.columns, target.columns, {}, get_encoding, get_encoding) ||
        std::tie(stored.hash_bits, stored.word_pairs, stored.fold_case) !=
            std::tie(target.hash_bits, target.word_pairs, target.fold_case) ||
        !has_same_number_parsing(stored, target))
        return false;
    const auto has_other_imputed_value = [&](std::uint32_t column) {
        return stored.columns[column].mean != target.columns[column].mean &&
               has_missing_fields(*samples.features, column);
    };
    return std::ranges::none_of(stored.numeric_columns, has_other_imputed_value) &&
           (stored.hash_bits != 0 || !has_case_variants(vocabulary, target_vocabulary));
}

ReencodingPlan plan_reencoding(const Samples& stored, const Vocabulary& target, const std::string& source_name,
                               bool needs_labels) {
    return Planner(stored, target, source_name).make_plan(needs_labels);
}

}  // namespace stampede
