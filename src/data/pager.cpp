#include "data/pager.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/buffer.hpp"

namespace stampede {
namespace {

/// The unit of accounting: the most that one page fault can make resident.
constexpr std::size_t kGranuleBytes = kHugePageBytes;
/// Resident rows may use the memory limit divided by this. The rest is for the solver's state.
constexpr std::size_t kMemoryDivisor = 3;

/// With fewer blocks than this, a window shuffles a sorted file poorly.
constexpr std::size_t kMinWindowBlockCount = 8;

}  // namespace

Pager::Pager(const Samples& samples, std::uint64_t memory, std::size_t thread_count) : rows_(samples.rows) {
    const std::size_t array_count =
        (rows_.is_dense() ? 0 : 2) + (rows_.values == nullptr ? 0 : 1) + (rows_.low_bits == nullptr ? 0 : 1);
    max_resident_count_ =
        std::max<std::size_t>(memory / kMemoryDivisor / kGranuleBytes, 2 * array_count * thread_count);
    // The threads read adjacent blocks, so they span at most two windows.
    const std::size_t window_granule_count = max_resident_count_ / std::min<std::size_t>(thread_count, 2);
    // A block of one granule spans two granules of each array. A quarter-size block spans 5/4, but causes more faults.
    const bool use_short_blocks = window_granule_count < kMinWindowBlockCount * 2 * array_count;
    window_blocks_ =
        use_short_blocks ? window_granule_count * 4 / (5 * array_count) : window_granule_count / (2 * array_count);
    const std::size_t block_entries = kGranuleBytes / sizeof(float) / (use_short_blocks ? 4 : 1);
    block_rows_ = std::max<std::size_t>(1, block_entries / (rows_.get_entry_count() / rows_.count + 2));
    for (const auto& mapping : samples.mappings) {
        if (mapping->is_on_disk())
            files_.push_back({mapping, std::vector<std::atomic<bool>>(mapping->capacity() / kGranuleBytes + 1)});
    }
}

template <class Visit>
void Pager::for_each_range(const Rows& rows, const Visit& visit) const {
    const auto visit_array = [&](const auto* data, std::size_t count) {
        // NOLINTNEXTLINE(misc-const-correctness): one of the visitors modifies it.
        for (PagedFile& file : files_) {
            const auto offset =
                reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(file.mapping->data());
            if (offset < file.mapping->capacity()) visit(file, offset, offset + count * sizeof *data);
        }
    };
    if (!rows.is_dense()) visit_array(rows.starts, rows.count + 1);
    if (rows.columns != nullptr) visit_array(rows.columns + rows.get_first_entry(), rows.get_entry_count());
    if (rows.values != nullptr) visit_array(rows.values + rows.get_first_entry(), rows.get_entry_count());
    if (rows.low_bits != nullptr) visit_array(rows.low_bits + rows.get_first_entry(), rows.get_entry_count());
}

void Pager::acquire_rows(std::size_t first, std::size_t count) const {
    for_each_range(rows_.slice(first, count), [&](PagedFile& file, std::size_t begin, std::size_t end) {
        for (std::size_t granule = begin / kGranuleBytes; granule * kGranuleBytes < end; ++granule) {
            if (file.is_resident[granule].load(std::memory_order_relaxed)) continue;
            // Other threads block during a release; otherwise their page faults would be unbounded.
            const std::scoped_lock lock(mutex_);
            if (resident_count_ == max_resident_count_) release_all();
            if (!file.is_resident[granule].exchange(true, std::memory_order_relaxed)) ++resident_count_;
        }
    });
}

void Pager::prefetch_rows(std::size_t first, std::size_t count) const {
    for_each_range(rows_.slice(first, count), [&](const PagedFile& file, std::size_t begin, std::size_t end) {
        constexpr std::size_t kLargestPage = std::size_t{64} << 10U;
        begin -= begin % kLargestPage;
        madvise(file.mapping->data() + begin, end - begin, MADV_WILLNEED);
    });
}

std::size_t Pager::get_max_resident_bytes() const {
    return max_resident_count_ * kGranuleBytes;
}

void Pager::release() const {
    const std::scoped_lock lock(mutex_);
    release_all();
}

void Pager::release_all() const {
    for (PagedFile& file : files_) {
        for (auto& is_resident : file.is_resident) is_resident.store(false, std::memory_order_relaxed);
        file.mapping->release();
    }
    resident_count_ = 0;
}

}  // namespace stampede
