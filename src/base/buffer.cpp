#include "base/buffer.hpp"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace stampede {
namespace {

/// Two cache lines, because the hardware prefetches them in pairs.
constexpr std::size_t kAlignment = 128;
constexpr std::size_t kMaxHeapBytes = kHugePageBytes / 2;

}  // namespace

std::unique_ptr<void, ReleaseMemory> allocate_zeroed(std::size_t bytes) {
    if (bytes <= kMaxHeapBytes) {
        bytes = round_up(bytes, kAlignment);
        return {std::memset(::operator new(bytes, std::align_val_t{kAlignment}), 0, bytes), {bytes}};
    }
    // A huge page is resident as a whole, so the last one is requested only if at least 3/4 of it is used.
    const std::size_t huge_page_bytes = (bytes + kHugePageBytes / 4) / kHugePageBytes * kHugePageBytes;
    bytes = round_up(bytes, kHugePageBytes);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, huge_page_bytes, MADV_HUGEPAGE);
    return {memory, {bytes}};
}

void ReleaseMemory::operator()(void* memory) const {
    if (bytes <= kMaxHeapBytes) {
        ::operator delete(memory, std::align_val_t{kAlignment});
    } else {
        munmap(memory, round_up(bytes, kHugePageBytes));
    }
}

}  // namespace stampede
