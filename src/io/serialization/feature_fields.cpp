#include "io/serialization/feature_fields.hpp"

#include <algorithm>
#include <cmath>

#include "data/limits.hpp"

namespace stampede {
namespace {

enum class FeatureEncoding : std::uint8_t { short_indices, long_indices, table };

void write_table(const Vocabulary& vocabulary, ContainerWriter& writer) {
    const TableSchema& table = *vocabulary.table;
    for (const bool flag : {table.has_header, table.fold_case, table.word_pairs})
        writer.write_number<std::uint8_t>(flag ? 1 : 0);
    writer.write_number(static_cast<std::uint8_t>(table.hash_bits));
    writer.write_number(table.number_style.decimal);
    writer.write_number<std::uint8_t>(table.number_style.grouped ? 1 : 0);
    writer.write_text(table.separator);
    writer.write_texts(table.missing_tokens);
    writer.write_count(table.columns.size());
    for (const TableColumn& column : table.columns) {
        writer.write_text(column.name);
        writer.write_number(static_cast<std::uint8_t>(column.role));
        writer.write_number(column.mean);
        writer.write_text(column.unit);
        writer.write_number<std::uint8_t>(column.is_na_value ? 1 : 0);
        writer.write_count(column.factors.size());
        for (const std::uint32_t factor : column.factors) writer.write_number(factor);
    }
    writer.write_array<std::uint32_t>(table.numeric_columns);
    write_entries(vocabulary.entries, writer);
}

TableColumn read_column(ContainerReader& reader, const std::vector<TableColumn>& previous_columns) {
    const bool is_version_1 = reader.get_version() == 1;
    TableColumn column{std::string(reader.read_text()),
                       reader.read_enum(is_version_1 ? ColumnRole::ignored : ColumnRole::exposure),
                       reader.read_number<double>()};
    if (is_version_1) {
        // It stores a column shift, followed by the mean minus that shift.
        column.mean += reader.read_number<float>();
    } else {
        column.unit = reader.read_text();
        column.is_na_value = reader.read_enum(true);
    }
    for (std::size_t remaining = reader.read_count(); remaining > 0; --remaining) {
        const auto factor = column.factors.emplace_back(reader.read_number<std::uint32_t>());
        reader.require(factor < previous_columns.size());
        reader.require(previous_columns[factor].role == ColumnRole::numeric ||
                       previous_columns[factor].role == ColumnRole::categorical);
    }
    reader.require(std::isfinite(column.mean) && (column.role == ColumnRole::cross) != column.factors.empty());
    reader.require(column.role == ColumnRole::cross || previous_columns.empty() ||
                   previous_columns.back().role != ColumnRole::cross);
    return column;
}

void read_entries(ContainerReader& reader, Vocabulary& vocabulary) {
    constexpr std::size_t kBatchSize = 1024;
    const TableSchema& table = *vocabulary.table;
    const std::size_t count = reader.read_count(sizeof(std::uint32_t) + sizeof(std::uint64_t));
    vocabulary.entries.reserve(count);
    std::vector<Dictionary::Pair> pairs;
    std::vector<std::uint32_t> entries(kBatchSize);
    for (std::size_t first = 0; first < count; first += kBatchSize) {
        pairs.resize(std::min(kBatchSize, count - first));
        for (auto& [group, text] : pairs) {
            group = reader.read_number<std::uint32_t>();
            text = reader.read_text();
            const bool is_bucket = table.hash_bits != 0 && text.size() == sizeof(std::uint64_t);
            reader.require(group == Vocabulary::kIndexGroup ? is_bucket : group <= table.columns.size());
        }
        vocabulary.entries.add_all(pairs, entries.data());
    }
    reader.require(vocabulary.entries.size() == count);
}

void read_table(ContainerReader& reader, Vocabulary& vocabulary) {
    TableSchema& table = vocabulary.table.emplace();
    for (bool* flag : {&table.has_header, &table.fold_case, &table.word_pairs}) *flag = reader.read_enum(true);
    table.hash_bits = reader.read_enum(kMaxHashBits);
    table.number_style.decimal = NumberStyle::kUndetermined;
    if (reader.get_version() >= 2) {
        table.number_style = {reader.read_number<char>(), reader.read_enum(true)};
        table.separator = reader.read_text();
        table.missing_tokens = reader.read_texts();
        const char decimal = table.number_style.decimal;
        reader.require(decimal == '.' || decimal == ',' || decimal == NumberStyle::kUndetermined);
        reader.require(table.separator.find_first_of("\"\r\n") == std::string::npos);
    }
    for (std::size_t remaining = reader.read_count(); remaining > 0; --remaining)
        table.columns.push_back(read_column(reader, table.columns));
    for (const std::uint32_t column : reader.read_array<std::uint32_t>()) {
        reader.require(column < table.columns.size() && table.columns[column].role != ColumnRole::cross);
        table.numeric_columns.push_back(column);
    }
    vocabulary.direct_key_count = table.get_direct_key_count();
    read_entries(reader, vocabulary);
}

template <class Index>
void write_indices(const FeatureSpace& features, FeatureEncoding encoding, ContainerWriter& writer) {
    std::vector<Index> indices(features.keys.size());
    std::transform(features.keys.begin(), features.keys.end(), indices.begin(),
                   [&](std::uint32_t key) { return static_cast<Index>(features.vocabulary->get_index(key)); });
    writer.write_number(static_cast<std::uint8_t>(encoding));
    writer.write_array<Index>(indices);
}

template <class Index>
std::vector<std::uint32_t> read_indices(ContainerReader& reader, Vocabulary& vocabulary) {
    const auto indices = reader.read_array<Index>();
    vocabulary.direct_key_count = Vocabulary::choose_direct_key_count(8 * indices.size());
    std::vector<std::uint32_t> keys(indices.size());
    std::transform(indices.begin(), indices.end(), keys.begin(),
                   [&](Index index) { return vocabulary.add_index(index); });
    return keys;
}

}  // namespace

void write_entries(const Dictionary& entries, ContainerWriter& writer) {
    writer.write_count(entries.size());
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
        writer.write_number(entries.group(entry));
        writer.write_text(entries.text(entry));
    }
}

