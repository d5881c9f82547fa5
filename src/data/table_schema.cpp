#include "data/table_schema.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace stampede {

std::uint32_t TableSchema::get_direct_key_count() const {
    constexpr int kMaxDirectBits = 22;
    return get_first_bucket() + (hash_bits == 0 ? 0 : 1U << std::min(hash_bits, kMaxDirectBits));
}

std::span<const TableColumn> TableSchema::get_input_columns() const {
    const auto is_input = [](const TableColumn& column) { return column.role != ColumnRole::cross; };
    return {columns.begin(), std::ranges::partition_point(columns, is_input)};
}

bool TableSchema::is_cross_factor(std::size_t column) const {
    return std::ranges::any_of(std::span(columns).subspan(get_input_columns().size()),
                               [&](const TableColumn& cross) { return std::ranges::contains(cross.factors, column); });
}

std::string_view TableSchema::canonicalize(std::string_view field, std::string& storage) const {
    if (!fold_case && is_ascii(field)) return field;
    return storage = fold_case ? stampede::fold_case(field) : normalize(field);
}

}  // namespace stampede
