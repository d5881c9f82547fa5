#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/case_index.hpp"
#include "io/row_reader.hpp"
#include "io/schema/column_binding.hpp"
#include "io/schema/schema.hpp"

namespace stampede {

/// What the decoders of one file share.
struct CsvPlan {
    std::string separator;
    NumberStyle number_style;
    std::span<const std::string> missing_tokens;
    std::vector<std::string> column_names;
    std::vector<std::string> header_fields;  ///< See `TableLayout::header_fields`.
    std::vector<std::string> total_fields;   ///< The file's total row, which is skipped; usually empty.
    ColumnBinding binding;
    CaseIndex case_index;  ///< Used once the schema is fixed.
};

/// Returns a decoder that parses records into typed columns and passes them to a `FeatureEncoder`. All arguments must
/// outlive it. `statistics` may be null.
std::unique_ptr<RowDecoder> make_csv_decoder(const CsvPlan& plan, const Schema& schema, TableStatistics* statistics);

}  // namespace stampede
