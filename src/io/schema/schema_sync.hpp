#pragma once

#include <string_view>

#include "data/raw_rows.hpp"
#include "io/read_request.hpp"
#include "io/row_source.hpp"
#include "io/schema/schema.hpp"

// Collective operations that make the shards of several ranks one data set.

namespace stampede {

/// Before reading: the lowest rank that has rows determines the format and a table's provisional schema for all.
void broadcast_schema(RowSource& source, Schema& schema, const Communicator& communicator, const ThreadPool& pool);

/// After reading: concatenates the ranks' dictionaries in rank order, and renumbers the keys of `rows` accordingly.
void merge_rank_dictionaries(RawRows& rows, Vocabulary& vocabulary, const ThreadPool& pool);

/// The same for text labels.
void merge_rank_label_words(RawRows& rows, LabelWords& words, std::string_view file_name, const ThreadPool& pool);

/// A weight file has one line per row of a group's files, so a rank's range is known only once all have counted rows.
void read_shard_weights(RawRows& rows, const ReadRequest& request);

}  // namespace stampede
