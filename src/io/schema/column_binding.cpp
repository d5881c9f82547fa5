#include "io/schema/column_binding.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "stampede/error.hpp"

namespace stampede {

std::vector<RoleOption> get_role_options(const ReadOptions& options) {
    std::vector<RoleOption> result;
    const auto add_column = [&](std::string_view option, const std::optional<std::string>& column, ColumnRole role) {
        if (column) result.push_back({option, *column, role});
    };
    add_column("label", options.label, ColumnRole::label);
    add_column("weight", options.weight, ColumnRole::weight);
    add_column("offset", options.offset, ColumnRole::offset);
    add_column("exposure", options.exposure, ColumnRole::exposure);
    for (const auto& column : options.ignore) add_column("ignore", column, ColumnRole::ignored);
    for (const auto& column : options.text) add_column("text", column, ColumnRole::text);
    for (const auto& column : options.numeric) add_column("numeric", column, ColumnRole::numeric);
    for (const auto& column : options.categorical) add_column("categorical", column, ColumnRole::categorical);
    return result;
}

bool is_label_name(std::string_view name) {
    const std::string folded = fold_case(name);
    return folded == "label" || folded == "target" || folded == "class" || folded == "y";
}

bool is_identifier_name(std::string_view name) {
    static constexpr auto kWholeNames =
        std::to_array<std::string_view>({"index", "idx", "row", "rownames", "uid", "uuid", "guid"});
    // A suffix needs an entity, to distinguish "userid" from "paid" and "order_number" from "atomic_number".
    static constexpr auto kSuffixes = std::to_array<std::string_view>({"id", "no", "nr", "num", "number", "key"});
    static constexpr auto kEntities = std::to_array<std::string_view>(
        {"user",    "customer",  "cust",        "client",  "account", "member", "employee",
         "patient", "passenger", "item",        "product", "movie",   "order",  "invoice",
         "session", "store",     "transaction", "serial",  "row",     "record"});
    const std::string folded = fold_case(name);
    if (folded == "#" || folded.starts_with("unnamed: ")) return true;
    std::vector<std::string_view> words;
    for_each_word(folded, [&](std::string_view word) { words.push_back(word); });
    if (words.empty()) return false;
    const std::string joined = join(words, "");
    const auto is_entity_suffix = [&](std::string_view suffix) {
        return joined.ends_with(suffix) &&
               std::ranges::contains(kEntities, std::string_view(joined).substr(0, joined.size() - suffix.size()));
    };
    const bool is_camel_case =
        name.size() > 2 &&
        (name.ends_with("Id") || (name.ends_with("ID") && name.end()[-3] >= 'a' && name.end()[-3] <= 'z'));
    return is_camel_case || words.front() == "id" || words.back() == "id" || words.back() == "uuid" ||
           std::ranges::contains(kWholeNames, std::string_view(joined)) ||
           std::ranges::any_of(kSuffixes, is_entity_suffix);
}

std::uint32_t ColumnFinder::resolve_column(std::string_view option, std::string_view column) const {
    if (const auto index = find_by_name(trim(column))) return *index;
    const double number = to_number(trim(column)).value_or(0);
    const auto clamped = static_cast<std::uint32_t>(std::clamp(number, 0.0, static_cast<double>(source_.names.size())));
    if (clamped > 0 && clamped == number) return clamped - 1;
    throw DataError(
        format_text("{}: `{}` {} is not a column; {}", source_.file_name, option, quote(column), describe_columns()));
}

std::string ColumnFinder::describe_columns() const {
    if (source_.names.size() == 1)
        return format_text("it has one column, {}, so check `separator`", quote(source_.names[0]));
    if (source_.has_header) return "its columns are " + quote_list(source_.names);
    return format_text("it has no header (unless `header` is set), so its columns are 1 to {}", source_.names.size());
}

std::optional<std::vector<std::uint32_t>> match_columns_by_position(const TableSchema& schema,
                                                                    std::size_t field_count) {
    constexpr std::array kOptionalRoles{ColumnRole::label, ColumnRole::weight, ColumnRole::ignored};
    for (std::size_t absent_count = 0; absent_count <= kOptionalRoles.size(); ++absent_count) {
        const auto absent_roles = std::span(kOptionalRoles).first(absent_count);
        std::vector<std::uint32_t> indices;
        std::uint32_t present_count = 0;
        for (const TableColumn& column : schema.get_input_columns()) {
            const bool is_absent = std::ranges::contains(absent_roles, column.role);
            indices.push_back(is_absent ? ColumnBinding::kAbsent : present_count++);
        }
        if (present_count == field_count) return indices;
    }
    return std::nullopt;
}

namespace {

std::vector<std::uint32_t> match_columns(const TableSchema& table, const SourceColumns& source,
                                         const ColumnFinder& finder, const ReadRequest& request) {
    std::vector<std::uint32_t> indices;
    if (table.has_header && source.has_header) {
        for (const TableColumn& column : table.get_input_columns())
            indices.push_back(finder.find_by_name(column.name).value_or(ColumnBinding::kAbsent));
        return indices;
    }
    if (const auto matched = match_columns_by_position(table, source.names.size())) {
        if (table.has_header) request.notify(source.file_name + " has no header, so columns are matched by position");
        return *matched;
    }
    throw DataError(format_text(
        "{}: has {} columns, but the training data had {}; columns are matched by position unless both have a header",
        source.file_name, source.names.size(), table.get_input_columns().size()));
}

}  // namespace

ColumnBinding bind_columns(const Schema& schema, const SourceColumns& source, const ReadRequest& request) {
    const TableSchema& table = *schema.vocabulary->table;
    const ReadOptions& options = request.options;
    const ColumnFinder finder(source);
    ColumnBinding binding{.field_indices = match_columns(table, source, finder, request), .passthrough_indices = {}};
    const bool is_scoring = schema.mutable_vocabulary == nullptr;
    for (std::size_t index = 0; index < binding.field_indices.size(); ++index) {
        const TableColumn& column = table.columns[index];
        std::uint32_t& field_index = binding.field_indices[index];
        const bool is_label = column.role == ColumnRole::label;
        const bool is_weight = column.role == ColumnRole::weight;
        if (is_label && is_scoring && options.label) field_index = finder.resolve_column("label", *options.label);
        const bool is_required = column.is_required() || (is_label && schema.has_labels()) ||
                                 (is_weight && schema.stage != Schema::Stage::fixed);
        if (is_required && field_index == ColumnBinding::kAbsent) {
            throw DataError(format_text("{}: lacks the {} column {}; {}", source.file_name, name_of(column.role),
                                        quote(column.name), finder.describe_columns()));
        }
        if ((is_label || is_weight) && !schema.has_labels()) field_index = ColumnBinding::kAbsent;
        if (is_weight) binding.weight_index = field_index;
    }
    if (is_scoring && options.weight) binding.weight_index = finder.resolve_column("weight", *options.weight);
    for (const auto& column : request.passthrough_columns)
        binding.passthrough_indices.push_back(finder.resolve_column("keep", column));
    return binding;
}

}  // namespace stampede
