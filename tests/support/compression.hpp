#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <bzlib.h>
#include <doctest/doctest.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

namespace stampede::testing {

enum class Compression { gzip, bzip2, xz, zstd };

inline constexpr std::array kCompressions{Compression::gzip, Compression::bzip2, Compression::xz, Compression::zstd};

/// Returns `text` as one compressed stream.
inline std::string compress(std::string text, Compression compression) {
    std::string bytes(2 * text.size() + 4096, '\0');
    auto* input = reinterpret_cast<std::uint8_t*>(text.data());
    auto* output = reinterpret_cast<std::uint8_t*>(bytes.data());
    std::size_t size = 0;
    if (compression == Compression::gzip) {
        const auto stream = std::make_unique<isal_zstream>();
        isal_deflate_stateless_init(stream.get());
        stream->gzip_flag = IGZIP_GZIP;
        stream->next_in = input;
        stream->avail_in = static_cast<std::uint32_t>(text.size());
        stream->next_out = output;
        stream->avail_out = static_cast<std::uint32_t>(bytes.size());
        REQUIRE(isal_deflate_stateless(stream.get()) == COMP_OK);
        size = stream->total_out;
    } else if (compression == Compression::bzip2) {
        auto length = static_cast<unsigned>(bytes.size());
        REQUIRE(BZ2_bzBuffToBuffCompress(bytes.data(), &length, text.data(), static_cast<unsigned>(text.size()), 1, 0,
                                         0) == BZ_OK);
        size = length;
    } else if (compression == Compression::xz) {
        REQUIRE(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, nullptr, input, text.size(), output, &size,
                                        bytes.size()) == LZMA_OK);
    } else {
        size = ZSTD_compress(output, bytes.size(), input, text.size(), 1);
        REQUIRE(ZSTD_isError(size) == 0);
    }
    return bytes.substr(0, size);
}

}  // namespace stampede::testing
