#include "objective/epoch_order.hpp"

#include <algorithm>
#include <vector>

#include <doctest/doctest.h>

namespace stampede {
namespace {

std::vector<std::size_t> list_visited_terms(const EpochOrder& order) {
    std::vector<std::size_t> terms;
    for (std::size_t position = 0; position < order.size(); ++position) {
        for (std::size_t i = 0; i < order[position].count; ++i) terms.push_back(order[position].first + i);
    }
    return terms;
}

TEST_CASE("EpochOrder: a shuffle visits every term once") {
    for (const std::size_t terms : {1, 2, 17, 1000, 4097}) {
        for (const std::size_t range_length : {1, 8}) {
            auto shuffled = list_visited_terms({terms, range_length, Order::shuffle, 3, 1});
            std::ranges::sort(shuffled);
            CHECK(shuffled.size() == terms);
            CHECK(shuffled == list_visited_terms({terms, 1, Order::cyclic, 0, 0}));
        }
    }
}

TEST_CASE("EpochOrder: depends on the seed and the epoch, and the first term is uniformly distributed") {
    const auto first = list_visited_terms({100, 1, Order::shuffle, 0, 0});
    CHECK(first == list_visited_terms({100, 1, Order::shuffle, 0, 0}));
    CHECK(first != list_visited_terms({100, 1, Order::shuffle, 1, 0}));
    CHECK(first != list_visited_terms({100, 1, Order::shuffle, 0, 1}));
    for (const Order order : {Order::shuffle, Order::random}) {
        std::vector<int> counts(5);
        for (std::size_t epoch = 0; epoch < 5000; ++epoch) ++counts[EpochOrder(5, 1, order, 0, epoch)[0].first];
        CHECK(std::ranges::min(counts) > 880);
        CHECK(std::ranges::max(counts) < 1120);
    }
}

}  // namespace
}  // namespace stampede
