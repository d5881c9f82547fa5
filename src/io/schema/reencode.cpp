#include "io/schema/reencode.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "data/feature_encoder.hpp"
#include "data/limits.hpp"
#include "data/pack.hpp"
#include "data/pager.hpp"
#include "io/schema/reencoding_plan.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

using Kind = ReencodingPlan::Feature::Kind;

/// Decodes stored rows into fields, and passes them to a `FeatureEncoder`. One instance per thread.
class RowReencoder {
public:
    RowReencoder(const Samples& stored, const ReencodingPlan& plan, const CaseIndex& case_index,
                 const std::string& source_name)
        : stored_(stored),
          plan_(plan),
          table_(*plan.vocabulary.table),
          source_name_(source_name),
          encoder_(plan.vocabulary, {.missing_tokens = table_.missing_tokens, .case_index = &case_index}),
          blank_fields_(table_.columns.size()) {
        for (const std::uint32_t column : plan.empty_columns) blank_fields_[column].is_missing = true;
    }

    /// Also writes the rows' weights and offsets to `output`.
    void encode_rows(std::size_t begin, std::size_t end, RowBlock& block, const RawRows& output) {
        if (stored_.pager) stored_.pager->acquire_rows(begin, end - begin);
        block.clear();
        encoder_.start_block(block);
        block.uniform = false;
        for (std::size_t row = begin; row < end; ++row) {
            decode_fields(row);
            numbers_.clear();
            for (const std::uint32_t column : encoder_.get_numeric_columns()) numbers_.push_back(get_number(column));
            encoder_.load_strings(1, [&](std::size_t /*row*/, std::size_t index) {
                return get_string(encoder_.get_string_columns()[index]);
            });
            if (const RowStatus status = encoder_.encode_row(0, numbers_.data()); !status)
                throw DataError(format_text("{}: row {}: {}", source_name_, row + 1, status.error().message));
            encoder_.commit_row(1);
            block.reserve_capacity(block.get_entry_count() + unchanged_entries_.size());
            for (const auto& [key, value] : unchanged_entries_) {
                block.keys[block.starts.back()] = key;
                block.values[block.starts.back()++] = value;
            }
            for (const std::uint32_t column : plan_.row_value_columns) write_row_value(row, column, output);
        }
    }

private:
    struct Field {
        double number = 0;
        bool is_missing = false;
        std::string text{};
    };

    void decode_fields(std::size_t row) {
        fields_ = blank_fields_;
        unchanged_entries_.clear();
        stored_.rows.slice(row, 1).for_each_in_row([&](std::size_t stored_column, double value) {
            if (!stored_.column_shifts.empty()) value += stored_.column_shifts[stored_column];
            const ReencodingPlan::Feature& feature = plan_.features[stored_column];
            if (value == 0 || feature.kind == Kind::unused) return;
            Field& field = fields_[feature.column];
            if (feature.kind == Kind::unchanged) {
                unchanged_entries_.emplace_back(feature.key, value);
            } else if (feature.kind == Kind::missing) {
                field.is_missing = true;
            } else if (feature.kind == Kind::word) {
                (field.text += feature.text) += ' ';
            } else {
                field.number = feature.kind == Kind::number ? value : feature.number;
                field.text = feature.text;
            }
        });
    }

    [[nodiscard]] double get_number(std::uint32_t column) const {
        return fields_[column].is_missing ? std::numeric_limits<double>::quiet_NaN() : fields_[column].number;
    }

    std::string_view get_string(std::uint32_t column) {
        Field& field = fields_[column];
        if (field.is_missing) return {};
        // The period keeps a text without words, or with the single word "null", from reading as missing.
        if (table_.columns[column].role == ColumnRole::text && (field.text.empty() || field.text.ends_with(' ')))
            return field.text += '.';
        const auto categories = plan_.numeric_categories.find(column);
        if (categories == plan_.numeric_categories.end()) return field.text;
        const auto category = categories->second.find(static_cast<float>(field.number));
        return category != categories->second.end() ? category->second : field.text = to_text(field.number);
    }

    void write_row_value(std::size_t row, std::uint32_t column, const RawRows& output) const {
        const ColumnRole role = table_.columns[column].role;
        const double value = role == ColumnRole::exposure ? std::log(get_number(column)) : get_number(column);
        if (!std::isfinite(value) || (role == ColumnRole::weight && value < 0)) {
            throw DataError(format_text("{}: row {} has the invalid {} {}", source_name_, row + 1, name_of(role),
                                        get_number(column)));
        }
        role == ColumnRole::weight ? output.weights.data()[row] = value : output.score_offsets.data()[row] += value;
    }

    const Samples& stored_;
    const ReencodingPlan& plan_;
    const TableSchema& table_;
    const std::string& source_name_;
    FeatureEncoder encoder_;
    std::vector<Field> blank_fields_;  ///< By target column, like `fields_`.
    std::vector<Field> fields_;
    std::vector<double> numbers_;
    std::vector<std::pair<std::uint32_t, double>> unchanged_entries_;
};

