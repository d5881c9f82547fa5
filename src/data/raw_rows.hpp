#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "data/mapped_array.hpp"
#include "kernels/rows.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// Rows before packing, with vocabulary keys in place of columns. `values` is empty while every value is 1; `keys` and
/// `starts` are empty while every row has the same keys.
struct RawRows {
    std::size_t count = 0;
    std::size_t key_bound = 0;           ///< Greater than every key.
    std::vector<std::uint32_t> pattern;  ///< The keys of every row, ascending; empty when they vary.
    MappedArray<std::uint64_t> starts;
    MappedArray<std::uint32_t> keys;
    MappedArray<float> values;
    MappedArray<std::int32_t> low_bits;  ///< Parallel to `values`, or empty; see data/precision.hpp.
    bool may_have_zeros = false;

    MappedArray<double> labels;
    std::vector<std::string> label_words;
    MappedArray<double> weights;
    MappedArray<double> score_offsets;

    Communicator communicator;  ///< The ranks that have the other shards, with the same keys.

    [[nodiscard]] bool is_uniform() const { return !pattern.empty(); }
    [[nodiscard]] std::size_t get_start(std::size_t row) const {
        return is_uniform() ? row * pattern.size() : starts.data()[row];
    }
    [[nodiscard]] std::span<const std::uint32_t> get_keys(std::size_t row) const {
        if (is_uniform()) return pattern;
        return {keys.data() + starts.data()[row], keys.data() + starts.data()[row + 1]};
    }

    [[nodiscard]] double get_value(std::size_t entry) const {
        if (values.empty()) return 1;
        return restore_double(values.data()[entry], low_bits.empty() ? 0 : low_bits.data()[entry]);
    }
    /// Requires stored `values`.
    void set_value(std::size_t entry, double value) const {
        values.data()[entry] = static_cast<float>(value);
        if (!low_bits.empty()) low_bits.data()[entry] = extract_low_bits(value);
    }

    [[nodiscard]] std::size_t get_byte_count() const;
    [[nodiscard]] bool is_on_disk() const { return labels.mapping()->is_on_disk(); }
    [[nodiscard]] std::vector<std::shared_ptr<const Mapping>> get_mappings() const;

    /// A zeroed array, on disk if the rows are.
    template <class T>
    [[nodiscard]] MappedArray<T> make_array(std::size_t size) const {
        MappedArray<T> array;
        if (is_on_disk()) array.spill();
        array.resize(size);
        return array;
    }

    /// Moves the rows, and those added later, to temporary files.
    void spill();
    /// Evicts the pages of spilled rows from the process's memory.
    void release() const;

    using PartTask = FunctionRef<void(std::size_t begin, std::size_t end, std::size_t part)>;

    /// Visits the rows in windows of a few megabytes, which bounds the resident memory of spilled rows. Each window is
    /// split into `part_count` ranges that run in parallel; `finish_window` then receives the window's end row.
    void sweep(const ThreadPool& pool, std::size_t part_count, PartTask task,
               FunctionRef<void(std::size_t end)> finish_window) const;
    void sweep(const ThreadPool& pool, PartTask task) const;
};

}  // namespace stampede
