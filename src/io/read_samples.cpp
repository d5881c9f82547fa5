#include "io/read_samples.hpp"

#include <set>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "data/case_index.hpp"
#include "data/limits.hpp"
#include "data/pack.hpp"
#include "io/format_registry.hpp"
#include "io/row_collector.hpp"
#include "io/schema/schema_inference.hpp"
#include "io/schema/schema_sync.hpp"

// A table is normally read once: it is encoded with a provisional schema from its head while statistics of all rows are
// collected. Only if these imply another schema is it read again.

namespace stampede {
namespace {

/// A column's statistics are complete only under its final type, so the second pass can still revise the schema. The
/// third applies it.
constexpr int kMaxProvisionalPassCount = 2;

/// Adds the categories and text labels, which the decoders leave to the dictionaries to count.
void add_dictionary_statistics(TableStatistics& statistics, const Vocabulary& vocabulary,
                               const Buffer<std::uint32_t>& key_counts, const LabelWords& labels) {
    const TableSchema& table = *vocabulary.table;
    for (std::size_t entry = 0; table.hash_bits == 0 && entry + vocabulary.direct_key_count < key_counts.size();
         ++entry) {
        const std::uint32_t column = vocabulary.entries.group(entry) - 1;
        const std::uint32_t count = key_counts[vocabulary.direct_key_count + entry];
        if (count > 0 && table.is_dictionary_column(column) && !table.columns[column].hints.is_inherited)
            statistics.columns[column].add_field(vocabulary.entries.text(entry), count, table.missing_tokens, true);
    }
    const auto label = std::ranges::find(table.columns, ColumnRole::label, &TableColumn::role) - table.columns.begin();
    for (std::size_t index = 0; index < labels.get_words().size(); ++index) {
        statistics.columns[static_cast<std::size_t>(label)].add_field(
            labels.get_words()[index], labels.get_row_counts()[index], table.missing_tokens, true);
    }
}

void notify_case_variants(const Vocabulary& vocabulary, const ReadRequest& request) {
    constexpr std::size_t kMaxNoticeCount = 3;
    if (vocabulary.table->hash_bits != 0 || vocabulary.table->fold_case || request.options.keep_case) return;
    const Dictionary& entries = vocabulary.entries;
    const CaseIndex case_index(entries);
    std::size_t notice_count = 0;
    for (std::uint32_t entry = 0; entry < entries.size() && notice_count < kMaxNoticeCount && !case_index.empty();
         ++entry) {
        const TableColumn& column = vocabulary.table->columns[entries.group(entry) - 1];
        if (column.role != ColumnRole::categorical) continue;
        const auto variant = case_index.find(entries, entries.group(entry), fold_case(entries.text(entry)));
        if (variant.value_or(entry) == entry) continue;
        request.notify(format_text(
            "{} and {} in column {} differ only in letter case, and are separate categories; `fold_case` merges them",
            quote(entries.text(*variant)), quote(entries.text(entry)), quote(column.name)));
        ++notice_count;
    }
}

/// Returns `request` with a notice callback that drops the repeats of later passes.
ReadRequest deduplicate_notices(ReadRequest request) {
    if (!request.options.notice) return request;
    request.options.notice = [notice = request.options.notice,
                              sent = std::set<std::string>()](std::string_view text) mutable {
        if (sent.emplace(text).second) notice(text);
    };
    return request;
}

class SamplesReader {
public:
    SamplesReader(const Paths& paths, const ReadRequest& request, Schema schema)
        : paths_(paths),
          request_(deduplicate_notices(request)),
          schema_(std::move(schema)),
          pool_(resolve_thread_count(request.options.threads)) {}

    /// Returns nothing if the schema changed, which requires another pass.
    std::optional<Samples> run_pass() {
        RowSource source(paths_, request_, schema_, pool_, &spools_);
        if (!request_.communicator.is_single_rank()) broadcast_schema(source, schema_, request_.communicator, pool_);
        RowCollector collector(source, request_, schema_, pool_);
        while (collector.add_batch()) {
        }
        // Imputation marks empty columns as ignored, which is not a revision of the schema.
        const std::optional<TableSchema> provisional = schema_.vocabulary->table;
        RawRows rows = collector.take_rows();
        Buffer<std::uint32_t> key_counts = count_keys(rows, pool_);
        if (schema_.is_provisional_table()) {
            TableStatistics statistics = source.merge_statistics();
            add_dictionary_statistics(statistics, *schema_.vocabulary, key_counts, collector.get_label_words());
            InferredSchema inferred =
                infer_schema(*provisional, statistics, request_.options, schema_.labels.forces_words);
            if (!is_confirmed(*provisional, inferred, source)) {
                revise_schema(std::move(inferred), source.get_file_name());
                return std::nullopt;
            }
            source.report_errors();
            report_schema(inferred, source.get_file_name(), request_);
            schema_.mutable_vocabulary->table->number_style = inferred.table.number_style;
        }
        if (schema_.is_table() && schema_.stage != Schema::Stage::fixed) {
            notify_empty_columns(*schema_.vocabulary->table, request_);
            notify_case_variants(*schema_.vocabulary, request_);
        }
        return collector.pack_rows(std::move(rows), std::move(key_counts), schema_.vocabulary);
    }

private:
    [[nodiscard]] bool is_confirmed(const TableSchema& provisional, const InferredSchema& inferred,
                                    const RowSource& source) const {
        return is_encoding_equal(provisional, inferred.table) &&
               inferred.has_numeric_labels == (schema_.labels.kind == LabelReader::Kind::numbers) &&
               (source.get_invalid_record_count() == 0 || provisional.number_style == inferred.table.number_style);
    }

    void revise_schema(InferredSchema inferred, std::string_view file_name) {
        if (++provisional_pass_count_ == kMaxProvisionalPassCount) {
            report_schema(inferred, file_name, request_);
            schema_.stage = Schema::Stage::inferred;
        }
        schema_.mutable_vocabulary->entries = {};
        schema_.labels.kind = LabelReader::Kind::unknown;
        schema_.set_table(std::move(inferred.table), inferred.has_numeric_labels);
    }

    const Paths& paths_;
    ReadRequest request_;
    Schema schema_;
    ThreadPool pool_;
    PipeSpools spools_;
    int provisional_pass_count_ = 0;
};

}  // namespace

Samples read_samples(const Paths& paths, const ReadRequest& request, Schema schema) {
    if (auto samples = load_packed_samples(paths, request, schema)) return std::move(*samples);
    SamplesReader reader(paths, request, std::move(schema));
    for (;;) {
        if (auto samples = reader.run_pass()) return std::move(*samples);
    }
}

}  // namespace stampede
