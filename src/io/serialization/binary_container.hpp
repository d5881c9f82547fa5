#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/function_ref.hpp"
#include "data/dictionary.hpp"
#include "data/mapped_array.hpp"
#include "parallel/thread_pool.hpp"

// The container format of every binary file: magic string, version, little-endian fields, checksum. See
// docs/formats.md.

namespace stampede {

struct FileKind {
    std::string_view magic;
    std::string_view name;
    std::uint32_t version;  ///< The version that is written, and the highest that can be read.
};

inline constexpr FileKind kModelFile{"\x89stampede model\n", "model", 2};
inline constexpr FileKind kDataFile{"\x89stampede data\r\n", "data", 2};
inline constexpr FileKind kCheckpointFile{"\x89stampede state\n", "checkpoint", 2};

class ContainerWriter {
public:
    using Sink = FunctionRef<void(std::string_view)>;

    /// `sink` must outlive the writer.
    ContainerWriter(const FileKind& kind, Sink sink);

    template <class Number>
    void write_number(Number value) {
        static_assert(std::is_arithmetic_v<Number>);
        write_bytes(view_bytes(value));
    }
    void write_count(std::size_t count) { write_number<std::uint64_t>(count); }
    void write_text(std::string_view text);
    void write_texts(std::span<const std::string> texts);

    /// The array is aligned and padded, so that SIMD kernels can read it directly from a memory-mapped file.
    template <class Number>
    void write_array(std::span<const Number> values) {
        write_count(values.size());
        write_padding(0);
        write_bytes({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
        write_padding(kPadding * sizeof(Number));
    }

    /// Must be the last call.
    void write_checksum();

private:
    void write_bytes(std::string_view bytes);
    void write_padding(std::size_t min_size);
    void write_block(std::string_view block);

    Sink sink_;
    std::string partial_block_;
    std::uint64_t flushed_size_ = 0;
    std::uint64_t checksum_ = 0;
};

/// Reads the fields that a `ContainerWriter` wrote, in the same order. Throws `DataError` for any other input.
class ContainerReader {
public:
    /// Verifies the checksum. `bytes` must be 8-byte aligned. If `mapping` backs them, its resident pages are released
    /// during verification.
    ContainerReader(const FileKind& kind, std::string_view bytes, std::string name, const ThreadPool& pool,
                    const Mapping* mapping = nullptr);

    /// The file's format version, from 1 to `FileKind::version`.
    [[nodiscard]] std::uint32_t get_version() const { return version_; }

    template <class Number>
    Number read_number() {
        return read_from_bytes<Number>(read_bytes(1, sizeof(Number)));
    }
    /// Rejects a count if that many items of `min_item_size` bytes would exceed the rest of the file.
    std::size_t read_count(std::size_t min_item_size = 1);
    std::string_view read_text() { return read_bytes(read_count(), 1); }
    std::vector<std::string> read_texts();

    template <class Number>
    std::span<const Number> read_array() {
        const std::size_t count = read_count();
        skip_padding(0);
        const void* data = read_bytes(count, sizeof(Number)).data();
        skip_padding(kPadding * sizeof(Number));
        return {static_cast<const Number*>(data), count};
    }

    /// Reads a one-byte enumerator, boolean or integer that is at most `max_value`.
    template <class Enum>
    Enum read_enum(Enum max_value) {
        const auto value = read_number<std::uint8_t>();
        require(value <= static_cast<std::uint8_t>(max_value));
        return static_cast<Enum>(value);
    }

    /// Reports the file as damaged unless `is_valid`.
    void require(bool is_valid) const;

private:
    std::string_view read_bytes(std::size_t item_count, std::size_t item_size);
    void skip_padding(std::size_t min_size);

    std::string name_;
    std::string_view bytes_;
    std::size_t position_ = 0;
    std::uint32_t version_ = 0;
};

struct MappedFile {
    std::shared_ptr<const Mapping> mapping;
    std::string_view bytes;
};

/// Memory-maps a regular file. Any other file, such as a pipe, is read into memory.
MappedFile map_file(const std::filesystem::path& path);

}  // namespace stampede
