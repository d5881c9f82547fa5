#include "train/checkpoint.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <vector>

#include <xxhash.h>

#include "base/format.hpp"
#include "data/feature_space.hpp"
#include "data/pager.hpp"
#include "options/loss_options.hpp"
#include "stampede/error.hpp"
#include "stampede/output_file.hpp"
#include "train/setup.hpp"

namespace stampede {
namespace {

/// Increment this with any change to what a `serialize` member stores, unless the file version covers it.
constexpr int kStateVersion = 5;

template <class T>
std::uint64_t compute_digest(std::span<const T> values, std::uint64_t seed) {
    return XXH3_64bits_withSeed(values.data(), values.size_bytes(), seed);
}

std::uint64_t compute_digest(std::string_view text) {
    return compute_digest(std::span(text), 0);
}

/// Covers the rows, labels, weights and offsets, in order. A version 1 digest does not cover the low bits.
std::uint64_t compute_data_digest(const Samples& samples, bool covers_low_bits, const ThreadPool& pool) {
    constexpr std::size_t kRowsPerBlock = 4096;
    std::vector<std::uint64_t> blocks((samples.rows.count + kRowsPerBlock - 1) / kRowsPerBlock);
    pool.for_each(blocks.size(), [&](std::size_t block) {
        const Rows rows = samples.rows.slice(block * kRowsPerBlock,
                                             std::min(kRowsPerBlock, samples.rows.count - block * kRowsPerBlock));
        if (samples.pager) samples.pager->acquire_rows(block * kRowsPerBlock, rows.count);
        const std::size_t first = rows.get_first_entry();
        std::uint64_t seed = rows.width;
        if (covers_low_bits && rows.low_bits != nullptr)
            seed = compute_digest(std::span(rows.low_bits + first, rows.get_entry_count()), seed);
        if (!rows.is_dense())
            seed = compute_digest(std::span(rows.starts, rows.count + 1),
                                  compute_digest(std::span(rows.columns + first, rows.get_entry_count()), seed));
        blocks[block] = rows.values != nullptr
                            ? compute_digest(std::span(rows.values + first, rows.get_entry_count()), seed)
                            : seed;
    });
    std::uint64_t seed = compute_digest(std::span<const std::uint64_t>(blocks), 0);
    if (!samples.score_offsets.empty()) seed = compute_digest(samples.score_offsets, seed);
    return compute_digest(samples.labels.values,
                          compute_digest(samples.weights, compute_digest(samples.column_shifts, seed)));
}

/// Whether version 1 may have stored other floats for these rows, so that its digest cannot be reproduced. It imputed a
/// table's means in float, and shifted a dense column whose first values were over 16 ranges from zero.
bool may_differ_in_version_1(const Samples& samples) {
    const Rows& rows = samples.rows;
    if (samples.features->vocabulary->table) return true;
    if (!rows.is_dense() || rows.count == 0) return false;
    return std::ranges::any_of(std::views::iota(0UZ, rows.width), [&](std::size_t column) {
        const auto [low, high] = std::ranges::minmax(
            std::views::iota(0UZ, std::min(rows.count, 64UZ)) |
            std::views::transform([&](std::size_t row) { return rows.get_value(row * rows.width + column); }));
        return std::max(low, -high) > 16 * (high - low);
    });
}

template <class T>
double encode_optional(const std::optional<T>& value) {
    return value ? static_cast<double>(*value) : -1;
}

std::string describe_problem(const Targets& targets, const TrainOptions& options, const ModelSettings& problem) {
    std::vector<double> parameters{problem.huber_delta, problem.quantile, problem.l2, problem.l1};
    // The digests of version 1 cover only those four, so a later parameter is included unless it has its default.
    if (problem.tweedie_power != ModelSettings().tweedie_power) parameters.push_back(problem.tweedie_power);
    return format_text("{} {} {} {} {} {} {}", name_of(problem.loss), join(parameters, " "), problem.intercept,
                       format_number(encode_optional(options.max_norm)), options.nonnegative, options.standardize,
                       join(targets.classes, "\n"));
}

std::string describe_solver_settings(const Objective& objective, const TrainOptions& options) {
    const std::vector<double> values{encode_optional(options.update),    encode_optional(options.step),
                                     encode_optional(options.schedule),  encode_optional(options.decay),
                                     encode_optional(options.shrink),    encode_optional(options.momentum),
                                     encode_optional(options.average),   encode_optional(options.order),
                                     encode_optional(options.path_norm), encode_optional(options.batch_size)};
    return format_text("{} {} {} {} {} {} {} {}", STAMPEDE_VERSION, kStateVersion, name_of(options.solver),
                       options.seed, options.search_step, options.private_features, objective.get_layout().size(),
                       join(values, " "));
}

/// Collective.
std::uint64_t combine_rank_digests(std::uint64_t local_digest, const Communicator& communicator) {
    return communicator.is_single_rank()
               ? local_digest
               : compute_digest<std::uint64_t>(communicator.gather(std::vector{local_digest}), 0);
}

}  // namespace

TrainOptions restore_label_scaled_defaults(TrainOptions options, Loss loss, const MappedFile& resume_file,
                                           const ThreadPool& pool) {
    const LossDescriptor& descriptor = get_loss_descriptor(loss);
    if (!options.resume || descriptor.compute_l2_factor == nullptr) return options;
    ContainerReader reader(kCheckpointFile, resume_file.bytes, options.resume->string(), pool);
    reader.read_number<std::uint64_t>();  // The data digest.
    reader.read_number<std::uint64_t>();  // The problem digest.
    const ModelSettings saved = Model::from_bytes(reader.read_text()).settings();
    if (uses_default_l2(options)) options.l2 = saved.l2;
    for (const LossParameter& parameter : descriptor.parameters) {
        std::optional<double>& value = get_loss_option(options, parameter);
        if (parameter.has_label_units && !value) value = saved.*parameter.setting;
    }
    return options;
}

CheckpointStore::CheckpointStore(const Samples& samples, ModelObjective& model_objective, const TrainOptions& options,
                                 const ModelSettings& problem, const MappedFile& resume_file)
    : options_(options), communicator_(samples.communicator) {
    const Objective& objective = model_objective.get_objective();
    const std::string problem_text = describe_problem(model_objective.get_targets(), options, problem);
    const std::string solver_text = describe_solver_settings(objective, options);
    communicator_.require_identical(std::as_bytes(std::span<const char>(problem_text + solver_text)),
                                    "their options or their version");
    if (!options.checkpoint && !options.resume) return;
    // Fails before the fit if the file cannot be written.
    if (options.checkpoint && communicator_.get_rank() == 0) const OutputFile writability_check(*options.checkpoint);
    data_digest_ = combine_rank_digests(compute_data_digest(samples, true, objective.get_pool()), communicator_);
    problem_digest_ = combine_rank_digests(
        compute_digest<double>(model_objective.get_targets().weights, compute_digest(problem_text)), communicator_);
    const std::size_t worker_count =
        get_solver_descriptor(problem.solver).is_thread_count_invariant ? 0 : objective.get_pool().get_worker_count();
    solver_digest_ =
        combine_rank_digests(compute_digest(std::span<const char>(solver_text), worker_count), communicator_);
    if (!options.resume) return;

    const std::string name = options.resume->string();
    communicator_.require_identical(std::as_bytes(std::span(resume_file.bytes)), "their copies of " + name);
    ContainerReader reader(kCheckpointFile, resume_file.bytes, name, objective.get_pool());
    const bool is_version_1 = reader.get_version() == 1;
    const bool is_same_data =
        reader.read_number<std::uint64_t>() ==
        (is_version_1 ? combine_rank_digests(compute_data_digest(samples, false, objective.get_pool()), communicator_)
                      : data_digest_);
    // The fit then resumes from the checkpoint's model, which is a valid start for any data.
    if (!is_same_data && !(is_version_1 && communicator_.any(may_differ_in_version_1(samples)))) {
        throw DataError(name +
                        ": the checkpoint was written for other data or another rank count; use `init` to start from a "
                        "model on new data");
    }
    if (reader.read_number<std::uint64_t>() != problem_digest_) {
        throw DataError(
            name +
            ": the checkpoint was written for another loss, penalty or class weights; repeat the original options");
    }
    const std::string_view model = reader.read_text();
    // A version 1 state has objective values of the rounded rows, which centering can make very different.
    const bool is_state_stale = is_version_1 && objective.get_linear_access() != nullptr &&
                                objective.get_linear_access()->get_conditioning().is_centered() &&
                                communicator_.any(samples.rows.low_bits != nullptr);
    if (reader.read_number<std::uint64_t>() == solver_digest_ && is_same_data && !is_state_stale) {
        for (std::size_t rank = 0; rank <= communicator_.get_rank(); ++rank)
            state_ = {reader.read_text(), reader.get_version()};
    } else {
        model_ = Model::from_bytes(model);
    }
}

void CheckpointStore::save_checkpoint(const Model& model, std::string_view state) const {
    if (communicator_.get_rank() != 0)
        return communicator_.for_each_rank(state, [](std::size_t /*rank*/, std::string_view /*state*/) {});
    OutputFile file(*options_.checkpoint);
    const auto sink = [&](std::string_view block) { file.write(block); };
    ContainerWriter writer(kCheckpointFile, sink);
    writer.write_number(data_digest_);
    writer.write_number(problem_digest_);
    writer.write_text(model.to_bytes());
    writer.write_number(solver_digest_);
    communicator_.for_each_rank(
        state, [&](std::size_t /*rank*/, std::string_view rank_state) { writer.write_text(rank_state); });
    writer.write_checksum();
    file.commit();
}

}  // namespace stampede