/// Returns rows with the labels, weights and offsets of `stored`, and no features yet.
RawRows allocate_rows(const Samples& stored, const ReencodingPlan& plan) {
    constexpr std::size_t kBytesPerEntry = 20;  // 8 in the stored rows and 12 in the new ones.
    RawRows rows;
    const auto copy_array = [](std::span<const double> source, MappedArray<double>& destination) {
        destination.resize(source.size());
        std::ranges::copy(source, destination.data());
    };
    if (stored.memory && stored.rows.get_entry_count() * kBytesPerEntry > get_row_memory_limit(*stored.memory))
        rows.spill();
    copy_array(stored.labels.values, rows.labels);
    copy_array(stored.weights, rows.weights);
    if (plan.keeps_score_offsets) copy_array(stored.score_offsets, rows.score_offsets);
    for (const std::uint32_t column : plan.row_value_columns) {
        const bool is_weight = plan.vocabulary.table->columns[column].role == ColumnRole::weight;
        (is_weight ? rows.weights : rows.score_offsets).resize(stored.rows.count);
    }
    rows.starts.resize(stored.rows.count + 1);
    rows.may_have_zeros = true;
    return rows;
}

/// Appends `blocks` to `rows`, and their new dictionary entries to `vocabulary`.
void append_blocks(std::span<const RowBlock> blocks, RawRows& rows, Vocabulary& vocabulary, const ThreadPool& pool) {
    std::vector<std::vector<std::uint32_t>> new_keys(blocks.size());
    std::vector<std::size_t> first_rows;
    std::vector<std::size_t> first_entries{rows.get_start(rows.count)};
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        const Dictionary& entries = blocks[index].new_entries;
        for (std::size_t entry = 0; entry < entries.size(); ++entry)
            new_keys[index].push_back(vocabulary.direct_key_count +
                                      vocabulary.entries.add(entries.group(entry), entries.text(entry)));
        first_rows.push_back(std::exchange(rows.count, rows.count + blocks[index].get_row_count()));
        first_entries.push_back(first_entries.back() + blocks[index].get_entry_count());
    }
    rows.keys.resize(first_entries.back());
    rows.values.resize(first_entries.back());
    rows.low_bits.resize(first_entries.back());
    pool.for_each(blocks.size(), [&](std::size_t index) {
        const RowBlock& block = blocks[index];
        for (std::size_t row = 1; row <= block.get_row_count(); ++row)
            rows.starts.data()[first_rows[index] + row] = first_entries[index] + block.starts[row];
        for (std::size_t entry = 0; entry < block.get_entry_count(); ++entry) {
            const std::uint32_t key = block.keys[entry];
            rows.keys.data()[first_entries[index] + entry] =
                key < RowBlock::kNewKeyFlag ? key : new_keys[index][key - RowBlock::kNewKeyFlag];
            rows.set_value(first_entries[index] + entry, block.values[entry]);
        }
    });
    rows.release();
}

}  // namespace

std::optional<Samples> reencode_samples(const Samples& stored, const Vocabulary& target, const std::string& source_name,
                                        bool needs_labels, std::optional<int> threads) {
    constexpr std::size_t kEntriesPerBlock = std::size_t{1} << 16U;
    if (!stored.features->vocabulary->table || !target.table || is_encoded_as(stored, target)) return std::nullopt;
    const ThreadPool pool(resolve_thread_count(threads));
    ReencodingPlan plan = plan_reencoding(stored, target, source_name, needs_labels);
    const CaseIndex case_index = target.table->hash_bits == 0 ? CaseIndex(target.entries) : CaseIndex();
    RawRows rows = allocate_rows(stored, plan);

    const std::size_t row_count = stored.rows.count;
    const std::size_t block_size =
        kEntriesPerBlock / (stored.rows.get_entry_count() / std::max<std::size_t>(row_count, 1) + 1) + 1;
    std::vector<RowBlock> blocks(pool.get_thread_count());
    while (rows.count < row_count) {
        pool.for_each(blocks.size(), [&](std::size_t index) {
            const std::size_t begin = std::min(row_count, rows.count + index * block_size);
            RowReencoder(stored, plan, case_index, source_name)
                .encode_rows(begin, std::min(row_count, begin + block_size), blocks[index], rows);
        });
        append_blocks(blocks, rows, plan.vocabulary, pool);
    }

    plan.vocabulary.table = target.table;
    rows.key_bound = plan.vocabulary.direct_key_count + plan.vocabulary.entries.size();
    const bool is_on_disk = rows.is_on_disk();
    auto key_counts = count_keys(rows, pool);
    Samples samples =
        pack(std::move(rows), std::move(key_counts), std::make_shared<Vocabulary>(std::move(plan.vocabulary)), pool);
    samples.labels.words = stored.labels.words;
    samples.labels.spelling_counts = stored.labels.spelling_counts;
    samples.memory = stored.memory;
    if (is_on_disk) samples.pager = std::make_shared<Pager>(samples, *stored.memory, pool.get_thread_count());
    return samples;
}

}  // namespace stampede
