#include "stampede/validation.hpp"

#include <vector>

#include "data/samples.hpp"
#include "stampede/error.hpp"
#include "stampede/metrics.hpp"

namespace stampede {
namespace {

struct BestEpoch {
    Model model;
    Progress progress;
    double valid_loss = 0;
};

/// Every rank returns rank 0's value, so that all stop at the same epoch and select the same model.
double compute_validation_loss(const Dataset& valid, const Model& model, std::optional<int> threads,
                               const Communicator& communicator) {
    const auto loss = evaluate(model, valid, threads).loss;
    if (!loss)
        throw UsageError("a model cannot evaluate a user-defined loss; compute the validation loss in the callback");
    return communicator.sum(communicator.get_rank() == 0 ? *loss : 0);
}

}  // namespace

ValidatedFit train_validated(const Dataset& data, const Dataset& valid, const TrainOptions& options,
                             const ValidationOptions& validation) {
    check_options(validation_option_table(), validation);
    if (validation.patience && (options.checkpoint || options.resume)) {
        throw UsageError("a checkpoint does not store the best epoch; remove `patience`, or continue with `init`");
    }
    std::vector<Progress> history;
    std::optional<BestEpoch> best;
    bool reached_epoch_limit = false;

    auto monitored_options = options;
    monitored_options.history = true;  // Any epoch may be the best one, so each needs its objective.
    monitored_options.callback = [&](Progress progress) {
        const Model model = progress.model();
        progress.valid_loss = compute_validation_loss(valid, model, options.threads, data.samples().communicator);
        const bool should_continue = !options.callback || options.callback(progress);
        progress.model = nullptr;
        if (options.history) history.push_back(progress);
        if (!validation.patience) return should_continue;
        if (!best || *progress.valid_loss < best->valid_loss) best = {model, progress, *progress.valid_loss};
        reached_epoch_limit = progress.epoch - best->progress.epoch >= *validation.patience;
        return should_continue && !reached_epoch_limit;
    };
    auto fit = validation.start ? train(data, monitored_options, *validation.start) : train(data, monitored_options);
    fit.summary.history = std::move(history);

    const double last_loss = compute_validation_loss(valid, fit.model, options.threads, data.samples().communicator);
    const std::size_t last_epoch = fit.summary.epochs;
    if (!best || (!reached_epoch_limit && last_loss <= best->valid_loss))
        return {std::move(fit), last_epoch, last_loss};

    fit.model = best->model;
    fit.summary.objective = best->progress.objective.value();
    fit.summary.gap = best->progress.gap;
    fit.summary.stop = Stop::early_stopping;
    return {std::move(fit), best->progress.epoch, best->valid_loss};
}

}  // namespace stampede
