#pragma once

#include <algorithm>
#include <barrier>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "stampede/cluster.hpp"

namespace stampede::testing {

/// A cluster whose ranks are threads, so that the sanitizers see every collective and no test needs MPI.
class ThreadCluster final : public Cluster {
public:
    struct SharedState {
        explicit SharedState(std::size_t rank_count)
            : barrier(static_cast<std::ptrdiff_t>(rank_count)), buffers(rank_count) {}

        std::barrier<> barrier;
        std::vector<const void*> buffers;
    };

    ThreadCluster(SharedState& shared_state, std::size_t rank) : shared_state_(shared_state), rank_(rank) {}

    [[nodiscard]] std::size_t rank() const override { return rank_; }
    [[nodiscard]] std::size_t size() const override { return shared_state_.buffers.size(); }
    [[nodiscard]] std::size_t neighbours() const override { return size(); }

    void add(Numbers numbers) override {
        std::visit([&](auto local) { sum_buffers(local, 0, size()); }, numbers);
    }
    void broadcast(std::span<char> bytes, std::size_t root) override { sum_buffers(bytes, root, root + 1); }

private:
    template <class Number>
    void sum_buffers(std::span<Number> local, std::size_t first_rank, std::size_t end_rank) {
        shared_state_.buffers[rank_] = local.data();
        shared_state_.barrier.arrive_and_wait();
        std::vector<Number> sums(local.size());
        for (std::size_t rank = first_rank; rank < end_rank; ++rank) {
            const auto* remote = static_cast<const Number*>(shared_state_.buffers[rank]);
            std::transform(sums.begin(), sums.end(), remote, sums.begin(), std::plus<Number>());
        }
        shared_state_.barrier.arrive_and_wait();
        std::ranges::copy(sums, local.begin());
    }

    SharedState& shared_state_;
    std::size_t rank_;
};

using Job = std::function<void(const std::shared_ptr<Cluster>&)>;

/// Runs `job` on every rank, and returns the messages of all exceptions other than `OtherRankFailed`.
inline std::vector<std::string> run_ranks(std::size_t rank_count, const Job& job) {
    ThreadCluster::SharedState shared_state(rank_count);
    std::vector<std::future<void>> futures;
    futures.reserve(rank_count);
    for (std::size_t rank = 0; rank < rank_count; ++rank) {
        futures.push_back(std::async(std::launch::async, [&, rank] {
            const std::shared_ptr<Cluster> cluster = std::make_shared<ThreadCluster>(shared_state, rank);
            run_together(*cluster, [&] { job(cluster); });
        }));
    }
    std::vector<std::string> messages;
    for (auto& rank : futures) {
        try {
            rank.get();
        } catch (const OtherRankFailed&) {
            continue;
        } catch (const std::exception& error) {
            messages.emplace_back(error.what());
        }
    }
    return messages;
}

}  // namespace stampede::testing
