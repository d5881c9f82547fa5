#include "stampede/option_table.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include <doctest/doctest.h>

#include "stampede/error.hpp"
#include "stampede/options.hpp"

namespace stampede {
namespace {

TrainOptions parse_options(std::initializer_list<std::pair<std::string_view, std::string_view>> arguments) {
    const auto table = train_option_table();
    TrainOptions options;
    for (const auto& pair : arguments) {
        const auto row = std::ranges::find_if(table, [&](auto& r) { return r.info.name == pair.first; });
        REQUIRE(row != table.end());
        row->set(options, pair.second);
    }
    validate(options);
    return options;
}

TEST_CASE("OptionTable: parsing sets the option's field") {
    const auto options = parse_options({{"loss", "squared-hinge"},
                                        {"l2", "1e-3"},
                                        {"seed", "18446744073709551615"},
                                        {"no-intercept", ""},
                                        {"no-average", ""}});
    CHECK(options.loss == Loss::squared_hinge);
    CHECK(options.l2 == 1e-3);
    CHECK(options.seed == UINT64_MAX);
    CHECK_FALSE(options.intercept);
    CHECK(options.average == false);
}

TEST_CASE("OptionTable: an error names the option, the value and the constraint") {
    CHECK_THROWS_WITH_AS(parse_options({{"l2", "-1"}}), "`l2` is -1, but must be at least 0", UsageError);
    CHECK_THROWS_WITH_AS(parse_options({{"l2", "1,5"}}), "`l2` takes a number, not '1,5'", UsageError);
    CHECK_THROWS_WITH_AS(parse_options({{"quantile", "1"}}), "`quantile` is 1, but must be above 0 and below 1",
                         UsageError);
    CHECK_THROWS_WITH_AS(validate({.tol = NAN}), "`tol` is nan, but must be finite", UsageError);
    CHECK_THROWS_WITH_AS(parse_options({{"order", "cylcic"}}),
                         "`order` takes one of shuffle, random, cyclic, not 'cylcic'; did you mean cyclic?",
                         UsageError);
    CHECK_THROWS_AS(parse_options({{"max-epochs", "-1"}}), UsageError);
    CHECK_THROWS_AS(parse_options({{"max-epochs", "2.5"}}), UsageError);
    CHECK_THROWS_AS(parse_options({{"threads", "4294967297"}}), UsageError);
    CHECK_THROWS_AS(parse_options({{"loss", "custom"}}), UsageError);
}

TEST_CASE("OptionTable: a class name in class_weight may contain commas and equals signs") {
    const std::map<std::string, double> expected{{"<=50K", 2}, {"Paris, TX", 0.5}};
    CHECK(parse_options({{"class-weight", "<=50K=2,Paris, TX=0.5"}}).class_weight == expected);
    CHECK(parse_options({{"class-weight", "balanced"}}).balance_classes);
    CHECK_THROWS_AS(parse_options({{"class-weight", "spam"}}), UsageError);
    CHECK_THROWS_AS(parse_options({{"class-weight", "a=-1"}}), UsageError);
    CHECK_THROWS_AS(parse_options({{"class-weight", "a=1,a=2"}}), UsageError);
}

TEST_CASE("OptionTable: a repeated option appends to its list") {
    struct Lists {
        std::vector<int> counts;
    } lists;
    const auto counts = option(&Lists::counts, {"counts", "", "N,...", ""}, at_least(1));
    counts.set(lists, "1,2");
    counts.set(lists, "0");
    CHECK(lists.counts == std::vector{1, 2, 0});
    CHECK_THROWS_AS(counts.check(lists), UsageError);
}

TEST_CASE("OptionTable: only a small edit distance gives a suggestion") {
    const std::vector<std::string_view> words{"max-epochs", "threads", "l2"};
    CHECK((closest_word("thraeds", words) == "threads"));
    CHECK((closest_word("epochs", words) == "max-epochs"));
    CHECK_FALSE(closest_word("verbose", words).has_value());
}

}  // namespace
}  // namespace stampede
