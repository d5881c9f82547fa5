#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/name_finder.hpp"
#include "data/table_schema.hpp"
#include "io/read_request.hpp"
#include "io/schema/schema.hpp"

// Resolves the column names of options and schemas to the columns of one input, in any format.

namespace stampede {

/// The columns of one input.
struct SourceColumns {
    std::string file_name;
    std::vector<std::string> names;  ///< Distinct. Without a header, they are the numbers from 1.
    bool has_header = true;
    std::vector<bool> is_unnamed{};  ///< Whether the header field is empty. Needed only to infer a schema.
};

/// A column to which an option assigns a role.
struct RoleOption {
    std::string_view option;
    std::string column;
    ColumnRole role;
};

/// Returns the role options that are set.
std::vector<RoleOption> get_role_options(const ReadOptions& options);

/// Whether a column with this name is the label by default.
bool is_label_name(std::string_view name);

/// Whether `name` denotes a key, as "Id", "userId" and "order_id" do.
bool is_identifier_name(std::string_view name);

/// Finds a column by name or by its 1-based number.
class ColumnFinder {
public:
    explicit ColumnFinder(const SourceColumns& source) : source_(source), names_(source.names) {}

    [[nodiscard]] std::optional<std::uint32_t> find_by_name(std::string_view name) const { return names_.find(name); }

    /// Throws `DataError`, naming `option`, if there is no such column.
    [[nodiscard]] std::uint32_t resolve_column(std::string_view option, std::string_view column) const;

    /// Returns a clause that lists the columns, for error messages.
    [[nodiscard]] std::string describe_columns() const;

private:
    const SourceColumns& source_;
    NameFinder names_;
};

/// The index in one input of each column that is read.
struct ColumnBinding {
    static constexpr std::uint32_t kAbsent = std::numeric_limits<std::uint32_t>::max();

    /// One per input column of the schema. The label and the weight are absent if they are not read.
    std::vector<std::uint32_t> field_indices;
    std::uint32_t weight_index = kAbsent;  ///< When scoring, the `weight` option can name a column outside the schema.
    std::vector<std::uint32_t> passthrough_indices;
};

/// Matches by name if both sides have names, and otherwise by position. Throws `DataError` if a required column is
/// absent.
ColumnBinding bind_columns(const Schema& schema, const SourceColumns& source, const ReadRequest& request);

/// Returns the field index of each input column, or nothing if `field_count` fits no subset. An input may omit the
/// label; the label and the weight; or these and the ignored columns.
std::optional<std::vector<std::uint32_t>> match_columns_by_position(const TableSchema& schema, std::size_t field_count);

}  // namespace stampede
