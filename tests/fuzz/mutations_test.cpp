#include <random>

#include <doctest/doctest.h>

#include "fuzz/target.hpp"

namespace stampede::fuzz {
namespace {

/// Applies one to three edits: replace a byte, flip a bit, or erase, overwrite or insert a substring.
std::string mutate_input(std::string input, std::mt19937& random) {
    for (auto edit_count = 1 + random() % 3; edit_count > 0 && !input.empty(); --edit_count) {
        const std::size_t target_index = random() % input.size();
        const std::size_t source_index = random() % input.size();
        const std::string substring = input.substr(source_index, 1 + random() % 8);
        switch (random() % 5) {
            case 0:
                input[target_index] = static_cast<char>(random());
                break;
            case 1:
                input[target_index] = static_cast<char>(input[target_index] ^ (1 << random() % 8));
                break;
            case 2:
                input.erase(target_index, substring.size());
                break;
            case 3:
                input.replace(target_index, substring.size(), substring);
                break;
            default:
                input.insert(target_index, substring);
        }
    }
    return input;
}

TEST_CASE("Fuzz: seeded mutations find no defect in any target") {
    constexpr std::size_t kMutationCount = 3000;
    for (const Target& target : make_all_targets()) {
        CAPTURE(target.name);
        const std::vector<std::string> seeds = target.seeds();
        for (const std::string& seed : seeds) CHECK_MESSAGE(target.run(seed), seed);
        std::mt19937 random(1);
        for (std::size_t mutation = 0; mutation < kMutationCount; ++mutation) {
            const std::string input = mutate_input(seeds[mutation % seeds.size()], random);
            CAPTURE(mutation);
            CHECK_NOTHROW(target.run(input));
        }
    }
}

}  // namespace
}  // namespace stampede::fuzz
