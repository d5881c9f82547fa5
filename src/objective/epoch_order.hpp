#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "data/pager.hpp"
#include "stampede/enumerations.hpp"

namespace stampede {

/// Adjacent terms. Shuffling ranges instead of single terms keeps memory access sequential.
struct RowRange {
    std::size_t first = 0;
    std::size_t count = 0;
};

/// The ranges of one epoch. Each position is computed on demand, so there is no array to shuffle, and the order depends
/// only on the seed and the epoch.
///
/// Paged rows are visited one window at a time. A window is a random set of long blocks, which are fast to read from
/// disk and which together mix a file that is sorted by label. The ranges of a window are visited in random order.
class EpochOrder {
public:
    EpochOrder(std::size_t term_count, std::size_t range_length, Order order, std::uint64_t seed, std::size_t epoch,
               const Pager* pager = nullptr)
        : term_count_(term_count),
          range_length_(range_length),
          range_count_((term_count + range_length - 1) / range_length),
          order_(order),
          pager_(pager),
          block_size_(pager != nullptr ? std::max<std::size_t>(1, pager->block_rows() / range_length) : range_count_) {
        std::uint64_t key = mix_bits(seed) + epoch;
        for (auto& round_key : keys_) round_key = key = mix_bits(key + kGoldenRatio);
    }

    [[nodiscard]] std::size_t size() const { return range_count_; }

    /// Past the end, the range is empty.
    RowRange operator[](std::size_t position) const {
        if (position >= range_count_) return {};
        if (order_ != Order::cyclic)
            position = pager_ != nullptr ? draw_paged_index(position) : draw_index(position, 0, range_count_);
        const std::size_t first = position * range_length_;
        return {first, std::min(range_length_, term_count_ - first)};
    }

private:
    static constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15U;

    /// SplitMix64's finalizer.
    static std::uint64_t mix_bits(std::uint64_t bits) {
        bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
        bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
        return bits ^ (bits >> 31U);
    }

    /// The element at `position` of a random permutation of [first, first + size), or of a sample with replacement.
    [[nodiscard]] std::size_t draw_index(std::size_t position, std::size_t first, std::size_t size) const {
        return first + (order_ == Order::random ? mix_bits(keys_[0] + position * kGoldenRatio) % size
                                                : permute(position - first, size));
    }

    [[nodiscard]] std::size_t draw_paged_index(std::size_t position) const {
        const std::size_t window_size = block_size_ * pager_->window_blocks();
        const std::size_t full_block_count = range_count_ / block_size_;
        // The last block, which is short, is not permuted.
        const auto permute_blocks = [&](std::size_t range) {
            return range / block_size_ < full_block_count
                       ? permute(range / block_size_, full_block_count) * block_size_ + range % block_size_
                       : range;
        };
        if (position % block_size_ == 0 && position + window_size < range_count_) {
            const std::size_t next_row = permute_blocks(position + window_size) * range_length_;
            pager_->prefetch_rows(next_row, std::min(block_size_ * range_length_, term_count_ - next_row));
        }
        // Windows have nearly equal sizes: a small last one would not mix labels, and would bias the end of every
        // epoch.
        const std::size_t block_count = (range_count_ + block_size_ - 1) / block_size_;
        const std::size_t window_count = (range_count_ + window_size - 1) / window_size;
        const std::size_t index = ((position / block_size_ + 1) * window_count - 1) / block_count;
        const auto get_window_start = [&](std::size_t window) {
            return std::min(window * block_count / window_count * block_size_, range_count_);
        };
        return permute_blocks(
            draw_index(position, get_window_start(index), get_window_start(index + 1) - get_window_start(index)));
    }

    /// A Feistel network on an even number of bits. Cycle walking, which iterates until the result is below
    /// `size`, restricts it to a permutation of [0, size).
    [[nodiscard]] std::uint64_t permute(std::uint64_t position, std::size_t size) const {
        const unsigned half_bits = std::max(2U, (static_cast<unsigned>(std::bit_width(size - 1)) + 1) / 2);
        do {
            std::uint64_t left = position >> half_bits;
            std::uint64_t right = position - (left << half_bits);
            for (const std::uint64_t key : keys_) {
                const std::uint64_t scrambled = (right + key) * kGoldenRatio;
                left ^= ((scrambled ^ (scrambled >> 32U)) * kGoldenRatio) >> (64 - half_bits);
                std::swap(left, right);
            }
            position = left << half_bits | right;
        } while (position >= size);
        return position;
    }

    std::size_t term_count_;
    std::size_t range_length_;
    std::size_t range_count_;
    Order order_;
    const Pager* pager_;
    std::size_t block_size_;  ///< In ranges.
    std::array<std::uint64_t, 4> keys_{};
};

}  // namespace stampede
