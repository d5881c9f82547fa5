#include "io/schema/initial_schema.hpp"

#include <algorithm>
#include <optional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

class SchemaBuilder {
public:
    SchemaBuilder(const SourceColumns& source, const ReadRequest& request)
        : source_(source),
          request_(request),
          finder_(source),
          inherited_(find_inherited_vocabulary(request.options)),
          column_indices_(source.names.size(), ColumnBinding::kAbsent) {}

    void build(Schema& schema) {
        const ReadOptions& options = request_.options;
        inherited_ != nullptr ? inherit_columns() : add_all_columns();
        table_.fold_case = (table_.fold_case || options.fold_case) && !options.keep_case;
        table_.word_pairs |= options.word_pairs;
        table_.hash_bits = options.hash_bits.value_or(table_.hash_bits);
        if (!options.missing.empty()) table_.missing_tokens = options.missing;
        schema.labels.forces_words |= apply_role_options();
        if (options.like && !std::ranges::all_of(options.like->classes, is_number)) schema.labels.forces_words = true;
        add_crosses();
        notify_unused_columns();

        Vocabulary vocabulary;
        if (inherited_ != nullptr) inherit_entries(vocabulary.entries);
        vocabulary.table = std::move(table_);
        schema.set_mutable_vocabulary(std::move(vocabulary));
    }

private:
    void add_all_columns() {
        table_.has_header = source_.has_header;
        table_.number_style.decimal = NumberStyle::kUndetermined;
        for (std::uint32_t field = 0; field < source_.names.size(); ++field) get_column_index(field);
    }

    /// The columns keep the model's order, on which hash buckets depend.
    void inherit_columns() {
        table_ = *inherited_->table;
        table_.columns.resize(table_.get_input_columns().size());
        const auto by_position = table_.has_header && source_.has_header
                                     ? std::nullopt
                                     : match_columns_by_position(table_, source_.names.size());
        for (std::uint32_t column = 0; column < table_.columns.size(); ++column) {
            table_.columns[column].is_na_value &= request_.options.missing.empty();
            table_.columns[column].hints = {.is_role_fixed = true, .is_inherited = true};
            const std::uint32_t field =
                by_position ? (*by_position)[column]
                            : finder_.find_by_name(table_.columns[column].name).value_or(ColumnBinding::kAbsent);
            if (field != ColumnBinding::kAbsent) {
                column_indices_[field] = column;
            } else if (table_.columns[column].role == ColumnRole::weight) {
                table_.columns[column].role = ColumnRole::ignored;
            }
        }
    }

    /// Returns the schema column of a source field, which is added if it is new.
    std::uint32_t get_column_index(std::uint32_t field) {
        if (column_indices_[field] == ColumnBinding::kAbsent) {
            column_indices_[field] = static_cast<std::uint32_t>(table_.columns.size());
            const bool is_unnamed = field < source_.is_unnamed.size() && source_.is_unnamed[field];
            table_.columns.push_back(
                {.name = source_.names[field],
                 .hints = {.has_identifier_name = is_unnamed || is_identifier_name(source_.names[field]),
                           .is_unnamed = is_unnamed}});
        }
        return column_indices_[field];
    }

    /// Also finds a column of the inherited schema that the source lacks, so that `ignore` can remove it.
    std::uint32_t resolve_column(std::string_view option, std::string_view name) {
        const auto inherited = std::ranges::find(table_.columns, name, &TableColumn::name);
        if (inherited != table_.columns.end() && !finder_.find_by_name(name) && table_.has_header)
            return static_cast<std::uint32_t>(inherited - table_.columns.begin());
        return get_column_index(finder_.resolve_column(option, name));
    }

    void assign_role(TableColumn& column, ColumnRole role) {
        if (column.hints.is_inherited && column.role == role) return;
        const bool is_unique = role == ColumnRole::label || role == ColumnRole::weight || role == ColumnRole::offset ||
                               role == ColumnRole::exposure;
        for (TableColumn& other : is_unique ? std::span(table_.columns) : std::span<TableColumn>()) {
            if (other.role == role) other.role = ColumnRole::ignored;
        }
        column = {.name = column.name, .role = role, .hints = {.is_role_fixed = true}};
    }

