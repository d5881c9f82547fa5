#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "base/padding.hpp"

namespace stampede {

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;

struct ReleaseMemory {
    std::size_t bytes = 0;
    void operator()(void* memory) const;
};

/// Zeroed, cache-line-aligned memory. A large allocation uses huge pages, which are committed on first access and
/// reduce the TLB misses of random access.
std::unique_ptr<void, ReleaseMemory> allocate_zeroed(std::size_t bytes);

/// A fixed-size, zero-initialized array with the padding that kernels need.
template <class T>
class Buffer {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Buffer() = default;
    explicit Buffer(std::size_t size) : memory_(allocate_zeroed((size + kPadding) * sizeof(T))), size_(size) {}
    Buffer(std::size_t size, T value) : Buffer(size) { std::fill_n(data(), size, value); }
    Buffer(Buffer&& other) noexcept : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
    Buffer& operator=(Buffer&& other) noexcept {
        memory_ = std::move(other.memory_);
        size_ = std::exchange(other.size_, 0);
        return *this;
    }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() = default;

    /// A copy of `source`, converted to T.
    template <class Range>
    static Buffer copy_from(const Range& source) {
        Buffer copy(source.size());
        std::copy(source.begin(), source.end(), copy.begin());
        return copy;
    }

    /// Returns scratch space for at least `size` elements. The contents are lost on reallocation.
    T* scratch(std::size_t size) {
        if (size > size_ || !memory_) *this = Buffer(std::max(size, 2 * size_));
        return data();
    }

    [[nodiscard]] T* data() { return static_cast<T*>(memory_.get()); }
    [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.get()); }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    T& operator[](std::size_t index) { return data()[index]; }
    const T& operator[](std::size_t index) const { return data()[index]; }
    [[nodiscard]] T* begin() { return data(); }
    [[nodiscard]] T* end() { return data() + size_; }
    [[nodiscard]] const T* begin() const { return data(); }
    [[nodiscard]] const T* end() const { return data() + size_; }

private:
    std::unique_ptr<void, ReleaseMemory> memory_;
    std::size_t size_ = 0;
};

}  // namespace stampede
