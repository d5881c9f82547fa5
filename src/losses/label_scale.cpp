#include "losses/label_scale.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

namespace stampede {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;
constexpr unsigned kDigitBits = 11;  ///< A histogram of one digit fits in the L1 cache.
constexpr std::size_t kBinCount = std::size_t{1} << kDigitBits;

/// A bijection from doubles to integers that preserves their order.
std::uint64_t encode_sort_key(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

double decode_sort_key(std::uint64_t key) {
    return std::bit_cast<double>((key & kSignBit) != 0 ? key ^ kSignBit : ~key);
}

struct WeightedValue {
    double value;
    double weight;
};

/// The lower weighted median of get_row(0) to get_row(row_count − 1) on all ranks, or nothing if their weight is 0.
/// Radix selection finds one digit of it in each parallel pass, and copies no rows.
template <class GetRow>
std::optional<double> find_weighted_median(std::size_t row_count, GetRow get_row, const ThreadPool& pool,
                                           const Communicator& communicator) {
    // Slightly below a half, so that rounding in the sums cannot decide an exact tie.
    constexpr double kMedianFraction = 0.5 - 1e-9;
    constexpr std::size_t kRowsPerShard = 32768;
    constexpr std::size_t kMaxShardCount = 64;
    const std::size_t shard_count = std::min(row_count / kRowsPerShard + 1, kMaxShardCount);
    std::uint64_t prefix = 0;
    std::uint64_t prefix_mask = 0;
    double remaining_weight = 0;
    for (unsigned shift = 64; shift > 0;) {
        shift -= std::min(shift, kDigitBits);
        std::vector<std::vector<double>> histograms(shard_count);
        pool.for_each(shard_count, [&](std::size_t shard) {
            std::vector<double>& histogram = histograms[shard] = std::vector<double>(kBinCount);
            const std::size_t end = row_count * (shard + 1) / shard_count;
            for (std::size_t row = row_count * shard / shard_count; row < end; ++row) {
                const auto [value, weight] = get_row(row);
                const std::uint64_t key = encode_sort_key(value);
                if ((key & prefix_mask) == prefix) histogram[(key >> shift) % kBinCount] += weight;
            }
        });
        std::vector<double> totals(kBinCount);
        for (const auto& histogram : histograms) std::ranges::transform(totals, histogram, totals.begin(), std::plus());
        communicator.allreduce_sum(totals);
        if (prefix_mask == 0) remaining_weight = kMedianFraction * std::reduce(totals.begin(), totals.end());
        if (remaining_weight == 0) return std::nullopt;

        std::uint64_t digit = 0;
        while (digit + 1 < kBinCount && totals[digit] < remaining_weight) remaining_weight -= totals[digit++];
        prefix |= digit << shift;
        prefix_mask = ~std::uint64_t{0} << shift;
    }
    return decode_sort_key(prefix);
}

}  // namespace

double compute_label_scale(const WeightedLabels& labels, bool has_intercept, const ThreadPool& pool,
                           const Communicator& communicator) {
    const auto get_label = [&](std::size_t row) {
        return WeightedValue{labels.values[row] - (labels.score_offsets.empty() ? 0 : labels.score_offsets[row]),
                             labels.weights.empty() ? 1 : labels.weights[row]};
    };
    const std::size_t row_count = labels.values.size();
    const double center =
        has_intercept ? find_weighted_median(row_count, get_label, pool, communicator).value_or(0) : 0;
    const auto get_distance = [&](std::size_t row) {
        const auto [value, weight] = get_label(row);
        return WeightedValue{std::abs(value - center), value == center ? 0 : weight};
    };
    return find_weighted_median(row_count, get_distance, pool, communicator)
        .value_or(center != 0 ? std::abs(center) : 1);
}

}  // namespace stampede
