#include <unistd.h>

#include <fstream>

#include "fuzz/target.hpp"

namespace stampede::fuzz {
namespace {

struct ScratchDirectory {
    ScratchDirectory() { create_directory(path); }
    ~ScratchDirectory() { remove_all(path); }

    std::filesystem::path path = std::filesystem::temp_directory_path() / ("stampede-fuzz-" + std::to_string(getpid()));
};

}  // namespace

std::filesystem::path make_scratch_path(std::string_view name) {
    static const ScratchDirectory directory;
    // Truncating an existing file would force a flush to disk.
    remove(directory.path / name);
    return directory.path / name;
}

std::filesystem::path write_scratch_file(std::string_view name, std::string_view contents) {
    auto path = make_scratch_path(name);
    std::ofstream(path, std::ios::binary) << contents;
    return path;
}

}  // namespace stampede::fuzz
