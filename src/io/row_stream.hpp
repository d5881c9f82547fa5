#pragma once

#include "base/function_ref.hpp"
#include "data/samples.hpp"
#include "io/read_request.hpp"
#include "io/schema/schema.hpp"

namespace stampede {

/// Receives rows in file order. Calls never overlap, but may come from any thread. Labels that were read as a model's
/// classes arrive as words.
struct RowConsumer {
    /// Unpacked LIBSVM rows, delivered while later rows are being decoded.
    FunctionRef<void(const RowBlock& block, const Labels& labels, const Vocabulary& vocabulary)> consume_block;
    /// All other rows.
    FunctionRef<void(const Samples& batch)> consume_batch;
};

/// Reads files or an endless pipe without retaining the rows.
void stream_rows(const Paths& paths, ReadRequest request, Schema schema, const RowConsumer& consumer);

}  // namespace stampede
