#include "data/growing_features.hpp"

#include <algorithm>

#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Larger indices are stored in the dictionary.
constexpr std::uint32_t kDirectIndexCount = 1U << 24U;

/// Whether every key denotes the same feature in both schemas.
bool has_same_keys(const TableSchema& a, const TableSchema& b) {
    const auto is_same_column = [](const TableColumn& x, const TableColumn& y) {
        return x.name == y.name && x.role == y.role;
    };
    return std::ranges::equal(a.columns, b.columns, is_same_column) && a.numeric_columns == b.numeric_columns &&
           a.fold_case == b.fold_case && a.word_pairs == b.word_pairs && a.hash_bits == b.hash_bits;
}

}  // namespace

GrowingFeatures::GrowingFeatures() {
    vocabulary_.direct_key_count = kDirectIndexCount;
    feature_ids_.resize(kDirectIndexCount);
}

void GrowingFeatures::check_schema(const Vocabulary& vocabulary) {
    if (!has_schema_ && vocabulary.table) {
        vocabulary_.table = vocabulary.table;
        vocabulary_.direct_key_count = vocabulary.direct_key_count;
    }
    has_schema_ = true;
    if (vocabulary.table.has_value() != vocabulary_.table.has_value()) {
        throw DataError(vocabulary.table ? "these rows are from a table, but the earlier ones had numbered features"
                                         : "these rows have numbered features, but the earlier ones were from a table");
    }
    if (vocabulary.table && !has_same_keys(*vocabulary.table, *vocabulary_.table)) {
        throw DataError("this table's columns or their types differ from the earlier ones'; read it with read_like");
    }
}

std::vector<std::uint32_t> GrowingFeatures::add_batch(const FeatureSpace& batch) {
    const Vocabulary& batch_vocabulary = *batch.vocabulary;
    check_schema(batch_vocabulary);
    std::vector<std::uint32_t> feature_ids(batch.keys.size());
    std::ranges::transform(batch.keys, feature_ids.begin(), [&](std::uint32_t key) {
        if (!batch_vocabulary.table || key < batch_vocabulary.direct_key_count)
            return add_index(batch_vocabulary.get_index(key));
        const std::size_t entry = key - batch_vocabulary.direct_key_count;
        return add_key(vocabulary_.direct_key_count + vocabulary_.entries.add(batch_vocabulary.entries.group(entry),
                                                                              batch_vocabulary.entries.text(entry)));
    });
    return feature_ids;
}

void GrowingFeatures::find_indices(std::span<const std::uint32_t> indices, std::uint32_t bound,
                                   std::uint32_t* found_ids) const {
    constexpr std::size_t kPrefetchDistance = 128;
    const std::uint32_t* feature_ids = feature_ids_.data();
    bound = std::min(bound, vocabulary_.direct_key_count);
    for (std::size_t entry = 0; entry < indices.size(); ++entry) {
        if (entry + kPrefetchDistance < indices.size())
            __builtin_prefetch(feature_ids + indices[entry + kPrefetchDistance] % kDirectIndexCount);
        found_ids[entry] = indices[entry] < bound ? feature_ids[indices[entry]] : 0;
    }
}

std::uint32_t GrowingFeatures::add_key(std::uint32_t key) {
    if (key >= feature_ids_.size()) feature_ids_.resize(key + std::size_t{1});
    std::uint32_t& feature_id = feature_ids_.data()[key];
    if (feature_id == 0) {
        keys_.push_back(key);
        feature_id = static_cast<std::uint32_t>(keys_.size());
    }
    return feature_id;
}

std::shared_ptr<const FeatureSpace> GrowingFeatures::make_snapshot() const {
    auto features = std::make_shared<FeatureSpace>();
    features->vocabulary = std::make_shared<Vocabulary>(vocabulary_);
    features->keys = keys_;
    features->build_key_index();
    return features;
}

}  // namespace stampede
