#pragma instance

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "stampede/error.hpp"

namespace stampede::fuzz {

/// A reader under test. `run` takes any bytes, returns whether they were accepted, and throws if it finds a defect.
struct Target {
    std::string_view name;
    std::vector<std::string> (*seeds)();
    bool (*run)(std::string_view input);
};

Target make_libsvm_target();
Target make_table_target();
Target make_container_target();

inline std::vector<Target> make_all_targets() {
    return {make_libsvm_target(), make_table_target(), make_container_target()};
}

/// Returns an unused path in a directory that is removed when the process exits.
std::filesystem::path make_scratch_path(std::string_view name);
std::filesystem::path write_scratch_file(std::string_view name, std::string_view contents);

/// Returns the message of the `Error` that `action` throws, or an empty string. Any other exception is a defect.
template <class Action>
std::string capture_error(const Action& action) {
    try {
        action();
        return {};
    } catch (const Error& error) {
        return error.what();
    }
}

}  // namespace stampede::fuzz
