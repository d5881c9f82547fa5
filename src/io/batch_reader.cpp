#include "io/batch_reader.hpp"

#include <algorithm>
#include <utility>

#include "data/limits.hpp"
#include "data/pack.hpp"
#include "io/format_registry.hpp"
#include "io/schema/schema_inference.hpp"
#include "stampede/read.hpp"

namespace stampede {
namespace {

/// Returns `table` with its string columns sampled instead of encoded.
TableSchema make_scan_schema(TableSchema table) {
    table.columns.resize(table.get_input_columns().size());
    for (TableColumn& column : table.columns) {
        if (column.role != ColumnRole::categorical && column.role != ColumnRole::text) continue;
        column.hints.is_role_fixed = !needs_statistics(column);
        column.role = ColumnRole::ignored;
    }
    return table;
}

/// A stream's schema comes from its head. If that would discard a column and the input can be read twice, this infers
/// the schema from all rows instead, because the column may be empty or unique only in the head.
void infer_schema_from_files(const Paths& paths, const ReadRequest& request, Schema& schema, const ThreadPool& pool) {
    ReadRequest scan_request = request;
    scan_request.options.notice = nullptr;
    scan_request.options.progress = nullptr;
    Schema scan_schema{.labels = schema.labels};
    RowSource source(paths, scan_request, scan_schema, pool);
    if (!source.open_next_file() || !scan_schema.is_table()) return;
    TableSchema table = *scan_schema.vocabulary->table;
    const auto is_discarded = [](const TableColumn& column) {
        return !column.hints.is_role_fixed && (column.role == ColumnRole::ignored || column.hints.is_empty);
    };
    if (std::ranges::none_of(table.get_input_columns(), is_discarded)) return;

    scan_schema.set_table(make_scan_schema(table), true);
    source.recreate_decoders();
    while (!source.read_batch([](RowBlock& /*block*/, std::size_t /*index*/) {}).empty()) {
    }
    // The scan does not count text labels, so the head's decisions about them are kept.
    const bool has_text_labels = scan_schema.labels.kind == LabelReader::Kind::words;
    for (TableColumn& column : table.columns)
        column.hints.is_inherited |= has_text_labels && column.role == ColumnRole::label;
    InferredSchema inferred = infer_schema(table, source.merge_statistics(), request.options, has_text_labels);
    report_schema(inferred, source.get_file_name(), request);
    for (TableColumn& column : inferred.table.columns) column.hints.is_role_fixed |= !column.hints.is_empty;
    schema.labels = scan_schema.labels;
    schema.set_mutable_vocabulary({});
    schema.set_table(std::move(inferred.table), inferred.has_numeric_labels);
}

}  // namespace

SampleStream::SampleStream(const Paths& paths, ReadRequest request, Schema schema)
    : request_(std::move(request)),
      schema_(std::move(schema)),
      pool_(resolve_thread_count(request_.options.threads)),
      packed_samples_(load_packed_samples(paths, request_, schema_)),
      is_packed_(packed_samples_.has_value()),
      is_finished_(is_packed_),
      source_(paths, request_, schema_, pool_),
      collector_(source_, request_, schema_, pool_) {
    if (is_packed_ || schema_.stage == Schema::Stage::fixed) return;
    if (get_total_size(paths)) infer_schema_from_files(paths, request_, schema_, pool_);
    schema_.stage = Schema::Stage::inferred;
}

std::optional<Samples> SampleStream::read_batch(std::size_t min_row_count) {
    if (is_packed_) return std::exchange(packed_samples_, std::nullopt);
    // The first batch determines the means, so its size must not depend on the thread count.
    const bool is_first = schema_.stage != Schema::Stage::fixed;
    while (!is_finished_ && collector_.get_row_count() < std::max<std::size_t>(min_row_count, 1))
        is_finished_ =
            !collector_.add_batch(is_first ? RowSource::kMinBatchChunkCount : RowSource::kMaxBatchChunkCount);
    if (collector_.get_row_count() == 0) return std::nullopt;

    RawRows rows = collector_.take_rows();
    Buffer<std::uint32_t> key_counts = count_keys(rows, pool_);
    if (!snapshot_ || snapshot_->entries.size() < schema_.vocabulary->entries.size())
        snapshot_ = std::make_shared<Vocabulary>(*schema_.vocabulary);
    if (is_first) {
        if (schema_.is_table()) notify_empty_columns(*schema_.vocabulary->table, request_);
        schema_.stage = Schema::Stage::fixed;
        source_.recreate_decoders();
    }
    return collector_.pack_rows(std::move(rows), std::move(key_counts), snapshot_);
}

struct BatchReader::State : SampleStream {
    using SampleStream::SampleStream;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): the installed header fixes the signature.
BatchReader::BatchReader(Paths paths, const ReadOptions& options)
    : state_(std::make_unique<State>(paths, ReadRequest{.options = options}, Schema{})) {}

BatchReader::~BatchReader() = default;

std::optional<Dataset> BatchReader::next(std::size_t rows) {
    auto samples = state_->read_batch(rows);
    if (!samples) return std::nullopt;
    return Dataset(std::make_shared<Samples>(std::move(*samples)));
}

}  // namespace stampede
