#include "io/formats/binary.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "base/usage_errors.hpp"
#include "data/limits.hpp"
#include "data/pager.hpp"
#include "io/read_option_checks.hpp"
#include "io/schema/initial_schema.hpp"
#include "io/schema/reencode.hpp"
#include "io/serialization/binary_container.hpp"
#include "io/serialization/feature_fields.hpp"
#include "stampede/error.hpp"
#include "stampede/output_file.hpp"

namespace stampede {
namespace {

/// Validates the arrays of a file. A forged file can have a correct checksum, and must not cause out-of-bounds reads.
class ArrayChecker {
public:
    ArrayChecker(const ContainerReader& reader, const Mapping& mapping, const ThreadPool& pool)
        : reader_(reader), mapping_(mapping), pool_(pool) {}

    template <class Predicate>
    void require_each(std::size_t size, const Predicate& predicate) const {
        constexpr std::size_t kWindowSize = std::size_t{1} << 22U;
        for (std::size_t first = 0; first < size; first += kWindowSize) {
            pool_.for_each_range(std::min(kWindowSize, size - first), [&](std::size_t begin, std::size_t end) {
                unsigned failed = 0;
                for (std::size_t index = first + begin; index < first + end; ++index)
                    failed |= predicate(index) ? 0U : 1U;
                reader_.require(failed == 0);
            });
            mapping_.release();
        }
    }

