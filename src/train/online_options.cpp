#include "train/online_options.hpp"

#include "base/usage_errors.hpp"
#include "losses/loss_registry.hpp"
#include "options/loss_options.hpp"
#include "solvers/solver_registry.hpp"
#include "train/option_validation.hpp"

namespace stampede {
namespace {

void reject_batch_options(const TrainOptions& options) {
    reject_options({{"solver", !get_solver_descriptor(options.solver).supports(Capability::online)},
                    {"update", options.update.value_or(Update::adagrad) != Update::adagrad},
                    {"search_step", options.search_step},
                    {"schedule", options.schedule.has_value()},
                    {"decay", options.decay.has_value()},
                    {"shrink", options.shrink.has_value()},
                    {"momentum", options.momentum.has_value()},
                    {"batch_size", options.batch_size.value_or(1) != 1},
                    {"average", options.average.value_or(false)},
                    {"private_features=false", !options.private_features},
                    {"path_norm", options.path_norm.has_value()}},
                   "online learning always uses normalized AdaGrad; `step` scales its steps");
    reject_options({{"tol", options.tol != TrainOptions{}.tol},
                    {"gradient_tol", options.gradient_tol.has_value()},
                    {"step_tol", options.step_tol.has_value()},
                    {"max_epochs", options.max_epochs.value_or(1) != 1},
                    {"order", options.order.value_or(Order::cyclic) != Order::cyclic}},
                   "online learning reads each row once, in order; train without `online` for more epochs");
    reject_options(
        {{"checkpoint", options.checkpoint || options.checkpoint_seconds}, {"resume", options.resume.has_value()}},
        "online learning saves its model periodically; resume from that with `init`");
    reject_options({{"standardize", options.standardize}}, "online learning normalizes each column as it reads");
    reject_options({{"class_weight=balanced", options.balance_classes}},
                   "online learning does not know the class counts in advance; give CLASS=WEIGHT");
    reject_options({{"max_norm", options.max_norm.has_value()},
                    {"nonnegative", options.nonnegative},
                    {"proximal", options.proximal != nullptr}},
                   "online learning supports no constraint; use `l2` or `l1`");
    reject_options({{"history", options.history},
                    {"history_every", options.history_every.has_value()},
                    {"callback", static_cast<bool>(options.callback)}},
                   "online learning has no epochs; use the progressive loss");
}

}  // namespace

TrainOptions resolve_online_options(TrainOptions options, const OnlineOptions& online) {
    validate(options);
    reject_batch_options(options);
    options.loss = get_requested_loss(options.loss, options.custom_loss != nullptr);
    if (online.start && !options.loss) {
        const ModelSettings& earlier = online.start->settings();
        options.loss = earlier.loss;
        inherit_loss_parameters(options, earlier);
    }
    require_usage(options.loss.has_value(),
                  "online learning cannot infer the loss from the labels; give `loss=logistic` for classes, or "
                  "`loss=squared` for a regression target");
    validate_loss_options(*options.loss, options);
    validate_solver_options(Solver::sgd, {.loss = options.loss, .l2 = options.l2, .l1 = options.l1});
    return options;
}

}  // namespace stampede
