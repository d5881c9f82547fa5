#include "io/serialization/csv_field.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "stampede/csv.hpp"

namespace stampede {

bool is_spreadsheet_formula(std::string_view text) {
    return !text.empty() && std::string_view("=+-@\t\r").contains(text.front()) && !to_number(text);
}

void append_csv_field(std::string& row, std::string_view text) {
    if (text.find_first_of(",\"\r\n") == std::string_view::npos) {
        row += text;
        return;
    }
    row += '"';
    for (const char byte : text) row.append(byte == '"' ? 2 : 1, byte);
    row += '"';
}

void append_escaped_field(std::string& row, std::string_view text) {
    append_csv_field(row, is_spreadsheet_formula(text) ? std::string(1, '\'').append(text) : text);
}

std::string csv_cell(std::string_view text) {
    std::string field;
    append_escaped_field(field, text);
    return field;
}

std::string csv_cell(double number) {
    return format_number(number);
}

}  // namespace stampede
