#include "io/schema/schema_sync.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "io/serialization/binary_container.hpp"
#include "io/serialization/feature_fields.hpp"
#include "io/weight_file.hpp"

namespace stampede {
namespace {

using HintBytes = std::array<char, sizeof(TableColumn::Hints)>;

constexpr FileKind kMessage{"\x89stampede ranks\n", "message", kModelFile.version};

std::string serialize_message(FunctionRef<void(ContainerWriter&)> write) {
    std::string message;
    const auto sink = [&](std::string_view block) { message += block; };
    ContainerWriter writer(kMessage, sink);
    write(writer);
    writer.write_checksum();
    return message;
}

ContainerReader open_message(std::string_view message, const ThreadPool& pool) {
    return {kMessage, message, "another rank", pool};
}

void write_schema(const Schema& schema, ContainerWriter& writer) {
    write_features({.vocabulary = schema.vocabulary, .keys = {}, .columns = {}}, writer);
    writer.write_number(schema.vocabulary->direct_key_count);
    writer.write_number(static_cast<std::uint8_t>(schema.labels.kind));
    writer.write_number(static_cast<std::uint8_t>(schema.labels.forces_words));
    if (!schema.is_table()) return;
    for (const TableColumn& column : schema.vocabulary->table->columns) writer.write_text(view_bytes(column.hints));
}

void read_schema(ContainerReader reader, Schema& schema) {
    schema.set_mutable_vocabulary(*read_features(reader)->vocabulary);
    schema.mutable_vocabulary->direct_key_count = reader.read_number<std::uint32_t>();
    schema.labels.kind = reader.read_enum(LabelReader::Kind::classes);
    schema.labels.forces_words = reader.read_enum(true);
    if (!schema.is_table()) return;
    for (TableColumn& column : schema.mutable_vocabulary->table->columns)
        column.hints = std::bit_cast<TableColumn::Hints>(read_from_bytes<HintBytes>(reader.read_text()));
}

}  // namespace

void broadcast_schema(RowSource& source, Schema& schema, const Communicator& communicator, const ThreadPool& pool) {
    for (std::size_t root = 0; root < communicator.get_rank_count() && !schema.vocabulary; ++root) {
        std::string message;
        if (communicator.get_rank() == root && source.open_next_file())
            message = serialize_message([&](ContainerWriter& writer) { write_schema(schema, writer); });
        message = communicator.broadcast(std::move(message), root);
        if (communicator.get_rank() != root && !message.empty()) read_schema(open_message(message, pool), schema);
    }
}

void merge_rank_dictionaries(RawRows& rows, Vocabulary& vocabulary, const ThreadPool& pool) {
    const std::string local_message =
        serialize_message([&](ContainerWriter& writer) { write_entries(vocabulary.entries, writer); });
    // Rank 0's dictionary is already a prefix of the merged one.
    if (rows.communicator.get_rank() > 0) vocabulary.entries.clear();
    const std::uint32_t direct_key_count = vocabulary.direct_key_count;
    std::vector<std::uint32_t> merged_keys;
    rows.communicator.for_each_rank(local_message, [&](std::size_t rank, std::string_view message) {
        if (rank == 0 && rows.communicator.get_rank() == 0) return;
        ContainerReader reader = open_message(message, pool);
        for (std::size_t remaining = reader.read_count(); remaining > 0; --remaining) {
            const auto group = reader.read_number<std::uint32_t>();
            const std::uint32_t key = direct_key_count + vocabulary.entries.add(group, reader.read_text());
            if (rank == rows.communicator.get_rank()) merged_keys.push_back(key);
        }
    });
    rows.key_bound = vocabulary.entries.size() > 0
                         ? direct_key_count + vocabulary.entries.size()
                         : std::ranges::max(rows.communicator.gather(std::vector{rows.key_bound}));
    // Uniform rows store no keys, although a skipped row may have added entries.
    if (merged_keys.empty() || rows.is_uniform()) return;
    rows.sweep(pool, [&](std::size_t begin, std::size_t end, std::size_t /*part*/) {
        for (auto& key : std::span(rows.keys.data() + rows.get_start(begin), rows.keys.data() + rows.get_start(end))) {
            if (key >= direct_key_count) key = merged_keys[key - direct_key_count];
        }
    });
}

void merge_rank_label_words(RawRows& rows, LabelWords& words, std::string_view file_name, const ThreadPool& pool) {
    const std::string local_message = serialize_message([&](ContainerWriter& writer) {
        writer.write_texts(words.get_words());
        writer.write_array<std::size_t>(words.get_row_counts());
    });
    words.clear();
    std::vector<double> merged_indices;
    rows.communicator.for_each_rank(local_message, [&](std::size_t rank, std::string_view message) {
        ContainerReader reader = open_message(message, pool);
        const std::vector<std::string> rank_words = reader.read_texts();
        const auto counts = reader.read_array<std::size_t>();
        for (std::size_t word = 0; word < rank_words.size(); ++word) {
            const std::uint32_t merged_index = words.add_word(rank_words[word], counts[word], file_name);
            if (rank == rows.communicator.get_rank()) merged_indices.push_back(merged_index);
        }
    });
    for (double& label : rows.labels.span()) label = merged_indices[static_cast<std::size_t>(label)];
}

void read_shard_weights(RawRows& rows, const ReadRequest& request) {
    const std::vector<std::size_t> counts = request.communicator.gather(std::vector{rows.count});
    WeightFile file(request.options.weight_file.value());
    std::vector<double> local_weights;
    std::vector<double> other_weights;
    for (const std::size_t rank : request.sharding.get_group_ranks())
        file.read_weights(counts[rank], rank == request.communicator.get_rank() ? local_weights : other_weights);
    file.check_end_of_file();
    rows.weights.resize(rows.count);
    std::ranges::copy(local_weights, rows.weights.data());
}

}  // namespace stampede
