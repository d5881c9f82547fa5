#include "data/dictionary.hpp"

#include <map>
#include <random>

#include <doctest/doctest.h>

namespace stampede {
namespace {

TEST_CASE("Dictionary: assigns the same indices as std::map") {
    std::mt19937 random(1);
    Dictionary dictionary;
    std::map<std::pair<std::uint32_t, std::string>, std::size_t> expected;
    for (int step = 0; step < 20'000; ++step) {
        const auto group = static_cast<std::uint32_t>(random() % 3);
        std::string text(random() % 13, '\0');
        for (char& byte : text) byte = static_cast<char>(random() % 2);
        REQUIRE(dictionary.find(group, text).has_value() == expected.contains({group, text}));
        const std::size_t entry = expected.emplace(std::pair(group, text), expected.size()).first->second;
        REQUIRE(dictionary.add(group, text) == entry);
        REQUIRE((dictionary.text(entry) == text));
        REQUIRE(dictionary.group(entry) == group);
    }
}

TEST_CASE("Dictionary: batch insertion and lookup return the entry indices") {
    std::vector<std::string> texts;
    for (std::size_t index = 0; index < 1000; ++index)
        texts.push_back(std::string(index % 14, 'x') + std::to_string(index));
    std::vector<Dictionary::Pair> pairs;
    std::vector<std::uint32_t> expected;
    for (std::uint32_t index = 0; index < 2000; ++index) {
        pairs.push_back({1, texts[index / 2]});
        expected.push_back(index / 2);
    }
    Dictionary dictionary;
    std::vector<std::uint32_t> entries(pairs.size());
    dictionary.add_all(pairs, entries.data());
    CHECK(entries == expected);
    for (std::size_t index = 0; index < pairs.size(); index += 3) {
        pairs[index].group = 2;
        expected[index] = Dictionary::kAbsent;
    }
    dictionary.find_all(pairs, entries.data());
    CHECK(entries == expected);
}

}  // namespace
}  // namespace stampede
