#pragma once

#include <cstddef>

#include "base/buffer.hpp"

namespace stampede {

/// An allocator for standard containers that uses `allocate_zeroed`.
template <class T>
struct BufferAllocator {
    using value_type = T;

    T* allocate(std::size_t count) { return static_cast<T*>(allocate_zeroed(count * sizeof(T)).release()); }
    void deallocate(T* memory, std::size_t count) { ReleaseMemory{count * sizeof(T)}(memory); }

    bool operator==(const BufferAllocator& /*other*/) const = default;
};

}  // namespace stampede
