#include "io/file_sharding.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

#include "data/dictionary.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Hashes a file's path, size and first bytes.
std::uint64_t compute_fingerprint(const std::filesystem::path& path, std::uint64_t size, std::uint64_t seed) {
    std::string head(std::size_t{64} << 10U, '\0');
    std::ifstream(path, std::ios::binary).read(head.data(), static_cast<std::streamsize>(head.size()));
    return hash_text(head, hash_text(path.string(), seed + size));
}

/// Returns the offset of the first line that starts at or after `offset`.
std::uint64_t find_line_start(const std::filesystem::path& path, std::uint64_t offset) {
    if (offset == 0 || offset == ByteRange::kEnd) return offset;
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(offset - 1));
    for (char byte = 0; file.get(byte); ++offset) {
        if (byte == '\n' || (byte == '\r' && file.peek() != '\n')) return offset;
    }
    if (!file.eof()) throw DataError(path.string() + ": cannot be read");
    return offset - 1;
}

}  // namespace

std::optional<std::uint64_t> get_total_size(const Paths& paths) {
    std::uint64_t total_size = 0;
    for (const auto& path : paths) {
        std::error_code error;
        total_size += std::filesystem::file_size(path, error);
        if (error || path == "-") return std::nullopt;
    }
    return total_size;
}

FileSharding::FileSharding(const Paths& paths, const Communicator& communicator) : file_offsets_{0} {
    std::uint64_t fingerprint = 0;
    for (const auto& path : paths) {
        std::error_code error;
        const std::uint64_t size = std::filesystem::file_size(path, error);
        // A pipe reaches only one rank.
        const bool is_pipe = error || path == "-";
        fingerprint = is_pipe ? hash_text(view_bytes(communicator.get_rank()), fingerprint)
                              : compute_fingerprint(path, size, fingerprint);
        file_offsets_.push_back(file_offsets_.back() + (is_pipe ? 0 : size));
    }
    const std::vector<std::uint64_t> fingerprints = communicator.gather(std::vector{fingerprint});
    group_ranks_.clear();
    for (std::size_t rank = 0; rank < fingerprints.size(); ++rank) {
        if (rank == communicator.get_rank()) shard_index_ = group_ranks_.size();
        if (fingerprints[rank] == fingerprint) group_ranks_.push_back(rank);
    }
}

std::optional<ByteRange> FileSharding::get_range(std::size_t file) const {
    if (get_shard_count() == 1) return ByteRange{};
    const auto get_boundary = [&](std::size_t shard) {
        return (file_offsets_.back() * shard + get_shard_count() - 1) / get_shard_count();
    };
    const std::uint64_t begin = std::max(get_boundary(shard_index_), file_offsets_[file]);
    const std::uint64_t end = std::min(get_boundary(shard_index_ + 1), file_offsets_[file + 1]);
    // One rank opens an empty file, to report it.
    if (file_offsets_[file] == file_offsets_[file + 1] && shard_index_ == 0) return ByteRange{};
    if (begin >= end) return std::nullopt;
    return ByteRange{begin - file_offsets_[file],
                     end == file_offsets_[file + 1] ? ByteRange::kEnd : end - file_offsets_[file]};
}

FileShard::FileShard(TextFile& file, std::filesystem::path path, ByteRange range, bool are_records_lines)
    : file_(file), path_(std::move(path)), range_(range) {
    const bool is_whole_file = range.begin == 0 && range.end == ByteRange::kEnd;
    if (is_whole_file || !are_records_lines || !file.get_input().is_plain()) return;
    skipped_bytes_ = std::max(file.get_offset(), find_line_start(path_, range.begin));
    file.narrow(skipped_bytes_, std::max(skipped_bytes_, find_line_start(path_, range.end)));
    range_ = {};
}

std::span<char> FileShard::read_chunk(Buffer<char>& buffer, std::size_t size,
                                      FunctionRef<std::size_t(std::string_view)> find_records_end) {
    for (;;) {
        const std::uint64_t position =
            file_.get_input().is_plain() ? file_.get_offset() : file_.get_input().get_position();
        if (position >= range_.end) return {};
        const std::span<char> chunk = file_.read_chunk(buffer, size, find_records_end);
        if (position >= range_.begin || chunk.empty()) return chunk;
        skipped_bytes_ = file_.get_offset();
    }
}

std::size_t FileShard::count_preceding_lines(const std::optional<std::string>& encoding) const {
    if (skipped_bytes_ == 0) return file_.get_skipped_line_count();
    TextFile reopened(path_, encoding);
    while (reopened.get_offset() < skipped_bytes_ && !reopened.get_head().empty()) {
        reopened.skip_bytes(std::min(reopened.get_head().size(), skipped_bytes_ - reopened.get_offset()));
        reopened.fill_head();
    }
    return reopened.get_skipped_line_count();
}

}  // namespace stampede
