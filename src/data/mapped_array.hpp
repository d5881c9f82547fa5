#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "kernels/rows.hpp"

namespace stampede {

/// Returns the descriptor of a new, unlinked file in $TMPDIR or /var/tmp; or -1, with `errno` set.
int create_temporary_file();

/// Zeroed memory that grows without being copied, and that can move into an unnamed temporary file.
class Mapping {
public:
    Mapping() = default;
    /// A read-only view of a whole file, which takes ownership of `descriptor`.
    Mapping(int descriptor, std::size_t bytes);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    [[nodiscard]] char* data() const { return data_; }
    [[nodiscard]] std::size_t capacity() const { return capacity_; }
    [[nodiscard]] bool is_on_disk() const { return descriptor_ >= 0; }

    /// Invalidates `data()` if the capacity grows.
    void reserve(std::size_t bytes);

    /// Moves the first `bytes`, and all that is written later, to disk.
    void spill(std::size_t bytes);

    /// Removes a file-backed mapping's pages from the resident set. An access faults them in again.
    void release() const;

    /// Frees the memory of the first `bytes`, which must not be read again.
    void discard(std::size_t bytes) const;

private:
    char* data_ = nullptr;
    std::size_t capacity_ = 0;
    int descriptor_ = -1;
};

/// An array on a `Mapping`, with the padding that kernels need.
template <class T>
class MappedArray {
public:
    void resize(std::size_t size) {
        mapping_->reserve((size + kPadding) * sizeof(T));
        size_ = size;
    }
    void spill() { mapping_->spill(size_ * sizeof(T)); }
    void discard_before(std::size_t index) const { mapping_->discard(index * sizeof(T)); }

    [[nodiscard]] T* data() const { return reinterpret_cast<T*>(mapping_->data()); }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] std::span<T> span() const { return {data(), size_}; }
    [[nodiscard]] const std::shared_ptr<Mapping>& mapping() const { return mapping_; }

private:
    std::shared_ptr<Mapping> mapping_ = std::make_shared<Mapping>();
    std::size_t size_ = 0;
};

}  // namespace stampede
