// Usage: fuzzer --target=NAME [libFuzzer's flags] CORPUS. If CORPUS is a file, it is run once.

#include <cstdint>
#include <fstream>
#include <stdexcept>

#include "fuzz/target.hpp"

namespace {

stampede::fuzz::Target selected;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer declares these.
extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
    const std::vector<std::string> arguments(*values, *values + *count);
    for (const auto& target : stampede::fuzz::make_all_targets()) {
        if (arguments.at(1) == std::string("--target=").append(target.name)) selected = target;
    }
    if (selected.run == nullptr) throw std::invalid_argument("no such target: " + arguments[1]);
    const std::filesystem::path corpus = arguments.back();
    if (!is_directory(corpus)) return 0;
    int number = 0;
    for (const auto& seed : selected.seeds())
        std::ofstream(corpus / ("seed-" + std::to_string(++number)), std::ios::binary) << seed;
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    selected.run({reinterpret_cast<const char*>(data), size});
    return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