    /// Returns whether `categorical` names the label.
    bool apply_role_options() {
        std::vector<RoleOption> options = get_role_options(request_.options);
        // `categorical` comes last, and may name the default label.
        const auto first_categorical = std::ranges::find(options, ColumnRole::categorical, &RoleOption::role);
        std::vector<bool> is_assigned;
        bool has_text_labels = false;
        const auto apply = [&](const RoleOption& option) {
            const std::uint32_t index = resolve_column(option.option, option.column);
            TableColumn& column = table_.columns[index];
            is_assigned.resize(table_.columns.size());
            if (column.role == ColumnRole::label && option.role == ColumnRole::categorical) {
                has_text_labels = true;
            } else if (is_assigned[index] && column.role != option.role) {
                throw UsageError(format_text("`{}` names column {}, which already has the role {}", option.option,
                                             quote(column.name), name_of(column.role)));
            } else {
                assign_role(column, option.role);
                is_assigned[index] = true;
            }
        };
        std::for_each(options.begin(), first_categorical, apply);
        if (!std::ranges::contains(table_.columns, ColumnRole::label, &TableColumn::role))
            assign_role(find_default_label(), ColumnRole::label);
        std::for_each(first_categorical, options.end(), apply);
        return has_text_labels;
    }

    TableColumn& find_default_label() {
        const auto is_candidate = [](const TableColumn& column) {
            return !column.hints.is_role_fixed && is_label_name(column.name);
        };
        if (std::ranges::count_if(table_.columns, is_candidate) == 1)
            return *std::ranges::find_if(table_.columns, is_candidate);
        throw DataError(
            format_text("{}: set `label` to the column to predict; {}", source_.file_name, finder_.describe_columns()));
    }

    void add_crosses() {
        std::vector<TableColumn> crosses;
        if (inherited_ != nullptr) {
            const auto& columns = inherited_->table->columns;
            crosses.assign(columns.begin() + std::ssize(inherited_->table->get_input_columns()), columns.end());
        }
        for (const std::string& list : request_.options.cross) {
            TableColumn cross{.name = {}, .role = ColumnRole::cross};
            for (const std::string_view name : split_list(list)) {
                const std::uint32_t factor = cross.factors.emplace_back(resolve_column("cross", name));
                cross.name += (cross.name.empty() ? "" : "*") + table_.columns[factor].name;
            }
            if (cross.factors.size() < 2)
                throw UsageError(format_text("`cross` takes two or more columns, as in a,b, not {}", quote(list)));
            if (!std::ranges::contains(crosses, cross.factors, &TableColumn::factors)) crosses.push_back(cross);
        }
        for (const TableColumn& cross : crosses) {
            for (const std::uint32_t index : cross.factors) {
                const TableColumn& factor = table_.columns[index];
                if (!factor.hints.is_role_fixed || factor.role == ColumnRole::numeric ||
                    factor.role == ColumnRole::categorical)
                    continue;
                throw UsageError(format_text("`cross` takes numeric and categorical columns, but {} has the role {}",
                                             quote(factor.name), name_of(factor.role)));
            }
        }
        table_.columns.insert(table_.columns.end(), crosses.begin(), crosses.end());
    }

    void notify_unused_columns() const {
        std::vector<std::string> names;
        for (std::size_t field = 0; field < column_indices_.size(); ++field) {
            if (column_indices_[field] == ColumnBinding::kAbsent) names.push_back(source_.names[field]);
        }
        if (names.empty()) return;
        request_.notify(format_text(
            "{}: ignoring the columns that the earlier model lacks: {}; `numeric`, `categorical` or `text` adds one",
            source_.file_name, quote_list(names)));
    }

    /// New columns are inserted before the crosses, which shifts the crosses' dictionary groups.
    void inherit_entries(Dictionary& entries) const {
        if (table_.hash_bits != 0) return;
        const std::size_t old_input_count = inherited_->table->get_input_columns().size();
        const auto shift = static_cast<std::uint32_t>(table_.get_input_columns().size() - old_input_count);
        const Dictionary& old_entries = inherited_->entries;
        entries.reserve(old_entries.size());
        for (std::size_t entry = 0; entry < old_entries.size(); ++entry) {
            const std::uint32_t group = old_entries.group(entry);
            entries.add(group > old_input_count ? group + shift : group, old_entries.text(entry));
        }
    }

    const SourceColumns& source_;
    const ReadRequest& request_;
    ColumnFinder finder_;
    const Vocabulary* inherited_;
    std::vector<std::uint32_t> column_indices_;  ///< By source field: its column in `table_`.
    TableSchema table_;
};

}  // namespace

const Vocabulary* find_inherited_vocabulary(const ReadOptions& options) {
    const Vocabulary* vocabulary = options.like ? options.like->features->vocabulary.get() : nullptr;
    return vocabulary != nullptr && vocabulary->table ? vocabulary : nullptr;
}

void initialize_table_schema(Schema& schema, const SourceColumns& source, const ReadRequest& request) {
    SchemaBuilder(source, request).build(schema);
}

}  // namespace stampede
