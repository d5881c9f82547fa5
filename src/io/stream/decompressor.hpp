#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace stampede {

/// Whether `prefix` starts with the magic number of gzip, bzip2, xz or zstd.
[[nodiscard]] bool is_compressed(std::string_view prefix);

/// Whether `prefix` is a proper prefix of a magic number, so that `is_compressed` needs more bytes.
[[nodiscard]] bool is_partial_magic_number(std::string_view prefix);

/// An incremental decoder for one compressed stream.
class Codec {
public:
    enum class Status { in_progress, stream_end, corrupt };

    Codec() = default;
    Codec(const Codec&) = delete;
    Codec& operator=(const Codec&) = delete;
    virtual ~Codec() = default;

    /// Removes the consumed bytes from the front of `input`, and the written ones from the front of `output`.
    virtual Status decode(std::string_view& input, std::span<char>& output) = 0;
};

/// Decodes concatenated streams of one format, and verifies their checksums. It writes all output that its input
/// determines, so a pipe is decoded as its bytes arrive; libarchive would wait for a full block.
class Decompressor {
public:
    /// Requires `is_compressed(prefix)`.
    explicit Decompressor(std::string_view prefix);

    /// Decodes until `input` is consumed or `output` is full, advancing both. Returns false for corrupt data.
    [[nodiscard]] bool decode(std::string_view& input, std::span<char>& output);

    /// Whether a stream is incomplete. At the end of the file this means truncation.
    [[nodiscard]] bool is_inside_stream() const { return codec_ != nullptr; }

private:
    std::unique_ptr<Codec> (*make_codec_)();
    std::unique_ptr<Codec> codec_;
};

}  // namespace stampede
