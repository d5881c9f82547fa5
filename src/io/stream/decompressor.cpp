#include "io/stream/decompressor.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

namespace stampede {
namespace {

using namespace std::string_view_literals;

/// Calls `decode` on a zlib-style stream struct that points at `input` and `output`, and advances both.
template <class Stream, class Decode>
Codec::Status decode_stream(Stream& stream, std::string_view& input, std::span<char>& output, Decode decode) {
    constexpr std::size_t kMaxBytes = std::numeric_limits<std::int32_t>::max();
    const auto input_size = static_cast<std::uint32_t>(std::min(input.size(), kMaxBytes));
    const auto output_size = static_cast<std::uint32_t>(std::min(output.size(), kMaxBytes));
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the libraries only read the input.
    stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(input.data()));
    stream.next_out = reinterpret_cast<decltype(stream.next_out)>(output.data());
    stream.avail_in = input_size;
    stream.avail_out = output_size;
    const Codec::Status status = decode();
    // After an error, ISA-L may return buffered bytes of earlier calls to `avail_in`.
    input.remove_prefix(input_size - std::min<std::size_t>(stream.avail_in, input_size));
    output = output.subspan(output_size - stream.avail_out);
    return status;
}

/// ISA-L is more than twice as fast as zlib.
class GzipCodec final : public Codec {
public:
    GzipCodec() {
        isal_inflate_init(&stream_);
        // The header is parsed separately, because `isal_inflate` loses one that spans two input blocks.
        stream_.crc_flag = ISAL_GZIP_NO_HDR_VER;
        isal_gzip_header_init(&header_);
    }

    Status decode(std::string_view& input, std::span<char>& output) override {
        return decode_stream(stream_, input, output, [&] {
            if (!has_header_) {
                const int result = isal_read_gzip_header(&stream_, &header_);
                if (result != ISAL_DECOMP_OK) return result == ISAL_END_INPUT ? Status::in_progress : Status::corrupt;
                has_header_ = true;
            }
            if (isal_inflate(&stream_) != ISAL_DECOMP_OK) return Status::corrupt;
            return stream_.block_state == ISAL_BLOCK_FINISH ? Status::stream_end : Status::in_progress;
        });
    }

private:
    inflate_state stream_{};
    isal_gzip_header header_{};
    bool has_header_ = false;
};

class Bzip2Codec final : public Codec {
public:
    Bzip2Codec() {
        if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
    }
    ~Bzip2Codec() override { BZ2_bzDecompressEnd(&stream_); }

    Status decode(std::string_view& input, std::span<char>& output) override {
        return decode_stream(stream_, input, output, [&] {
            const int result = BZ2_bzDecompress(&stream_);
            if (result == BZ_MEM_ERROR) throw std::bad_alloc();
            if (result == BZ_STREAM_END) return Status::stream_end;
            return result == BZ_OK ? Status::in_progress : Status::corrupt;
        });
    }

private:
    bz_stream stream_{};
};

class XzCodec final : public Codec {
public:
    XzCodec() {
        if (lzma_stream_decoder(&stream_, std::numeric_limits<std::uint64_t>::max(), 0) != LZMA_OK)
            throw std::bad_alloc();
    }
    ~XzCodec() override { lzma_end(&stream_); }

    Status decode(std::string_view& input, std::span<char>& output) override {
        return decode_stream(stream_, input, output, [&] {
            const lzma_ret result = lzma_code(&stream_, LZMA_RUN);
            if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
            if (result == LZMA_STREAM_END) return Status::stream_end;
            return result == LZMA_OK || result == LZMA_BUF_ERROR ? Status::in_progress : Status::corrupt;
        });
    }

private:
    lzma_stream stream_{};
};

class ZstdCodec final : public Codec {
public:
    ZstdCodec() {
        if (context_ == nullptr) throw std::bad_alloc();
    }
    ~ZstdCodec() override { ZSTD_freeDCtx(context_); }

    Status decode(std::string_view& input, std::span<char>& output) override {
        ZSTD_inBuffer source{input.data(), input.size(), 0};
        ZSTD_outBuffer target{output.data(), output.size(), 0};
        const std::size_t result = ZSTD_decompressStream(context_, &target, &source);
        input.remove_prefix(source.pos);
        output = output.subspan(target.pos);
        if (ZSTD_isError(result) != 0) return Status::corrupt;
        return result == 0 ? Status::stream_end : Status::in_progress;
    }

private:
    ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

template <class Implementation>
std::unique_ptr<Codec> make_codec() {
    return std::make_unique<Implementation>();
}

struct CompressionFormat {
    std::string_view magic_number;  ///< '?' matches any byte.
    std::unique_ptr<Codec> (*make_codec)();

    /// Compares the bytes that `prefix` and the magic number both have.
    [[nodiscard]] bool matches(std::string_view prefix) const {
        const auto matches_byte = [](char expected, char actual) { return expected == '?' || expected == actual; };
        return std::ranges::equal(magic_number.substr(0, prefix.size()), prefix.substr(0, magic_number.size()),
                                  matches_byte);
    }
};

constexpr std::array kFormats{
    CompressionFormat{"\x1F\x8B", make_codec<GzipCodec>},
    CompressionFormat{"BZh?1AY&SY", make_codec<Bzip2Codec>},
    CompressionFormat{"BZh?\x17rE8P\x90", make_codec<Bzip2Codec>},  // An empty stream.
    CompressionFormat{"\xFD\x37zXZ\0"sv, make_codec<XzCodec>},
    CompressionFormat{"\x28\xB5\x2F\xFD", make_codec<ZstdCodec>},
    CompressionFormat{"?\x2A\x4D\x18", make_codec<ZstdCodec>},  // A skippable frame, as pzstd writes.
};

auto find_format(std::string_view prefix) {
    return std::ranges::find_if(kFormats, [&](const CompressionFormat& format) {
        return prefix.size() >= format.magic_number.size() && format.matches(prefix);
    });
}

}  // namespace

bool is_compressed(std::string_view prefix) {
    return find_format(prefix) != kFormats.end();
}

bool is_partial_magic_number(std::string_view prefix) {
    return std::ranges::any_of(kFormats, [&](const CompressionFormat& format) {
        return prefix.size() < format.magic_number.size() && format.matches(prefix);
    });
}

Decompressor::Decompressor(std::string_view prefix) : make_codec_(find_format(prefix)->make_codec) {}

bool Decompressor::decode(std::string_view& input, std::span<char>& output) {
    do {
        if (!codec_) {
            // Archivers pad a stream with zeros, and scripts and downloads append a line terminator.
            input.remove_prefix(std::min(input.find_first_not_of("\0\r\n"sv), input.size()));
            if (input.empty()) break;
            codec_ = make_codec_();
        }
        const Codec::Status status = codec_->decode(input, output);
        if (status == Codec::Status::corrupt) return false;
        if (status == Codec::Status::stream_end) codec_.reset();
    } while (!input.empty() && !output.empty());
    return true;
}

}  // namespace stampede
