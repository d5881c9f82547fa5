#include "base/usage_errors.hpp"

#include <doctest/doctest.h>

#include "base/text.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

TEST_CASE("UsageErrors: an option is written as its field name, and its value is unchanged") {
    CHECK(format_option("max-epochs") == "`max_epochs`");
    CHECK(format_option("path-norm=squared-hinge") == "`path_norm=squared-hinge`");
    CHECK(quote("`l2`") == R"('\`l2\`')");
}

TEST_CASE("UsageErrors: the first option that is set is rejected") {
    CHECK_NOTHROW(reject_options({{"step", false}}, "reason"));
    CHECK_THROWS_WITH_AS(reject_options({{"step", false}, {"batch_size", true}, {"decay", true}}, "reason"),
                         "`batch_size` does not apply: reason", UsageError);
}

}  // namespace
}  // namespace stampede
