#include "solvers/sgd/shared_vector.hpp"

#include <algorithm>
#include <atomic>

namespace stampede {

SharedVector::SharedVector(const WeightLayout& layout, std::span<const double> start, std::size_t worker_count,
                           std::size_t replicated_feature_count)
    : shared_(layout.size()),
      replicated_feature_count_(worker_count > 1 ? replicated_feature_count : layout.feature_count) {
    std::ranges::copy(start, shared_.begin());
    for (std::size_t worker = 0; worker_count > 1 && worker < worker_count; ++worker) {
        replicas_.push_back(
            {Buffer<float>(layout.size()), Buffer<float>(layout.get_prefix_size(replicated_feature_count))});
    }
}

SplitVector SharedVector::get_view(std::size_t worker) {
    return {replicas_.empty() ? shared_.data() : replicas_[worker].values.data(), shared_.data(),
            replicated_feature_count_};
}

void SharedVector::merge_replica(std::size_t worker, std::size_t begin, std::size_t end, float aggregation_weight,
                                 float decay_correction) {
    if (replicas_.empty()) return;
    float* values = replicas_[worker].values.data();
    float* base = replicas_[worker].base.data();
    float* shared = shared_.data();
    for (std::size_t i = begin; i < end; ++i) {
        const std::atomic_ref<float> element(shared[i]);
        const float value = element.load(std::memory_order_relaxed) + aggregation_weight * (values[i] - base[i]) +
                            decay_correction * base[i];
        element.store(value, std::memory_order_relaxed);
        values[i] = base[i] = value;
    }
}

void SharedVector::refresh_replica(std::size_t worker) {
    if (replicas_.empty()) return;
    Replica& replica = replicas_[worker];
    for (std::size_t i = 0; i < replica.base.size(); ++i) {
        replica.values[i] = replica.base[i] = std::atomic_ref(shared_[i]).load(std::memory_order_relaxed);
    }
}

}  // namespace stampede