    template <class Real>
    void require_finite(std::span<const Real> values) const {
        require_each(values.size(),
                     [=](std::size_t index) { return std::abs(values[index]) <= std::numeric_limits<Real>::max(); });
    }

private:
    const ContainerReader& reader_;
    const Mapping& mapping_;
    const ThreadPool& pool_;
};

Rows read_rows(ContainerReader& reader, const ArrayChecker& checker, std::size_t count, std::size_t width) {
    const auto starts = reader.read_array<std::uint64_t>();
    const auto columns = reader.read_array<std::uint32_t>();
    const auto values = reader.read_array<float>();
    checker.require_finite(values);
    const auto low_bits =
        reader.get_version() >= 2 ? reader.read_array<std::int32_t>() : std::span<const std::int32_t>();
    reader.require(low_bits.empty() || low_bits.size() == values.size());
    checker.require_each(low_bits.size(),
                         [=](std::size_t entry) { return values[entry] != 0 || low_bits[entry] == 0; });
    const std::int32_t* low_bits_data = low_bits.empty() ? nullptr : low_bits.data();
    if (starts.empty()) {
        reader.require(width > 0 && values.size() == count * width);
        return {count, width, nullptr, nullptr, values.data(), low_bits_data};
    }
    reader.require(starts.size() == count + 1 && starts.front() == 0 && starts.back() == columns.size());
    reader.require(values.empty() || values.size() == columns.size());
    checker.require_each(count, [=](std::size_t row) {
        return starts[row] <= starts[row + 1] && starts[row + 1] - starts[row] <= width;
    });
    checker.require_each(columns.size(), [=, bound = static_cast<std::uint32_t>(width)](std::size_t index) {
        return columns[index] < bound;
    });
    return {count, width, starts.data(), columns.data(), values.empty() ? nullptr : values.data(), low_bits_data};
}

void select_shard(Samples& samples, const Communicator& communicator) {
    const std::size_t first = samples.rows.count * communicator.get_rank() / communicator.get_rank_count();
    const std::size_t count =
        samples.rows.count * (communicator.get_rank() + 1) / communicator.get_rank_count() - first;
    samples.rows = samples.rows.slice(first, count);
    samples.labels.values = samples.labels.values.subspan(first, count);
    if (!samples.weights.empty()) samples.weights = samples.weights.subspan(first, count);
    if (!samples.score_offsets.empty()) samples.score_offsets = samples.score_offsets.subspan(first, count);
    // The counts cover the whole file, and the ranks add theirs up.
    if (communicator.get_rank() > 0) samples.labels.spelling_counts.clear();
    samples.set_communicator(communicator);
}

Samples read_data_file(const MappedFile& file, const std::filesystem::path& path, const ThreadPool& pool) {
    ContainerReader reader(kDataFile, file.bytes, path.string(), pool, file.mapping.get());
    const ArrayChecker checker(reader, *file.mapping, pool);

    Samples samples;
    samples.features = read_features(reader);
    samples.nonzeros = reader.read_number<std::uint64_t>();
    samples.column_nonzero_counts = reader.read_array<std::uint64_t>();
    samples.column_shifts = reader.read_array<double>();
    samples.labels.words = reader.read_texts();
    samples.labels.values = reader.read_array<double>();
    samples.weights = reader.read_array<double>();
    if (reader.get_version() >= 2) {
        samples.score_offsets = reader.read_array<double>();
        for (std::size_t remaining = reader.read_count(); remaining > 0; --remaining) {
            const std::string spelling(reader.read_text());
            samples.labels.spelling_counts[spelling] = reader.read_number<std::uint64_t>();
        }
    }
    const std::size_t count = samples.labels.values.size();
    const std::size_t width = samples.features->keys.size();
    samples.rows = read_rows(reader, checker, count, width);

    reader.require(count > 0 && samples.column_nonzero_counts.size() == (samples.rows.is_dense() ? 0 : width));
    reader.require((samples.column_shifts.empty() || samples.column_shifts.size() == width) &&
                   (samples.weights.empty() || samples.weights.size() == count));
    reader.require(samples.score_offsets.empty() || samples.score_offsets.size() == count);
    for (const auto values : {samples.column_shifts, samples.labels.values, samples.weights, samples.score_offsets})
        checker.require_finite(values);
    checker.require_each(samples.column_nonzero_counts.size(),
                         [&](std::size_t column) { return samples.column_nonzero_counts[column] - 1 < count; });
    checker.require_each(samples.weights.size(), [&](std::size_t row) { return samples.weights[row] >= 0; });
    checker.require_each(samples.labels.words.empty() ? 0 : count, [&](std::size_t row) {
        return samples.labels.values[row] >= 0 &&
               samples.labels.values[row] < static_cast<double>(samples.labels.words.size());
    });

    samples.mappings = {file.mapping};
    return samples;
}

}  // namespace

Samples open_data_file(const std::filesystem::path& path, const ReadRequest& request, const Schema& schema) {
    const ReadOptions& options = request.options;
    reject_options({{"keep", !request.passthrough_columns.empty()}},
                   "the binary data format stores features, not fields");
    // `read_like` may receive the options of the text that the schema came from.
    if (schema.stage != Schema::Stage::fixed || !schema.mutable_vocabulary) {
        validate_read_options(options);
        reject_text_options(options, path.string() + " is in the binary data format, whose schema is fixed");
    }
    const ThreadPool pool(resolve_thread_count(options.threads));
    const MappedFile file = map_file(path);
    Samples samples = read_data_file(file, path, pool);
    const std::size_t row_count = samples.rows.count;
    const std::uint64_t memory = options.memory ? *options.memory : get_memory_limit();
    samples.memory = memory;
    const auto create_pager_if_needed = [&](std::size_t shard_count) {
        if (samples.rows.count > 0 && (samples.pager || file.bytes.size() / shard_count > get_row_memory_limit(memory)))
            samples.pager = std::make_shared<Pager>(samples, memory, pool.get_thread_count());
    };
    if (const Vocabulary* target = schema.vocabulary ? schema.vocabulary.get() : find_inherited_vocabulary(options)) {
        create_pager_if_needed(1);
        if (auto reencoded = reencode_samples(samples, *target, path.string(), schema.has_labels(), options.threads))
            samples = std::move(*reencoded);
    }
    select_shard(samples, request.communicator);
    create_pager_if_needed(request.communicator.get_rank_count());
    if (options.progress) options.progress({row_count, file.bytes.size(), file.bytes.size()});
    return samples;
}

void Dataset::save(const std::filesystem::path& path) const {
    constexpr std::size_t kBlocksPerRelease = 8;
    const Samples& samples = *samples_;
    if (!samples.communicator.is_single_rank())
        throw UsageError("one rank's shard cannot be saved; convert the data in one process");
    OutputFile file(path);
    std::size_t block_count = 0;
    const auto sink = [&](std::string_view block) {
        file.write(block);
        if (samples.pager && ++block_count % kBlocksPerRelease == 0) samples.pager->release();
    };
    ContainerWriter writer(kDataFile, sink);
    write_features(*samples.features, writer);
    writer.write_count(samples.nonzeros);
    writer.write_array(samples.column_nonzero_counts);
    writer.write_array(samples.column_shifts);
    writer.write_texts(samples.labels.words);
    writer.write_array(samples.labels.values);
    writer.write_array(samples.weights);
    writer.write_array(samples.score_offsets);
    writer.write_count(samples.labels.spelling_counts.size());
    for (const auto& [spelling, row_count] : samples.labels.spelling_counts) {
        writer.write_text(spelling);
        writer.write_number(row_count);
    }
    const Rows& rows = samples.rows;
    writer.write_array<std::uint64_t>({rows.starts, rows.is_dense() ? 0 : rows.count + 1});
    writer.write_array<std::uint32_t>({rows.columns, rows.is_dense() ? 0 : rows.get_entry_count()});
    writer.write_array<float>({rows.values, rows.values == nullptr ? 0 : rows.get_entry_count()});
    writer.write_array<std::int32_t>({rows.low_bits, rows.low_bits == nullptr ? 0 : rows.get_entry_count()});
    writer.write_checksum();
    file.commit();
}

}  // namespace stampede
