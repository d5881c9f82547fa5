#include "kernels/mark_scan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mark_scan.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

constexpr std::size_t kBlockBytes = 64;

HWY_INLINE const std::uint8_t* as_bytes(const char* text) {
    return reinterpret_cast<const std::uint8_t*>(text);
}

template <class D>
HWY_INLINE std::uint64_t extract_mask_bits(D d, hn::Mask<D> mask) {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(d, mask, reinterpret_cast<std::uint8_t*>(&bits));
    return bits;
}

/// Writes `start` plus the position of each set bit. It may write a few extra elements, which is cheaper than a
/// branch per bit.
HWY_INLINE void write_positions(std::uint64_t bits, std::uint32_t start, std::uint32_t* output) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    const hn::ScalableTag<std::uint32_t> d;
    for (std::uint32_t first = 0; first < kBlockBytes; first += hn::Lanes(d)) {
        const auto part = static_cast<std::uint16_t>(bits >> first);
        const auto selected = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&part));
        hn::StoreU(hn::Compress(hn::Add(hn::Iota(d, first), hn::Set(d, start)), selected), d, output);
        output += hwy::PopCount(part);
    }
#else
    const auto write_four = [&] {
        for (int step = 0; step < 4; ++step, bits &= bits - 1)
            *output++ = start + static_cast<std::uint32_t>(hwy::Num0BitsBelowLS1Bit_Nonzero64(bits | 1ULL << 63U));
    };
    write_four();
    do write_four();
    while (bits != 0);
#endif
}

MarkCount scan_marks(const char* text, std::size_t size, MarkSet marks, std::uint32_t* positions) {
    const hn::CappedTag<std::uint8_t, kBlockBytes> d;
    const auto up_to = hn::Set(d, static_cast<std::uint8_t>(marks.up_to));
    const auto first = hn::Set(d, static_cast<std::uint8_t>(marks.first));
    const auto second = hn::Set(d, static_cast<std::uint8_t>(marks.second));
    MarkCount count;
    for (std::size_t block = 0; block < size; block += kBlockBytes) {
        std::uint64_t firsts = 0;
        std::uint64_t others = 0;
        for (std::size_t lane = 0; lane < kBlockBytes; lane += hn::Lanes(d)) {
            const auto bytes = hn::LoadU(d, as_bytes(text) + block + lane);
            firsts |= extract_mask_bits(d, hn::Eq(bytes, first)) << lane;
            others |= extract_mask_bits(d, hn::Or(hn::Eq(hn::Min(bytes, up_to), bytes), hn::Eq(bytes, second))) << lane;
        }
        const std::uint64_t valid_bits = size - block < kBlockBytes ? (std::uint64_t{1} << (size - block)) - 1 : ~0ULL;
        const std::uint64_t found = (firsts | others) & valid_bits;
        write_positions(found, static_cast<std::uint32_t>(block), positions + count.all);
        count.all += hwy::PopCount(found);
        count.firsts += hwy::PopCount(firsts & valid_bits);
    }
    return count;
}

}  // namespace
}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(scan_marks);

MarkCount find_marks(const char* text, std::size_t size, MarkSet marks, std::uint32_t* positions) {
    return HWY_DYNAMIC_DISPATCH(scan_marks)(text, size, marks, positions);
}

}  // namespace stampede
#endif
