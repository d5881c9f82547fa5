#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "stampede/dataset.hpp"
#include "stampede/model.hpp"
#include "stampede/online_options.hpp"
#include "stampede/options.hpp"
#include "stampede/read.hpp"

#pragma GCC visibility push(default)
namespace stampede {

struct OnlineProgress {
    std::size_t rows = 0;
    std::size_t features = 0;
    std::size_t nonzeros = 0;
    /// The progressive validation loss: the weighted mean over all rows, each scored before it was learned from.
    std::optional<double> loss;
    /// The same with exponentially decaying weights, over about the last 10,000.
    std::optional<double> recent_loss;
    /// The labels have arrived sorted or grouped, so the model mostly reflects the last rows. `train` is not affected.
    bool has_sorted_labels = false;
};

/// Learns from a stream, a row at a time and each row once, by normalized AdaGrad: columns need no scaling, and new
/// features may appear at any time. Memory depends only on the feature count. The same updates give the same model.
///
/// One thread at a time may update. Any other may call `model` and `progress` meanwhile.
class OnlineLearner {
public:
    /// `options` must name the loss, unless there is a model to start from. `l2` is 0 by default, and `step` scales
    /// the adaptive steps. Throws `UsageError` for an option that needs more than one pass.
    explicit OnlineLearner(const TrainOptions& options, const OnlineOptions& online = {});
    OnlineLearner(OnlineLearner&& other) noexcept;
    OnlineLearner& operator=(OnlineLearner&& other) noexcept;
    ~OnlineLearner();

    /// Learns from the rows in order. Throws `DataError`, having learned none of them, if a label is invalid.
    void update(const Dataset& batch);

    /// Learns from files, or from a pipe until it ends, parsing on other threads meanwhile. Some or all of the rows
    /// before one that fails have been learned. Later tables are read with the first one's columns.
    void update(const Paths& paths, const ReadOptions& reading = {});

    /// A copy of the current weights, which later updates do not change.
    [[nodiscard]] Model model() const;
    [[nodiscard]] OnlineProgress progress() const;

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace stampede
#pragma GCC visibility pop
