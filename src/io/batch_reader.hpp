#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "io/row_collector.hpp"

namespace stampede {

/// Reads input of any length in packed batches; the implementation of `BatchReader`. Unless `schema` is fixed, the
/// first batch determines the means of a table's columns.
class SampleStream {
public:
    SampleStream(const Paths& paths, ReadRequest request, Schema schema);

    /// Returns at least `min_row_count` rows, except at the end.
    std::optional<Samples> read_batch(std::size_t min_row_count);

    /// Returns the source of unpacked blocks, positioned in the first file with rows; null if there is none.
    RowSource* open_row_source() { return !packed_samples_ && source_.open_next_file() ? &source_ : nullptr; }
    [[nodiscard]] const Schema& get_schema() const { return schema_; }
    [[nodiscard]] const ReadRequest& get_request() const { return request_; }

private:
    ReadRequest request_;
    Schema schema_;
    ThreadPool pool_;
    std::optional<Samples> packed_samples_;
    bool is_packed_;
    bool is_finished_;
    RowSource source_;
    RowCollector collector_;
    /// A copy of the growing vocabulary for the batches. A feature has the same key in every batch.
    std::shared_ptr<const Vocabulary> snapshot_;
};

}  // namespace stampede
