#include "stampede/output_file.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <random>
#include <string>
#include <utility>

#include <linux/limits.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "io/stream/input.hpp"

namespace stampede {
namespace {

namespace fs = std::filesystem;

class FileDescriptor {
public:
    explicit FileDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
    FileDescriptor(const FileDescriptor&) = delete;
    FileDescriptor& operator=(const FileDescriptor&) = delete;
    ~FileDescriptor() { reset(-1); }

    [[nodiscard]] int get() const { return descriptor_; }
    [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
    void reset(int descriptor) {
        if (is_open()) close(descriptor_);
        descriptor_ = descriptor;
    }

private:
    int descriptor_;
};

/// The directory entry of a temporary file, in a form that a signal handler can read atomically.
struct alignas(std::uint64_t) TemporaryName {
    int directory = 0;
    std::uint32_t suffix = 0;  ///< 0 for no name.

    [[nodiscard]] std::array<char, 32> format() const {
        constexpr std::string_view kPrefix = ".stampede-";
        constexpr int kBase = 16;
        std::array<char, 32> name{};
        char* digits = name.data() + kPrefix.copy(name.data(), kPrefix.size());
        std::string_view(".part").copy(std::to_chars(digits, name.end(), suffix, kBase).ptr, std::string_view::npos);
        return name;
    }

    void remove() const {
        if (suffix != 0) unlinkat(directory, format().data(), 0);
    }
};

/// The names that `remove_temporary_files` removes. The command has at most three at a time.
std::array<std::atomic<TemporaryName>, 64> registered_names;

void replace_registered_name(TemporaryName old_name, TemporaryName new_name) {
    for (auto& slot : registered_names) {
        if (TemporaryName expected = old_name; slot.compare_exchange_strong(expected, new_name)) return;
    }
}

/// /dev/stdout, for example, links to a file that the shell has opened, which must not be replaced.
bool is_descriptor_link(const fs::path& path) {
    return path.string().starts_with("/dev/fd/") || path.string().starts_with("/proc/");
}

/// Unlike `weakly_canonical`, this follows a link to a file that does not exist.
fs::path follow_symlinks(fs::path path) {
    for (std::error_code ignored; !is_descriptor_link(path) && fs::is_symlink(path, ignored);) {
        path = path.parent_path() / fs::read_symlink(path);
    }
    return path;
}

/// Gives the file `descriptor` the owner, group, mode and access control list of `path`. Returns false if not
/// permitted.
bool copy_permissions(const fs::path& path, const struct stat& status, int descriptor) {
    constexpr const char* kAclAttribute = "system.posix_acl_access";
    if (fchown(descriptor, status.st_uid, status.st_gid) != 0 || fchmod(descriptor, status.st_mode & ALLPERMS) != 0)
        return false;
    std::string acl(XATTR_SIZE_MAX, '\0');
    const ssize_t size = getxattr(path.c_str(), kAclAttribute, acl.data(), acl.size());
    if (size > 0) return fsetxattr(descriptor, kAclAttribute, acl.data(), static_cast<std::size_t>(size), 0) == 0;
    fremovexattr(descriptor, kAclAttribute);  // One may be inherited from the directory.
    return true;
}

}  // namespace

class OutputFile::State {
public:
    explicit State(fs::path path) : path_(std::move(path)) {
        struct stat status{};
        const bool exists = stat(path_.c_str(), &status) == 0;
        require(exists || (errno == ENOENT && !path_.empty()));
        target_ = follow_symlinks(fs::absolute(path_));
        if (is_descriptor_link(target_) || (exists && !S_ISREG(status.st_mode))) {
            file_.reset(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
            require(file_.is_open());
            return;
        }
        require(!exists || faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) == 0);
        create_temporary_file(exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
        is_replaceable_ = !exists || copy_permissions(path_, status, file_.get());
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { remove_temporary_name(); }

    [[nodiscard]] const fs::path& get_target() const { return target_; }

    void write(std::string_view bytes) const {
        while (!bytes.empty()) {
            const ssize_t count = TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size()));
            require(count >= 0);
            bytes.remove_prefix(static_cast<std::size_t>(count));
        }
    }

