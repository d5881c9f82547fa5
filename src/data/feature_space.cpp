#include "data/feature_space.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "stampede/error.hpp"

namespace stampede {

std::uint32_t Vocabulary::choose_direct_key_count(std::uint64_t nonzeros) {
    constexpr std::uint64_t kMinKeyCount = (1U << 20U) + 1;
    constexpr std::uint64_t kMaxKeyCount = 1U << 28U;
    return static_cast<std::uint32_t>(std::clamp(nonzeros, kMinKeyCount, kMaxKeyCount));
}

std::uint32_t Vocabulary::add_index(std::uint64_t index) {
    return index < direct_key_count ? static_cast<std::uint32_t>(index)
                                    : direct_key_count + entries.add(kIndexGroup, view_bytes(index));
}

std::uint64_t Vocabulary::get_index(std::uint32_t key) const {
    if (key < direct_key_count || entries.group(key - direct_key_count) != kIndexGroup) return key;
    return read_from_bytes<std::uint64_t>(entries.text(key - direct_key_count));
}

std::optional<std::size_t> Vocabulary::find_source_column(std::uint32_t key) const {
    if (key < table->numeric_columns.size()) return table->numeric_columns[key];
    if (key < table->get_first_bucket()) return key - table->numeric_columns.size();
    if (table->hash_bits != 0) return std::nullopt;
    return entries.group(key - direct_key_count) - 1;
}

std::string Vocabulary::get_feature_name(std::uint32_t key) const {
    if (!table) return std::to_string(get_index(key));
    const auto source = find_source_column(key);
    if (!source) return format_text("hash{}:{}", table->hash_bits, get_index(key) - table->get_first_bucket());
    const TableColumn& column = table->columns[*source];
    if (key < table->numeric_columns.size()) return column.name;
    if (key < table->get_first_bucket()) return column.name + " is missing";
    const std::string_view value = entries.text(key - direct_key_count);
    if (value.empty()) return column.name;
    return format_text("{}{}{}", column.name, column.role == ColumnRole::text ? ':' : '=', value);
}

void FeatureSpace::build_key_index() {
    columns = Buffer<std::uint32_t>(keys.empty() ? 0 : *std::ranges::max_element(keys) + std::size_t{1});
    for (std::size_t column = 0; column < keys.size(); ++column) {
        columns[keys[column]] = static_cast<std::uint32_t>(column + 1);
    }
}

std::vector<std::uint32_t> FeatureSpace::match_columns(const FeatureSpace& other) const {
    const Vocabulary& other_vocabulary = *other.vocabulary;
    std::vector<std::uint32_t> matched(other.keys.size());
    const auto match_with = [&](const auto& find_column) {
        std::transform(other.keys.begin(), other.keys.end(), matched.begin(), find_column);
    };
    if (other_vocabulary.table && !vocabulary->table) {
        throw DataError("the data is a table, but the model was trained on numbered features, as in a LIBSVM file");
    }
    if (vocabulary == other.vocabulary) {
        match_with([&](std::uint32_t key) { return find_column_by_key(key); });
    } else if (!other_vocabulary.table) {
        match_with([&](std::uint32_t key) { return find_column_by_index(other_vocabulary.get_index(key)); });
    } else {
        Dictionary names;
        std::vector<std::uint32_t> named_columns;
        for (std::uint32_t column = 0; column < keys.size(); ++column) {
            if (names.add(0, vocabulary->get_feature_name(keys[column])) == named_columns.size())
                named_columns.push_back(column);
        }
        match_with([&](std::uint32_t key) {
            const auto name = names.find(0, other_vocabulary.get_feature_name(key));
            return name ? named_columns[*name] : kAbsent;
        });
    }
    return matched;
}

std::vector<ColumnSummary> FeatureSpace::summarize_columns() const {
    std::vector<ColumnSummary> summary;
    if (!vocabulary->table) return summary;
    for (const TableColumn& column : vocabulary->table->columns) summary.push_back({column.name, column.role});
    for (const std::uint32_t key : keys) {
        if (const auto source = vocabulary->find_source_column(key)) ++summary[*source].features;
    }
    return summary;
}

}  // namespace stampede
