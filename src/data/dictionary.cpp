#include "data/dictionary.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/format.hpp"
#include "data/limits.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

std::size_t compute_slot_count(std::size_t entry_count) {
    return std::bit_ceil(2 * entry_count);
}

}  // namespace

std::uint64_t hash_text(std::string_view text, std::uint64_t seed) {
    return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

template <class Visit>
void Dictionary::for_each_prefetched(std::span<const Pair> pairs, const Visit& visit) const {
    constexpr std::size_t kBatchSize = 256;
    std::array<Slot, kBatchSize> probes;
    std::array<std::uint32_t, kBatchSize> long_indices{};
    for (std::size_t first = 0; first < pairs.size(); first += kBatchSize) {
        const std::size_t count = std::min(kBatchSize, pairs.size() - first);
        std::size_t long_count = 0;
        for (std::uint32_t index = 0; index < count; ++index) {
            probes[index] = make_probe(pairs[first + index].group, pairs[first + index].text);
            __builtin_prefetch(&slots_[get_home_slot(probes[index])]);
            long_indices[long_count] = index;
            long_count += pairs[first + index].text.size() > kMaxInlineBytes ? 1 : 0;
        }
        // A long text needs a comparison, most likely with the entry in its home slot.
        for (const std::uint32_t index : std::span(long_indices).first(long_count))
            __builtin_prefetch(texts_.data() + starts_[std::max(slots_[get_home_slot(probes[index])].number, 1U) - 1]);
        for (std::size_t index = 0; index < count; ++index) visit(first + index, probes[index]);
    }
}

void Dictionary::find_all(std::span<const Pair> pairs, std::uint32_t* entries) const {
    if (pairs.empty()) return;
    for_each_prefetched(pairs, [&](std::size_t index, const Slot& probe) {
        entries[index] = slots_[find_slot(probe, pairs[index].text)].number - 1;
    });
}

void Dictionary::add_all(std::span<const Pair> pairs, std::uint32_t* entries) {
    if (pairs.empty()) return;
    reserve(size() + pairs.size());
    for_each_prefetched(pairs,
                        [&](std::size_t index, const Slot& probe) { entries[index] = add(probe, pairs[index]); });
}

std::uint32_t Dictionary::add(std::uint32_t group, std::string_view text) {
    reserve(size() + 1);
    return add(make_probe(group, text), {group, text});
}

std::uint32_t Dictionary::add(const Slot& probe, const Pair& pair) {
    Slot& slot = slots_[find_slot(probe, pair.text)];
    if (slot.number != 0) return slot.number - 1;
    if (size() == kMaxDictionarySize) {
        throw DataError(
            format_text("there are more than {} distinct features; set `hash_bits` for a table", kMaxDictionarySize));
    }
    groups_.push_back(pair.group);
    texts_.insert(texts_.end(), pair.text.begin(), pair.text.end());
    starts_.push_back(texts_.size());
    slot = {probe.word, probe.tag, static_cast<std::uint32_t>(size())};
    return slot.number - 1;
}

void Dictionary::clear() {
    if (size() == 0) return;
    // Shrinks to the slots last needed, so that one large use does not slow every later call.
    slots_.assign(compute_slot_count(size()), Slot{});
    groups_.clear();
    starts_.resize(1);
    texts_.clear();
}

std::size_t Dictionary::bytes(std::size_t additional_count) const {
    const std::size_t slots = std::max(slots_.size(), compute_slot_count(size() + additional_count));
    return slots * sizeof(Slot) + size() * (sizeof(std::uint32_t) + sizeof(std::size_t)) + texts_.size();
}

void Dictionary::reserve(std::size_t entry_count) {
    if (2 * entry_count <= slots_.size()) return;
    for (const Slot& slot : std::exchange(slots_, Array<Slot>(compute_slot_count(entry_count)))) {
        if (slot.number == 0) continue;
        std::size_t slot_index = get_home_slot(slot);
        while (slots_[slot_index].number != 0) slot_index = (slot_index + 1) & (slots_.size() - 1);
        slots_[slot_index] = slot;
    }
}

}  // namespace stampede
