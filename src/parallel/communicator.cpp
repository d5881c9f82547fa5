#include "parallel/communicator.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include <xxhash.h>

#include "base/format.hpp"
#include "parallel/cpus.hpp"
#include "stampede/parallel.hpp"

namespace stampede {
namespace {

/// A rank's status: one of these, or else the size in bytes of the allreduce that it is about to call.
constexpr double kFailing = -1;
constexpr double kFinishing = -2;
constexpr double kBroadcasting = -3;

/// Thrown on rank 0 when the ranks call different collectives. The other ranks have detected it too.
class CollectiveMismatchError : public Error {
public:
    using Error::Error;
};

std::string describe_status(double status) {
    if (status == kFinishing) return "has finished";
    return status == kBroadcasting ? "expected a broadcast"
                                   : format_text("expected an allreduce of {:.0f} bytes", status);
}

/// Returns only if every rank has the same status, or if this is the lowest rank that is failing.
void exchange_status(Cluster& cluster, double status) {
    std::vector<double> statuses(cluster.size());
    statuses[cluster.rank()] = status;
    cluster.add(std::span(statuses));
    const auto failed_rank = static_cast<std::size_t>(std::ranges::find(statuses, kFailing) - statuses.begin());
    if (failed_rank == cluster.rank()) return;
    if (failed_rank < cluster.size()) throw OtherRankFailed(format_text("rank {} has failed", failed_rank));
    const auto mismatch = std::ranges::find_if(statuses, [&](double other) { return other != statuses[0]; });
    if (mismatch == statuses.end()) return;
    if (cluster.rank() != 0) throw OtherRankFailed("rank 0 has failed");
    throw CollectiveMismatchError(format_text(
        "collective mismatch: rank {} {}, but rank 0 {}; use the same options, build and CPU type on every rank",
        mismatch - statuses.begin(), describe_status(*mismatch), describe_status(status)));
}

}  // namespace

void run_together(Cluster& cluster, const std::function<void()>& job) {
    try {
        job();
    } catch (const OtherRankFailed&) {
        throw;
    } catch (const CollectiveMismatchError&) {
        throw;
    } catch (...) {
        exchange_status(cluster, kFailing);
        throw;
    }
    exchange_status(cluster, kFinishing);
}

Communicator::Communicator(std::shared_ptr<Cluster> cluster)
    : cluster_(std::move(cluster)),
      rank_(cluster_ ? cluster_->rank() : 0),
      rank_count_(cluster_ ? cluster_->size() : 1) {
    if (is_single_rank()) return;
    const std::vector affinities = gather(std::vector{get_cpu_affinity()});
    overlapping_rank_count_ =
        std::min(get_local_rank_count(), count_overlapping_processes(affinities[rank_], affinities));
}

std::size_t Communicator::get_local_rank_count() const {
    return is_single_rank() ? 1 : cluster_->neighbours();
}

int Communicator::get_default_thread_count() const {
    return compute_default_thread_count(overlapping_rank_count_, get_local_rank_count());
}

template <class Number>
void Communicator::allreduce(std::span<Number> numbers) const {
    if (is_single_rank()) return;
    exchange_status(*cluster_, static_cast<double>(numbers.size_bytes()));
    cluster_->add(numbers);
}

void Communicator::allreduce_sum(std::span<float> numbers) const {
    allreduce(numbers);
}

void Communicator::allreduce_sum(std::span<double> numbers) const {
    allreduce(numbers);
}

void Communicator::allreduce_sum(std::span<std::uint32_t> numbers) const {
    allreduce(numbers);
}

// Each rank writes its bytes into an array of zeros, so a sum concatenates them: two allreduces for any rank count.
std::string Communicator::gather_bytes(std::span<const std::byte> bytes) const {
    std::vector<double> offsets(rank_count_ + 1);
    offsets[rank_ + 1] = static_cast<double>(bytes.size());
    allreduce_sum(offsets);
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const auto total_size = static_cast<std::size_t>(offsets.back());
    std::vector<std::uint32_t> words(total_size / sizeof(std::uint32_t) + 1);
    std::ranges::copy(
        bytes, std::as_writable_bytes(std::span(words)).subspan(static_cast<std::size_t>(offsets[rank_])).begin());
    allreduce_sum(words);
    return {reinterpret_cast<const char*>(words.data()), total_size};
}

void Communicator::require_identical(std::span<const std::byte> bytes, std::string_view description) const {
    if (is_single_rank()) return;
    const auto digests = gather(std::vector{XXH3_64bits(bytes.data(), bytes.size())});
    if (std::ranges::adjacent_find(digests, std::not_equal_to()) == digests.end()) return;
    throw UsageError(format_text("the ranks differ in {}, which must be identical", description));
}

std::string Communicator::broadcast(std::string text, std::size_t root) const {
    if (is_single_rank()) return text;
    text.resize(sum(rank_ == root ? text.size() : 0));
    exchange_status(*cluster_, kBroadcasting);
    cluster_->broadcast(text, root);
    return text;
}

void Communicator::for_each_rank(std::string_view local_text,
                                 FunctionRef<void(std::size_t, std::string_view)> visit) const {
    if (is_single_rank()) return visit(0, local_text);
    for (std::size_t root = 0; root < rank_count_; ++root) {
        visit(root, broadcast(std::string(root == rank_ ? local_text : std::string_view()), root));
    }
}

}  // namespace stampede
