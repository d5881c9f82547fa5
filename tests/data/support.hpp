#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <doctest/doctest.h>

#include "data/feature_space.hpp"
#include "data/samples.hpp"
#include "stampede/dataset.hpp"
#include "stampede/error.hpp"

namespace stampede::testing {

/// The nonzero values of a row by the name of their feature, with column shifts added back.
using NamedRow = std::map<std::string, double>;
using NamedRows = std::vector<NamedRow>;

inline NamedRows unpack_rows(const Dataset& data) {
    const Samples& samples = data.samples();
    const Rows& rows = samples.rows;
    NamedRows unpacked(rows.count);
    for (std::size_t row = 0; row < rows.count; ++row) {
        const std::size_t first = rows.is_dense() ? row * rows.width : rows.starts[row];
        for (std::size_t at = first; at < first + rows.slice(row, 1).get_entry_count(); ++at) {
            const std::size_t column = rows.is_dense() ? at - first : rows.columns[at];
            const double value =
                rows.get_value(at) + (samples.column_shifts.empty() ? 0 : samples.column_shifts[column]);
            if (value != 0)
                unpacked[row][samples.features->vocabulary->get_feature_name(samples.features->keys[column])] += value;
        }
    }
    return unpacked;
}

inline std::vector<double> get_labels(const Dataset& data) {
    return {data.samples().labels.values.begin(), data.samples().labels.values.end()};
}

inline void check_contains(const std::string& message, std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) {
        CHECK_MESSAGE(message.find(part) != std::string::npos, "\"", message, "\" lacks \"", std::string(part), "\"");
    }
}

/// Checks that `action` throws a `Failure` whose message contains each of `parts`.
template <class Failure = DataError, class Action>
void check_throws(const Action& action, std::initializer_list<std::string_view> parts) {
    try {
        action();
        FAIL_CHECK("no exception was thrown; expected: ", std::string(*parts.begin()));
    } catch (const Failure& failure) {
        check_contains(failure.what(), parts);
    }
}

}  // namespace stampede::testing
