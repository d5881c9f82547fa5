#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer_allocator.hpp"

namespace stampede {

/// Stable across machines and versions, because models store hash buckets.
std::uint64_t hash_text(std::string_view text, std::uint64_t seed);

/// Assigns consecutive entry indices to distinct (group, text) pairs. Concurrent lookups are safe.
class Dictionary {
public:
    struct Pair {
        std::uint32_t group = 0;
        std::string_view text;
    };
    static constexpr std::uint32_t kAbsent = std::numeric_limits<std::uint32_t>::max();

    [[nodiscard]] std::optional<std::uint32_t> find(std::uint32_t group, std::string_view text) const {
        const Slot& slot = slots_[find_slot(make_probe(group, text), text)];
        if (slot.number == 0) return std::nullopt;
        return slot.number - 1;
    }

    /// Sets entries[i] to the index of pairs[i], or to `kAbsent`. Prefetches, so that cache misses overlap.
    void find_all(std::span<const Pair> pairs, std::uint32_t* entries) const;

    /// Returns the index of the pair, adding it if it is new. Throws `DataError` beyond `kMaxDictionarySize`.
    std::uint32_t add(std::uint32_t group, std::string_view text);

    /// Adds each of `pairs` in order and sets entries[i], with prefetching.
    void add_all(std::span<const Pair> pairs, std::uint32_t* entries);

    /// Keeps the load factor at most 1/2 for `entry_count` entries.
    void reserve(std::size_t entry_count);
    void clear();

    [[nodiscard]] std::size_t size() const { return groups_.size(); }
    /// The memory usage after reserving `additional_count` more entries.
    [[nodiscard]] std::size_t bytes(std::size_t additional_count = 0) const;
    [[nodiscard]] std::uint32_t group(std::size_t entry) const { return groups_[entry]; }
    [[nodiscard]] std::string_view text(std::size_t entry) const {
        return {texts_.data() + starts_[entry], starts_[entry + 1] - starts_[entry]};
    }

private:
    /// A text of up to eight bytes is stored inline in `word`, so that most lookups touch one cache line.
    struct Slot {
        std::uint64_t word = 0;
        std::uint32_t tag = 0;     ///< The group and, up to 9, the length.
        std::uint32_t number = 0;  ///< The entry index plus 1; 0 marks an empty slot.
    };
    static constexpr std::size_t kMaxInlineBytes = sizeof(std::uint64_t);
    static constexpr std::size_t kMinSlotCount = 16;

    static Slot make_probe(std::uint32_t group, std::string_view text) {
        const std::size_t size = text.size();
        if (size > kMaxInlineBytes) return {hash_text(text, 0), group * 16 + std::uint32_t{kMaxInlineBytes + 1}};
        const auto load = [&]<class Part>(Part part, std::size_t offset) {
            std::memcpy(&part, text.data() + offset, sizeof part);
            return std::uint64_t{part};
        };
        std::uint64_t word = 0;
        if (size >= 4) {
            word = load(std::uint32_t{}, 0) | load(std::uint32_t{}, size - 4) << 32U;
        } else if (size > 0) {
            word =
                load(std::uint8_t{}, 0) | load(std::uint8_t{}, size / 2) << 8U | load(std::uint8_t{}, size - 1) << 16U;
        }
        return {word, group * 16 + static_cast<std::uint32_t>(size)};
    }

    [[nodiscard]] std::size_t get_home_slot(const Slot& probe) const {
        std::uint64_t mixed = (probe.word ^ (probe.word >> 29U)) * 0x9E3779B97F4A7C15 + probe.tag;
        mixed = (mixed ^ (mixed >> 32U)) * 0xD6E8FEB86659FD93;
        return (mixed >> 32U) & (slots_.size() - 1);
    }

    /// Returns the slot that contains `query`, or the empty slot at which linear probing ends.
    [[nodiscard]] std::size_t find_slot(const Slot& probe, std::string_view query) const {
        for (std::size_t slot_index = get_home_slot(probe);; slot_index = (slot_index + 1) & (slots_.size() - 1)) {
            const Slot& slot = slots_[slot_index];
            if (slot.number == 0) return slot_index;
            if (slot.word != probe.word || slot.tag != probe.tag) continue;
            if (query.size() <= kMaxInlineBytes || text(slot.number - 1) == query) return slot_index;
        }
    }

    /// Calls visit(i, probe) for each of `pairs` in order, after prefetching its slot and text.
    template <class Visit>
    void for_each_prefetched(std::span<const Pair> pairs, const Visit& visit) const;

    std::uint32_t add(const Slot& probe, const Pair& pair);

    /// Random access to a large dictionary benefits from the huge pages of a `Buffer`.
    template <class T>
    using Array = std::vector<T, BufferAllocator<T>>;

    Array<Slot> slots_ = Array<Slot>(kMinSlotCount);
    std::vector<std::uint32_t> groups_;
    Array<std::size_t> starts_{0};
    Array<char> texts_;
};

/// Converts a number to a dictionary key, and back.
template <class Number>
std::string_view view_bytes(const Number& number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <class Number>
Number read_from_bytes(std::string_view bytes) {
    Number number{};
    bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
}

}  // namespace stampede
