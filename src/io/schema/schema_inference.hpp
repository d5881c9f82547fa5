#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/table_schema.hpp"
#include "io/read_request.hpp"
#include "io/schema/column_statistics.hpp"

namespace stampede {

struct InferredSchema {
    TableSchema table;
    bool has_numeric_labels = false;
    std::vector<std::string> notices{};  ///< One for each role that the user may not expect.
};

/// Decides the roles, units and number style that `table` and `options` leave open. A pure function of `statistics`.
InferredSchema infer_schema(TableSchema table, const TableStatistics& statistics, const ReadOptions& options,
                            bool forces_text_labels);

/// Sends the notices of a final schema. Throws `DataError` if it has no feature.
void report_schema(const InferredSchema& inferred, std::string_view file_name, const ReadRequest& request);

/// Sends a notice for each column that `MeanImputer` found to be empty.
void notify_empty_columns(const TableSchema& table, const ReadRequest& request);

/// Whether every row that is valid under both schemas is encoded identically.
bool is_encoding_equal(const TableSchema& provisional, const TableSchema& inferred);

/// Returns the style of one file: the schema's, unless `head_evidence` shows that the file uses the other decimal mark.
NumberStyle resolve_number_style(const TableSchema& table, const DecimalMarkEvidence& head_evidence,
                                 std::string_view separator, const ReadOptions& options);

/// Whether inference uses the fields of `column`.
bool needs_statistics(const TableColumn& column);

}  // namespace stampede
