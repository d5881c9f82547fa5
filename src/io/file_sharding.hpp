#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "io/stream/text_file.hpp"
#include "parallel/communicator.hpp"
#include "stampede/read.hpp"

namespace stampede {

/// A range of a file's stored bytes. If it reaches the end of the file, `end` is `kEnd`.
struct ByteRange {
    static constexpr std::uint64_t kEnd = std::numeric_limits<std::uint64_t>::max();

    std::uint64_t begin = 0;
    std::uint64_t end = kEnd;
};

/// Returns the sum of the file sizes, or nothing if a path is not a regular file.
std::optional<std::uint64_t> get_total_size(const Paths& paths);

/// Divides a list of files among ranks. Ranks that see the same files form a group, whose members read consecutive,
/// equal byte ranges.
class FileSharding {
public:
    /// A single shard with all files.
    FileSharding() = default;
    FileSharding(const Paths& paths, const Communicator& communicator);

    [[nodiscard]] const std::vector<std::size_t>& get_group_ranks() const { return group_ranks_; }
    [[nodiscard]] std::size_t get_shard_count() const { return group_ranks_.size(); }
    /// This rank's index in its group.
    [[nodiscard]] std::size_t get_shard_index() const { return shard_index_; }

    /// Returns the part of a file that this rank reads, if any.
    [[nodiscard]] std::optional<ByteRange> get_range(std::size_t file_index) const;

private:
    std::vector<std::size_t> group_ranks_{0};
    std::size_t shard_index_ = 0;
    std::vector<std::uint64_t> file_offsets_;  ///< Within the concatenated files, followed by the total size.
};

/// The records of an open file that start in a byte range. Ranges that partition the file yield each record once.
class FileShard {
public:
    /// If `are_records_lines` and the file is uncompressed, this seeks to the range. Otherwise record boundaries depend
    /// on the preceding text, so the chunks before the range are read and discarded.
    FileShard(TextFile& file, std::filesystem::path path, ByteRange range, bool are_records_lines);

    /// See `TextFile::read_chunk`.
    std::span<char> read_chunk(Buffer<char>& buffer, std::size_t size,
                               FunctionRef<std::size_t(std::string_view)> find_records_end);

    /// Returns the number of lines before the first chunk. It may have to read them, so use it only for messages.
    [[nodiscard]] std::size_t count_preceding_lines(const std::optional<std::string>& encoding) const;

private:
    TextFile& file_;
    std::filesystem::path path_;
    ByteRange range_;
    std::uint64_t skipped_bytes_ = 0;  ///< The length of the text that precedes the shard.
};

}  // namespace stampede
