#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/function_ref.hpp"

namespace stampede {

class Cluster;

/// Collective operations among the ranks of a fit. With a single rank, each is the identity.
///
/// Every rank must call the same collectives in the same order, outside any task of a `ThreadPool`. Each starts with an
/// allreduce of the ranks' status, and throws `OtherRankFailed` if a rank has failed, instead of deadlocking.
class Communicator {
public:
    Communicator() = default;
    /// Collective.
    explicit Communicator(std::shared_ptr<Cluster> cluster);

    [[nodiscard]] bool is_single_rank() const { return rank_count_ == 1; }
    [[nodiscard]] std::size_t get_rank() const { return rank_; }
    [[nodiscard]] std::size_t get_rank_count() const { return rank_count_; }
    /// The number of ranks on this host, including this one.
    [[nodiscard]] std::size_t get_local_rank_count() const;
    [[nodiscard]] bool is_single_host() const { return get_local_rank_count() == rank_count_; }

    /// This rank's default thread count: ranks that can run on the same CPUs divide them.
    [[nodiscard]] int get_default_thread_count() const;

    /// Replaces each number with its sum over the ranks.
    void allreduce_sum(std::span<float> numbers) const;
    void allreduce_sum(std::span<double> numbers) const;
    void allreduce_sum(std::span<std::uint32_t> numbers) const;

    /// Sums several variables in one allreduce. Counts are exact up to 2⁵³.
    template <class... Numbers>
    void allreduce_each(Numbers&... numbers) const {
        if (is_single_rank()) return;
        std::vector<double> sums{static_cast<double>(numbers)...};
        allreduce_sum(sums);
        auto sum = sums.begin();
        ((numbers = static_cast<Numbers>(*sum++)), ...);
    }

    template <class Number>
    [[nodiscard]] Number sum(Number number) const {
        allreduce_each(number);
        return number;
    }

    [[nodiscard]] bool any(bool condition) const { return sum(condition); }

    /// Throws `UsageError` unless every rank has the same bytes. `description` names them in the message.
    void require_identical(std::span<const std::byte> bytes, std::string_view description) const;

    /// Returns the `text` of rank `root`.
    [[nodiscard]] std::string broadcast(std::string text, std::size_t root) const;

    /// Calls visit(rank, its `local_text`) for every rank in order, with one text in memory at a time.
    void for_each_rank(std::string_view local_text,
                       FunctionRef<void(std::size_t rank, std::string_view text)> visit) const;

    /// Allgather: the concatenation of every rank's `values`, in rank order.
    template <class T>
    [[nodiscard]] std::vector<T> gather(std::vector<T> values) const {
        if (is_single_rank()) return values;
        const std::string bytes = gather_bytes(std::as_bytes(std::span(values)));
        values.resize(bytes.size() / sizeof(T));
        if (!bytes.empty()) std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
        return values;
    }

private:
    template <class Number>
    void allreduce(std::span<Number> numbers) const;
    [[nodiscard]] std::string gather_bytes(std::span<const std::byte> bytes) const;

    std::shared_ptr<Cluster> cluster_;
    std::size_t rank_ = 0;
    std::size_t rank_count_ = 1;
    std::size_t overlapping_rank_count_ = 1;  ///< The ranks that can run on some CPU of this one.
};

}  // namespace stampede
