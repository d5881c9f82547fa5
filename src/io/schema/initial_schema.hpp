#pragma once

#include "io/read_request.hpp"
#include "io/schema/column_binding.hpp"
#include "io/schema/schema.hpp"

namespace stampede {

/// Sets the vocabulary of `schema` to a table with the columns of `source`, and assigns the roles that the options or
/// the model `ReadOptions::like` specify. `infer_schema` assigns the others.
void initialize_table_schema(Schema& schema, const SourceColumns& source, const ReadRequest& request);

/// Returns the vocabulary of the model `ReadOptions::like`, or null if there is none or it is not a table's.
const Vocabulary* find_inherited_vocabulary(const ReadOptions& options);

}  // namespace stampede
