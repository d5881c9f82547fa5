#include "data/raw_rows.hpp"

#include <algorithm>

namespace stampede {
namespace {

constexpr std::size_t kEntriesPerPart = std::size_t{1} << 19U;
/// A smaller window costs less than dispatching it to other threads.
constexpr std::size_t kMinParallelEntryCount = std::size_t{1} << 15U;

/// The end of a window of at least one row from `begin` with about `entry_count` entries. An empty row counts as one.
std::size_t find_window_end(const RawRows& rows, std::size_t begin, std::size_t entry_count) {
    const std::size_t limit = std::min(rows.count, begin + entry_count);
    if (rows.is_uniform()) return std::min(limit, begin + entry_count / rows.pattern.size() + 1);
    const std::uint64_t* starts = rows.starts.data();
    return static_cast<std::size_t>(std::lower_bound(starts + begin + 1, starts + limit, starts[begin] + entry_count) -
                                    starts);
}

template <class Self, class Visit>
void for_each_array(Self& rows, Visit visit) {
    [&](auto&... arrays) { (visit(arrays), ...); }(rows.starts, rows.keys, rows.values, rows.low_bits, rows.labels,
                                                   rows.weights, rows.score_offsets);
}

}  // namespace

std::size_t RawRows::get_byte_count() const {
    std::size_t total = 0;
    for_each_array(*this, [&](const auto& array) { total += array.span().size_bytes(); });
    return total;
}

std::vector<std::shared_ptr<const Mapping>> RawRows::get_mappings() const {
    std::vector<std::shared_ptr<const Mapping>> result;
    for_each_array(*this, [&](const auto& array) { result.push_back(array.mapping()); });
    return result;
}

void RawRows::spill() {
    for_each_array(*this, [](auto& array) { array.spill(); });
}

void RawRows::release() const {
    if (is_on_disk()) for_each_array(*this, [](const auto& array) { array.mapping()->release(); });
}

void RawRows::sweep(const ThreadPool& pool, std::size_t part_count, PartTask task,
                    FunctionRef<void(std::size_t)> finish_window) const {
    for (std::size_t begin = 0; begin < count;) {
        const std::size_t end = find_window_end(*this, begin, part_count * kEntriesPerPart);
        const std::size_t task_count = get_start(end) - get_start(begin) < kMinParallelEntryCount ? 1 : part_count;
        pool.for_each(task_count, [&](std::size_t part) {
            task(begin + (end - begin) * part / task_count, begin + (end - begin) * (part + 1) / task_count, part);
        });
        finish_window(end);
        release();
        begin = end;
    }
}

void RawRows::sweep(const ThreadPool& pool, PartTask task) const {
    sweep(pool, pool.get_thread_count(), task, [](std::size_t /*end*/) {});
}

}  // namespace stampede