    void commit() {
        if (!directory_.is_open()) return;
        if (!is_replaceable_ || !replace_target()) overwrite_target();
        remove_temporary_name();
        file_.reset(-1);
    }

private:
    void require(bool has_succeeded) const {
        if (!has_succeeded) throw_file_error(escape_backticks(path_.string()), "write");
    }

    /// An unnamed file leaves nothing behind even after SIGKILL, but needs support from the file system, and /proc.
    void create_temporary_file(mode_t mode) {
        directory_.reset(open(target_.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
        require(directory_.is_open());
        if (access("/proc/self/fd", F_OK) == 0)
            file_.reset(openat(directory_.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
        if (file_.is_open()) return;
        choose_temporary_name();
        file_.reset(openat(directory_.get(), name_.format().data(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
        if (!file_.is_open()) replace_registered_name(std::exchange(name_, {}), {});
        require(file_.is_open());
    }

    void choose_temporary_name() {
        name_ = {directory_.get(), std::random_device()() | 1U};
        replace_registered_name({}, name_);
    }

    void remove_temporary_name() {
        name_.remove();
        replace_registered_name(std::exchange(name_, {}), {});
    }

    /// Returns false if the target is a mount point, as a file that is bind-mounted into a container is.
    bool replace_target() {
        require(fsync(file_.get()) == 0);
        if (name_.suffix == 0) {
            choose_temporary_name();
            const std::string source = format_text("/proc/self/fd/{}", file_.get());
            require(linkat(AT_FDCWD, source.c_str(), directory_.get(), name_.format().data(), AT_SYMLINK_FOLLOW) == 0);
        }
        if (renameat(directory_.get(), name_.format().data(), directory_.get(), target_.filename().c_str()) != 0) {
            require(errno == EBUSY);
            return false;
        }
        // The rename is durable once the directory is synced. That needs read permission and file system support.
        const FileDescriptor directory(openat(directory_.get(), ".", O_RDONLY | O_CLOEXEC));
        require(!directory.is_open() || fsync(directory.get()) == 0 || errno == EINVAL);
        return true;
    }

    /// The blocks are allocated first, so that a full disk leaves the old contents.
    void overwrite_target() const {
        const FileDescriptor target(open(target_.c_str(), O_WRONLY | O_CLOEXEC));
        require(target.is_open());
        const off_t size = lseek(file_.get(), 0, SEEK_END);
        require(size == 0 || fallocate(target.get(), FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == EOPNOTSUPP);
        for (off_t offset = 0; offset < size;) {
            require(sendfile(target.get(), file_.get(), &offset, static_cast<std::size_t>(size - offset)) > 0);
        }
        require(ftruncate(target.get(), size) == 0 && fsync(target.get()) == 0);
    }

    fs::path path_;
    fs::path target_;
    FileDescriptor directory_;  ///< Not open for a device or a pipe, which is written directly.
    FileDescriptor file_;
    TemporaryName name_;
    bool is_replaceable_ = false;  ///< Whether a rename would preserve the target's owner and permissions.
};

OutputFile::OutputFile(std::filesystem::path path) : state_(std::make_unique<State>(std::move(path))) {}

OutputFile::~OutputFile() = default;

const std::filesystem::path& OutputFile::get_target() const {
    return state_->get_target();
}

void OutputFile::write(std::string_view bytes) {
    state_->write(bytes);
}

void OutputFile::commit() {
    state_->commit();
}

void save_file(const std::filesystem::path& path, std::string_view contents) {
    OutputFile file(path);
    file.write(contents);
    file.commit();
}

void remove_temporary_files() noexcept {
    for (const auto& name : registered_names) name.load().remove();
}

}  // namespace stampede
