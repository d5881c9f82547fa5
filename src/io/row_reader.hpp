#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "data/row_block.hpp"

namespace stampede {

class TextFile;
struct TableStatistics;

/// An open file, positioned at the start of its content.
struct InputFile {
    TextFile& text;
    std::string name;  ///< For messages.
    /// The arguments with which `TextFile` can open the same text again. The path is empty if it cannot.
    std::filesystem::path path;
    std::optional<std::string> encoding;
    std::optional<std::uint64_t> total_bytes;  ///< Of all files of the read; unknown if one is a pipe.
};

/// Decodes chunks of one file into blocks. One instance per thread.
class alignas(128) RowDecoder {
public:
    RowDecoder() = default;
    RowDecoder(const RowDecoder&) = delete;
    RowDecoder& operator=(const RowDecoder&) = delete;
    virtual ~RowDecoder() = default;

    /// Stops at the first invalid record unless `skips_invalid_records`. May overwrite `chunk`.
    void decode_chunk(std::span<char> chunk, RowBlock& block, bool skips_invalid_records) {
        block.clear();
        start_chunk(chunk, block);
        while (!is_finished()) {
            const std::size_t line = block.line_count;
            RowStatus status = decode_record(block);
            if (status) continue;
            if (block.skipped_rows.empty()) {
                block.first_error_line = line;
                block.first_error_message = std::move(status.error().message);
            }
            block.skipped_rows.push_back(static_cast<std::uint32_t>(block.get_row_count()));
            if (!skips_invalid_records) return;
        }
    }

protected:
    virtual void start_chunk(std::span<char> chunk, RowBlock& block) = 0;
    [[nodiscard]] virtual bool is_finished() const = 0;
    /// Consumes one record or blank line and counts its lines, even if it is invalid.
    virtual RowStatus decode_record(RowBlock& block) = 0;
};

/// The format-specific part of reading one file. `RowSource` cuts the file into chunks serially, and decodes them in
/// parallel.
class RowReader {
public:
    RowReader() = default;
    RowReader(const RowReader&) = delete;
    RowReader& operator=(const RowReader&) = delete;
    virtual ~RowReader() = default;

    /// If false, a shard of the file can start at any line.
    [[nodiscard]] virtual bool has_multiline_records() const { return false; }

    /// Returns the length of the complete records at the start of `text`.
    [[nodiscard]] virtual std::size_t find_records_end(std::string_view text) const = 0;

    /// A table's decoder adds every record to `statistics`, unless it is null.
    [[nodiscard]] virtual std::unique_ptr<RowDecoder> make_decoder(TableStatistics* statistics) = 0;

    /// Called for each chunk in file order, under the input lock, before it is decoded.
    virtual void observe_chunk(std::string_view /*chunk*/) {}

    /// Called after the last chunk is decoded. Throws `DataError` for a defect that needs the whole file to detect.
    virtual void finish_file() {}
};

}  // namespace stampede