void write_features(const FeatureSpace& features, ContainerWriter& writer) {
    const Vocabulary& vocabulary = *features.vocabulary;
    const auto is_long = [&](std::uint32_t key) {
        return key >= vocabulary.direct_key_count && vocabulary.get_index(key) >> 32U != 0;
    };
    if (vocabulary.table) {
        writer.write_number(static_cast<std::uint8_t>(FeatureEncoding::table));
        write_table(vocabulary, writer);
        writer.write_array<std::uint32_t>(features.keys);
    } else if (std::ranges::any_of(features.keys, is_long)) {
        write_indices<std::uint64_t>(features, FeatureEncoding::long_indices, writer);
    } else {
        write_indices<std::uint32_t>(features, FeatureEncoding::short_indices, writer);
    }
}

std::shared_ptr<const FeatureSpace> read_features(ContainerReader& reader) {
    auto vocabulary = std::make_shared<Vocabulary>();
    auto features = std::make_shared<FeatureSpace>();
    const FeatureEncoding encoding = reader.read_enum(FeatureEncoding::table);
    if (encoding == FeatureEncoding::table) {
        read_table(reader, *vocabulary);
        for (const std::uint32_t key : reader.read_array<std::uint32_t>()) {
            reader.require(key < vocabulary->direct_key_count + vocabulary->entries.size());
            features->keys.push_back(key);
        }
    } else {
        features->keys = encoding == FeatureEncoding::long_indices ? read_indices<std::uint64_t>(reader, *vocabulary)
                                                                   : read_indices<std::uint32_t>(reader, *vocabulary);
    }
    features->vocabulary = std::move(vocabulary);
    features->build_key_index();
    return features;
}

}  // namespace stampede
