#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/buffer.hpp"
#include "stampede/error.hpp"

namespace stampede {

/// Saves or restores a solver's state through the same calls, so that a class lists its fields once, in a `serialize`
/// member. Values are stored in their in-memory representation.
class StateArchive {
public:
    StateArchive() = default;
    explicit StateArchive(std::string_view input) : input_(input), is_restoring_(true) {}

    [[nodiscard]] bool is_restoring() const { return is_restoring_; }
    [[nodiscard]] const std::string& get_output() const { return output_; }

    template <class... Values>
    void operator()(Values&... values) {
        (serialize(values), ...);
    }

    void serialize_bytes(void* data, std::size_t size) {
        if (size == 0) return;
        if (!is_restoring_) {
            output_.append(static_cast<const char*>(data), size);
            return;
        }
        require_valid_size(size <= input_.size());
        std::memcpy(data, input_.data(), size);
        input_.remove_prefix(size);
    }

private:
    static void require_valid_size(bool is_valid) {
        if (!is_valid) throw DataError("the checkpoint's array sizes do not match this solver; remove `resume`");
    }

    std::size_t serialize_size(std::size_t size) {
        serialize_bytes(&size, sizeof size);
        require_valid_size(!is_restoring_ || size <= input_.size());
        return size;
    }

    template <class T>
    void serialize(Buffer<T>& buffer) {
        const std::size_t size = serialize_size(buffer.size());
        require_valid_size(buffer.empty() || size == buffer.size());
        if (size != buffer.size()) buffer = Buffer<T>(size);
        serialize_bytes(buffer.data(), size * sizeof(T));
    }

    template <class T>
    void serialize(T& value) {
        if constexpr (requires { value.serialize(*this); }) {
            value.serialize(*this);
        } else if constexpr (std::is_trivially_copyable_v<T>) {
            serialize_bytes(&value, sizeof value);
        } else {
            const std::size_t size = serialize_size(value.size());
            if constexpr (std::is_default_constructible_v<typename T::value_type>) value.resize(size);
            require_valid_size(size == value.size());
            for (auto& element : value) serialize(element);
        }
    }

    std::string output_;
    std::string_view input_;
    bool is_restoring_ = false;
};

}  // namespace stampede
