#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "data/mapped_array.hpp"
#include "data/samples.hpp"

namespace stampede {

/// Bounds the resident size of mapped files. Threads declare the rows that they are about to read, and when those reach
/// the limit, all pages are released. That is always safe, since an access faults a page in again.
class Pager {
public:
    /// `memory` is the limit for the whole process, in bytes.
    Pager(const Samples& samples, std::uint64_t memory, std::size_t thread_count);

    /// Declares that rows [first, first + count) are about to be read. All members are thread-safe.
    void acquire_rows(std::size_t first, std::size_t count) const;
    /// Starts asynchronous readahead of the rows.
    void prefetch_rows(std::size_t first, std::size_t count) const;

    void release() const;
    /// The limit on the resident size of the rows.
    [[nodiscard]] std::size_t get_max_resident_bytes() const;

    /// The recommended rows per block, and blocks per shuffle window.
    [[nodiscard]] std::size_t block_rows() const { return block_rows_; }
    [[nodiscard]] std::size_t window_blocks() const { return window_blocks_; }

private:
    struct PagedFile {
        std::shared_ptr<const Mapping> mapping;
        std::vector<std::atomic<bool>> is_resident;  ///< One for each granule.
    };

    void release_all() const;
    /// Calls visit(file, first byte, end) for each array of `rows` that is on disk.
    template <class Visit>
    void for_each_range(const Rows& rows, const Visit& visit) const;

    Rows rows_;
    mutable std::vector<PagedFile> files_;
    mutable std::mutex mutex_;
    mutable std::size_t resident_count_ = 0;
    std::size_t block_rows_ = 1;
    std::size_t window_blocks_ = 1;
    std::size_t max_resident_count_ = 0;
};

}  // namespace stampede
