#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "data/feature_space.hpp"
#include "data/mapped_array.hpp"

namespace stampede {

/// Assigns ids from 1 to the features of a stream in order of appearance, which tends to make frequent ones adjacent.
class GrowingFeatures {
public:
    GrowingFeatures();

    /// Returns the id of each column of `batch`. Throws `DataError` if its schema differs from that of earlier batches.
    std::vector<std::uint32_t> add_batch(const FeatureSpace& batch);

    /// Throws likewise. The first call fixes the schema: numbered features, or a table with these columns.
    void check_schema(const Vocabulary& vocabulary);

    std::uint32_t add_index(std::uint64_t index) {
        return add_key(index < vocabulary_.direct_key_count ? static_cast<std::uint32_t>(index)
                                                            : vocabulary_.add_index(index));
    }

    /// Writes the id of each known index below `bound`, and 0 for the others. Prefetches across `indices`.
    void find_indices(std::span<const std::uint32_t> indices, std::uint32_t bound, std::uint32_t* found_ids) const;

    [[nodiscard]] std::size_t size() const { return keys_.size(); }
    [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }

    /// Returns a copy in which feature id n is column n − 1.
    [[nodiscard]] std::shared_ptr<const FeatureSpace> make_snapshot() const;

private:
    std::uint32_t add_key(std::uint32_t key);

    Vocabulary vocabulary_;
    bool has_schema_ = false;
    std::vector<std::uint32_t> keys_;
    MappedArray<std::uint32_t> feature_ids_;  ///< By key. Pages of keys that never occur are never touched.
};

}  // namespace stampede
