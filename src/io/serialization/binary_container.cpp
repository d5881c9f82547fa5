#include "io/serialization/binary_container.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "io/stream/input.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// The checksum is the sum of the block hashes, each seeded by its index, so that it can be computed in parallel.
constexpr std::size_t kBlockSize = std::size_t{1} << 20U;
constexpr std::size_t kAlignment = 64;

std::size_t compute_padding_size(std::uint64_t position, std::size_t min_size) {
    return min_size + (kAlignment - (position + min_size) % kAlignment) % kAlignment;
}

std::uint64_t compute_checksum(std::string_view bytes, const ThreadPool& pool, const Mapping* mapping) {
    constexpr std::size_t kBlocksPerBatch = 16;
    std::uint64_t checksum = 0;
    const std::size_t block_count = (bytes.size() + kBlockSize - 1) / kBlockSize;
    for (std::size_t first = 0; first < block_count; first += kBlocksPerBatch) {
        std::vector<std::uint64_t> hashes(std::min(kBlocksPerBatch, block_count - first));
        pool.for_each(hashes.size(), [&](std::size_t index) {
            hashes[index] = hash_text(bytes.substr((first + index) * kBlockSize, kBlockSize), first + index);
        });
        for (const std::uint64_t hash : hashes) checksum += hash;
        if (mapping != nullptr) mapping->release();
    }
    return checksum;
}

}  // namespace

ContainerWriter::ContainerWriter(const FileKind& kind, Sink sink) : sink_(sink) {
    write_bytes(kind.magic);
    write_number(kind.version);
}

void ContainerWriter::write_text(std::string_view text) {
    write_count(text.size());
    write_bytes(text);
}

void ContainerWriter::write_texts(std::span<const std::string> texts) {
    write_count(texts.size());
    for (const auto& text : texts) write_text(text);
}

void ContainerWriter::write_bytes(std::string_view bytes) {
    while (!bytes.empty()) {
        const std::string_view part = bytes.substr(0, kBlockSize - partial_block_.size());
        bytes.remove_prefix(part.size());
        if (part.size() == kBlockSize) {
            write_block(part);
            continue;
        }
        partial_block_ += part;
        if (partial_block_.size() == kBlockSize) {
            write_block(partial_block_);
            partial_block_.clear();
        }
    }
}

void ContainerWriter::write_padding(std::size_t min_size) {
    write_bytes(std::string(compute_padding_size(flushed_size_ + partial_block_.size(), min_size), '\0'));
}

void ContainerWriter::write_block(std::string_view block) {
    checksum_ += hash_text(block, flushed_size_ / kBlockSize);
    flushed_size_ += block.size();
    sink_(block);
}

void ContainerWriter::write_checksum() {
    if (!partial_block_.empty()) write_block(partial_block_);
    sink_(view_bytes(checksum_));
}

ContainerReader::ContainerReader(const FileKind& kind, std::string_view bytes, std::string name, const ThreadPool& pool,
                                 const Mapping* mapping)
    : name_(std::move(name)), bytes_(bytes), position_(kind.magic.size()) {
    if (!bytes.starts_with(kind.magic)) throw DataError(format_text("{}: is not a Stampede {} file", name_, kind.name));
    version_ = read_number<std::uint32_t>();
    require(bytes.size() >= position_ + sizeof(std::uint64_t));
    bytes_.remove_suffix(sizeof(std::uint64_t));
    require(compute_checksum(bytes_, pool, mapping) == read_from_bytes<std::uint64_t>(bytes.substr(bytes_.size())));
    require(version_ > 0);
    if (version_ > kind.version) {
        throw DataError(format_text("{}: has format version {}, but this Stampede reads up to {}; upgrade it", name_,
                                    version_, kind.version));
    }
}

std::size_t ContainerReader::read_count(std::size_t min_item_size) {
    const auto value = read_number<std::uint64_t>();
    require(value <= (bytes_.size() - position_) / min_item_size);
    return value;
}

std::vector<std::string> ContainerReader::read_texts() {
    std::vector<std::string> values;
    for (std::size_t remaining = read_count(); remaining > 0; --remaining) values.emplace_back(read_text());
    return values;
}

void ContainerReader::require(bool is_valid) const {
    if (!is_valid) throw DataError(name_ + ": is damaged or truncated");
}

std::string_view ContainerReader::read_bytes(std::size_t item_count, std::size_t item_size) {
    require(item_count <= (bytes_.size() - position_) / item_size);
    return bytes_.substr(std::exchange(position_, position_ + item_count * item_size), item_count * item_size);
}

void ContainerReader::skip_padding(std::size_t min_size) {
    require(read_bytes(compute_padding_size(position_, min_size), 1).find_first_not_of('\0') == std::string_view::npos);
}

MappedFile map_file(const std::filesystem::path& path) {
    std::error_code size_error;
    std::size_t size = std::filesystem::file_size(path, size_error);
    if (!size_error && size > 0) {
        const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
        if (descriptor < 0) throw_file_error(path.string(), "open");
        const auto mapping = std::make_shared<const Mapping>(descriptor, size);
        return {mapping, {mapping->data(), size}};
    }
    Input input(path, std::nullopt);
    const auto mapping = std::make_shared<Mapping>();
    for (size = 0; size % kBlockSize == 0;) {
        mapping->reserve(size + kBlockSize);
        const std::size_t read_size = input.read(mapping->data() + size, kBlockSize);
        if (read_size == 0) break;
        size += read_size;
    }
    return {mapping, {mapping->data(), size}};
}

}  // namespace stampede
