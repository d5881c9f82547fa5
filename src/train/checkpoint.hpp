#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/samples.hpp"
#include "io/serialization/binary_container.hpp"
#include "models/model_objective.hpp"
#include "solvers/solver_loop.hpp"
#include "stampede/model.hpp"
#include "stampede/options.hpp"

namespace stampede {

/// When resuming, sets each empty option whose default depends on the label scale to the value in the checkpoint. The
/// fit then continues on the same objective, even if the release that began it had other defaults.
TrainOptions restore_label_scaled_defaults(TrainOptions options, Loss loss, const MappedFile& resume_file,
                                           const ThreadPool& pool);

/// Reads and writes a fit's checkpoints. A file has digests of the data and the problem, the current model, and the
/// solver's state with a digest of the solver's settings. Every later version can read the model. Rank 0 writes the
/// states of all ranks to one file, so that they always belong to the same epoch.
class CheckpointStore {
public:
    /// Reads `resume_file`, which must outlive the store, if `options.resume` is set. Throws `DataError` if it was
    /// written for other data or another problem, and `UsageError` if the ranks have different files or options.
    CheckpointStore(const Samples& samples, ModelObjective& model_objective, const TrainOptions& options,
                    const ModelSettings& problem, const MappedFile& resume_file);

    /// The state to resume from, if the version, the thread count and the solver's settings match.
    [[nodiscard]] std::optional<SavedState> get_state() const { return state_; }
    /// If they do not match, the model to start from.
    [[nodiscard]] const Model* get_model() const { return model_ ? &*model_ : nullptr; }

    void save_checkpoint(const Model& model, std::string_view state) const;

private:
    const TrainOptions& options_;
    Communicator communicator_;
    std::uint64_t data_digest_ = 0;
    std::uint64_t problem_digest_ = 0;
    std::uint64_t solver_digest_ = 0;
    std::optional<SavedState> state_;
    std::optional<Model> model_;
};

}  // namespace stampede
