#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// Each option is named, described, parsed and range-checked in one row of a table. The command line, its help, the man
// page and the shell completion are generated from those rows:
//
//     option(&TrainOptions::l2, {"l2", "Problem", "X", "Strength of the L2 penalty"}, at_least(0))

#pragma GCC visibility push(default)
namespace stampede {

/// The finite numbers between two bounds.
struct Range {
    double low = -std::numeric_limits<double>::infinity();
    double high = std::numeric_limits<double>::infinity();
    bool includes_low = true;
    bool includes_high = true;
};

/// The documentation of an option.
struct OptionInfo {
    std::string_view name;                        ///< As on the command line, without the dashes: "max-epochs".
    std::string_view group;                       ///< Its heading in the help.
    std::string_view value_name;                  ///< "N", "FILE"; empty for a flag, which takes no value.
    std::string_view help;                        ///< One sentence without a period. It may end in "(DEFAULT)".
    std::span<const std::string_view> choices{};  ///< The valid values, if they are enumerated.
    bool repeats = false;                         ///< Whether it may be given more than once.
    std::string_view type_name{};  ///< "number", "integer" or "text"; empty for a flag or a custom syntax.
    Range range{};
};

/// One field of the struct `Options`. `set` and `check` throw `UsageError`, naming option, value and constraint.
template <class Options>
struct Option {
    OptionInfo info;
    std::function<void(Options&, std::string_view text)> set;  ///< A flag ignores the text.
    std::function<void(const Options&)> check = [](const Options& /*options*/) {};
    /// The field's value as text; empty if it is unset.
    std::function<std::string(const Options&)> format = [](const Options& /*options*/) { return std::string(); };
};

template <class Options>
using OptionTable = std::vector<Option<Options>>;

constexpr Range at_least(double low) {
    return {.low = low};
}
constexpr Range above(double low) {
    return {.low = low, .includes_low = false};
}
constexpr Range between(double low, double high) {
    return {.low = low, .high = high};
}
constexpr Range strictly_between(double low, double high) {
    return {.low = low, .high = high, .includes_low = false, .includes_high = false};
}

/// "above 0 and at most 1"; empty for an unbounded range.
std::string format_range(const Range& range);

/// Building blocks for a custom `set` or `check`. Each throws a `UsageError` that names `option`.
double parse_number(std::string_view option, std::string_view text);
std::uint64_t parse_count(std::string_view option, std::string_view text, std::uint64_t largest);
std::size_t parse_choice(std::string_view option, std::string_view text, std::span<const std::string_view> choices);
void check_range(std::string_view option, double value, const Range& range);

/// Splits `text` at commas.
std::vector<std::string_view> split_list(std::string_view text);

/// The word with the smallest edit distance from `typed`, if that is small enough for a misspelling.
std::optional<std::string_view> closest_word(std::string_view typed, std::span<const std::string_view> words);

namespace detail {

std::string format_number(double value);

/// Parses, checks and formats a field of type T. An enumeration lists its names in `names_of(T)`.
template <class T>
struct Field {
    static constexpr bool kRepeats = false;
    static constexpr std::string_view kTypeName = [] {
        if (std::is_floating_point_v<T>) return "number";
        return std::is_integral_v<T> ? "integer" : "text";
    }();

    static std::span<const std::string_view> choices() {
        if constexpr (std::is_enum_v<T>) return names_of(T{});
        return {};
    }

    static void set(T& field, std::string_view option, std::string_view text) {
        if constexpr (std::is_enum_v<T>) {
            field = static_cast<T>(parse_choice(option, text, choices()));
        } else if constexpr (std::is_floating_point_v<T>) {
            field = parse_number(option, text);
        } else if constexpr (std::is_integral_v<T>) {
            field = static_cast<T>(parse_count(option, text, std::numeric_limits<T>::max()));
        } else {
            field = text;
        }
    }

    static void check(const T& field, std::string_view option, const Range& range) {
        if constexpr (std::is_arithmetic_v<T>) check_range(option, static_cast<double>(field), range);
    }

    static std::string format(const T& field) {
        if constexpr (std::is_enum_v<T>) return std::string(choices()[static_cast<std::size_t>(field)]);
        if constexpr (std::is_arithmetic_v<T>) return format_number(static_cast<double>(field));
        return {};
    }
};

template <class T>
struct Field<std::optional<T>> : Field<T> {
    static void set(std::optional<T>& field, std::string_view option, std::string_view text) {
        T value{};
        Field<T>::set(value, option, text);
        field = std::move(value);
    }

    static void check(const std::optional<T>& field, std::string_view option, const Range& range) {
        if (field) Field<T>::check(*field, option, range);
    }

    static std::string format(const std::optional<T>& field) { return field ? Field<T>::format(*field) : ""; }
};

template <class T>
struct Field<std::vector<T>> : Field<T> {
    static constexpr bool kRepeats = true;

    static void set(std::vector<T>& field, std::string_view option, std::string_view text) {
        for (const auto item : split_list(text)) Field<T>::set(field.emplace_back(), option, item);
    }

    static void check(const std::vector<T>& field, std::string_view option, const Range& range) {
        for (const T& item : field) Field<T>::check(item, option, range);
    }

    static std::string format(const std::vector<T>& /*field*/) { return {}; }
};

}  // namespace detail

/// An option for a number, string or enumeration, or for a `std::optional` or `std::vector` of one. A vector takes a
/// comma-separated list, and is appended to each time that the option is given.
template <class Options, class T>
Option<Options> option(T Options::* member, OptionInfo info, Range range = {}) {
    using Field = detail::Field<T>;
    if (info.choices.empty()) info.choices = Field::choices();
    info.repeats = Field::kRepeats;
    info.type_name = Field::kTypeName;
    info.range = range;
    const auto name = info.name;
    return {info, [=](Options& options, std::string_view text) { Field::set(options.*member, name, text); },
            [=](const Options& options) { Field::check(options.*member, name, range); },
            [=](const Options& options) { return Field::format(options.*member); }};
}

/// An option without a value, which sets a `bool` or a `std::optional<bool>` to `value`.
template <class Options, class T>
Option<Options> flag(T Options::* member, OptionInfo info, bool value = true) {
    return {info, [=](Options& options, std::string_view /*text*/) { options.*member = value; }};
}

/// Throws `UsageError` if a field of `options` is out of its range.
template <class Options>
void check_options(const OptionTable<Options>& table, const Options& options) {
    for (const auto& row : table) row.check(options);
}

struct TrainOptions;

/// Every option of `train` that can be given as text.
OptionTable<TrainOptions> train_option_table();

}  // namespace stampede
#pragma GCC visibility pop
