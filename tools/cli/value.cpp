#include "value.hpp"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <format>
#include <ranges>
#include <string_view>
#include <vector>

#include "join.hpp"
#include "stampede/csv.hpp"

namespace stampede::cli {
namespace {

using Grid = std::vector<std::vector<std::string>>;

std::string format_as_text(const Value& value) {
    if (value.is_null()) return "-";
    if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
    if (value.is_number_integer()) return value.dump();
    if (value.is_number_float()) return std::format("{:.7g}", value.get<double>());
    if (value.is_string()) {
        // A control character from the data must not reach the terminal.
        auto text = value.get<std::string>();
        std::ranges::replace_if(text, [](unsigned char character) { return std::iscntrl(character) != 0; }, ' ');
        return text;
    }
    constexpr std::size_t kMaxListLength = 20;
    std::vector<std::string> items;
    for (const auto& [name, item] : value.items()) {
        if (value.is_array() && items.size() == kMaxListLength) {
            items.push_back(std::format("and {} more", value.size() - kMaxListLength));
            break;
        }
        items.push_back((value.is_object() ? name + ' ' : "") + format_as_text(item));
    }
    return join(items, ", ");
}

std::string format_as_csv(const Value& value) {
    if (value.is_null()) return "";
    if (value.is_boolean() || value.is_number_integer()) return value.dump();
    if (value.is_number_float()) return csv_cell(value.get<double>());
    return csv_cell(value.is_string() ? value.get<std::string>() : format_as_text(value));
}

/// The header and then the rows of a table.
Grid format_cells(const List& table, std::string (*format_cell)(const Value&)) {
    Grid grid;
    if (table.empty()) return grid;
    grid.emplace_back();
    for (const auto& field : table.front().items()) grid.front().push_back(format_cell(field.key()));
    for (const Value& row : table) {
        grid.emplace_back();
        for (const Value& cell : row) grid.back().push_back(format_cell(cell));
    }
    return grid;
}

std::string align_columns(const Grid& grid) {
    std::vector<std::size_t> widths(grid.empty() ? 0 : grid.front().size());
    for (const auto& row : grid) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::string text;
    for (const auto& row : grid) {
        for (std::size_t column = 0; column + 1 < row.size(); ++column) {
            text += std::format("{:{}}  ", row[column], widths[column]);
        }
        text += row.back() + '\n';
    }
    return text;
}

}  // namespace

void append(Record& record, const Record& more) {
    for (const auto& [name, value] : more) record[name] = value;
}

std::string to_json(const Record& record) {
    const std::string line = Value(record).dump(-1, ' ', false, Value::error_handler_t::replace);
    return join(std::views::split(line, '<'), "\\u003c") + '\n';
}

std::string to_text(const Record& record) {
    Grid lines;
    std::string tables;
    for (const auto& [name, value] : record) {
        if (value.is_null() || (value.is_array() && value.empty())) continue;
        if (value.is_array() && value.front().is_object()) {
            tables += '\n' + align_columns(format_cells(value.get_ref<const List&>(), format_as_text));
        } else {
            lines.push_back({name, format_as_text(value)});
        }
    }
    return align_columns(lines) + tables;
}

std::string to_csv(const List& table) {
    std::string text;
    for (const auto& row : format_cells(table, format_as_csv)) text += join(row, ",") + '\n';
    return text;
}

}  // namespace stampede::cli
