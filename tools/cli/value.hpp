#pragma once

#include <optional>
#include <string>

// Without this, `condition ? value : list` is ambiguous.
#define JSON_USE_IMPLICIT_CONVERSIONS 0
#include <nlohmann/json.hpp>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
    static void to_json(ordered_json& json, const std::optional<T>& value) {
        if (value) json = *value;
    }
};

namespace stampede::cli {

/// A result, built once and then formatted as text, JSON, CSV or a report.
using Value = nlohmann::ordered_json;
using List = Value::array_t;
using Record = Value::object_t;

/// A table: one record for each of `items`.
template <class Items, class Describe>
List make_table(const Items& items, const Describe& describe) {
    List rows;
    rows.reserve(items.size());
    for (const auto& item : items) rows.emplace_back(describe(item));
    return rows;
}

/// A field of `more` replaces one of the same name.
void append(Record& record, const Record& more);

/// One line. '<' is escaped, so the line can be embedded in an HTML script element.
std::string to_json(const Record& record);

/// Aligned names and values, and then the record's tables. Empty values are omitted.
std::string to_text(const Record& record);

/// A table under a header, with numbers at full precision.
std::string to_csv(const List& table);

}  // namespace stampede::cli
