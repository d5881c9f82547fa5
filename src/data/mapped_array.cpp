#include "data/mapped_array.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <string>
#include <system_error>

#include "base/buffer.hpp"
#include "base/format.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

constexpr std::size_t kMinGrowthBytes = std::size_t{64} << 10U;
/// A file grows linearly, because its blocks are allocated immediately.
constexpr std::size_t kFileGrowthBytes = std::size_t{16} << 20U;

/// The default is not /tmp, which is often a tmpfs and so uses memory.
std::string get_spill_directory() {
    const char* directory = secure_getenv("TMPDIR");
    return directory != nullptr && *directory != '\0' ? directory : "/var/tmp";
}

[[noreturn]] void throw_spill_error(int error) {
    throw DataError(format_text("{}: cannot write the rows that exceed the memory limit: {}; set TMPDIR or `memory`",
                                get_spill_directory(), std::generic_category().message(error)));
}

char* check_mapping(void* mapped) {
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    return static_cast<char*>(mapped);
}

/// Without this, a full disk would raise SIGBUS on a later write to the mapping.
void allocate_blocks(int descriptor, std::size_t begin, std::size_t end) {
    const int error = posix_fallocate(descriptor, static_cast<off_t>(begin), static_cast<off_t>(end - begin));
    if (error != 0) throw_spill_error(error);
}

}  // namespace

int create_temporary_file() {
    std::string name = get_spill_directory() + "/stampede-XXXXXX";
    const int descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(name.c_str());
    return descriptor;
}

Mapping::Mapping(int descriptor, std::size_t bytes)
    : data_(check_mapping(mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, 0))),
      capacity_(bytes),
      descriptor_(descriptor) {}

Mapping::~Mapping() {
    if (data_ != nullptr) munmap(data_, capacity_);
    if (is_on_disk()) close(descriptor_);
}

void Mapping::reserve(std::size_t bytes) {
    if (bytes <= capacity_) return;
    const std::size_t growth_bytes =
        is_on_disk() ? kFileGrowthBytes : std::clamp(std::bit_floor(bytes) / 4, kMinGrowthBytes, 16 * kFileGrowthBytes);
    std::size_t capacity = (bytes + growth_bytes - 1) / growth_bytes * growth_bytes;
    // The kernel aligns a mapping to a huge page only if its size is a multiple of one.
    if (capacity > kHugePageBytes / 2) capacity = (capacity + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
    if (is_on_disk()) allocate_blocks(descriptor_, capacity_, capacity);
    data_ = check_mapping(data_ == nullptr
                              ? mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                              : mremap(data_, capacity_, capacity, MREMAP_MAYMOVE));
    capacity_ = capacity;
    if (capacity >= kHugePageBytes && !is_on_disk()) madvise(data_, capacity, MADV_HUGEPAGE);
}

void Mapping::spill(std::size_t bytes) {
    if (is_on_disk()) return;
    reserve(1);
    descriptor_ = create_temporary_file();
    if (descriptor_ < 0) throw_spill_error(errno);
    allocate_blocks(descriptor_, 0, capacity_);
    for (std::size_t offset = 0; offset < bytes;) {
        const ssize_t written = write(descriptor_, data_ + offset, std::min(bytes - offset, kFileGrowthBytes));
        if (written < 0 && errno != EINTR) throw_spill_error(errno);
        offset += static_cast<std::size_t>(std::max<ssize_t>(written, 0));
        discard(offset);
    }
    check_mapping(mmap(data_, capacity_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor_, 0));
}

void Mapping::release() const {
    if (is_on_disk()) madvise(data_, capacity_, MADV_DONTNEED);
}

void Mapping::discard(std::size_t bytes) const {
    if (data_ != nullptr) madvise(data_, std::min(bytes, capacity_) / kHugePageBytes * kHugePageBytes, MADV_DONTNEED);
}

}  // namespace stampede
