#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/state_archive.hpp"
#include "kernels/compact.hpp"
#include "kernels/layout.hpp"

namespace stampede {

/// A parameter vector that lock-free workers share. Frequent features would cause cache-line contention, so each worker
/// has a replica of the intercepts and of the first `replicated_feature_count` features, and merges it periodically.
class SharedVector {
public:
    /// An empty `start` means zeros. A single worker has no replica and updates the shared values directly.
    SharedVector(const WeightLayout& layout, std::span<const double> start, std::size_t worker_count,
                 std::size_t replicated_feature_count);

    [[nodiscard]] SplitVector get_view(std::size_t worker);

    /// For elements [begin, end): shared ← shared + aggregation_weight·(replica − base) + decay_correction·base, and
    /// then replica ← base ← shared. Concurrent merges may lose an update, as any Hogwild step may.
    void merge_replica(std::size_t worker, std::size_t begin, std::size_t end, float aggregation_weight,
                       float decay_correction);

    /// Copies the shared values to the replica. A worker must call this before its first update.
    void refresh_replica(std::size_t worker);

    /// Valid only while no worker runs.
    [[nodiscard]] float* data() { return shared_.data(); }

    void serialize(StateArchive& archive) {
        archive(shared_);
        for (Replica& replica : replicas_) archive(replica.values);
    }

private:
    struct Replica {
        Buffer<float> values;  ///< Full size, because an update may stage shared features in it.
        Buffer<float> base;    ///< The values at the last merge.
    };

    Buffer<float> shared_;
    std::vector<Replica> replicas_;
    std::size_t replicated_feature_count_;
};

}  // namespace stampede
