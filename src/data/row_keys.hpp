#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace stampede {

/// A hash set that finds duplicate keys within a row. Clearing it takes constant time.
class RowKeys {
public:
    void start_row() {
        ++row_;
        count_ = 0;
    }

    /// The position at which `key` was first inserted in this row, which is `position` if it is new.
    std::size_t find_or_insert(std::uint64_t key, std::size_t position) {
        if (4 * count_ >= slots_.size()) grow_table();
        std::size_t index = (key * 0x9E3779B97F4A7C15) >> 32U;
        for (;; ++index) {
            Slot& slot = slots_[index & (slots_.size() - 1)];
            if (slot.row != row_) {
                slot = {key, position, row_};
                ++count_;
            }
            if (slot.key == key) return slot.position;
        }
    }

private:
    struct Slot {
        std::uint64_t key = 0;
        std::size_t position = 0;
        std::size_t row = 0;
    };

    void grow_table() {
        count_ = 0;
        for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 256 : 2 * slots_.size()))) {
            if (slot.row == row_) find_or_insert(slot.key, slot.position);
        }
    }

    std::vector<Slot> slots_;
    std::size_t row_ = 1;
    std::size_t count_ = 0;
};

}  // namespace stampede
