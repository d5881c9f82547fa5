#include "base/format.hpp"
#include "base/text.hpp"
#include "stampede/error.hpp"
#include "stampede/option_table.hpp"
#include "stampede/options.hpp"

namespace stampede {
namespace {

constexpr std::string_view kProblem = "Problem";
constexpr std::string_view kSolver = "Solver";
constexpr std::string_view kStopping = "Stopping";
constexpr std::string_view kResuming = "Resuming";
constexpr std::string_view kSteps = "Steps";

constexpr int kMaxThreadCount = 4096;

/// `custom` is not a choice, since it needs a `CustomLoss` object.
Option<TrainOptions> make_loss_option() {
    const auto choices = names_of(Loss{}).first(static_cast<std::size_t>(Loss::custom));
    return {{"loss", kProblem, "NAME", "Loss function (logistic for class labels, otherwise squared)", choices},
            [=](TrainOptions& options, std::string_view text) {
                options.loss = static_cast<Loss>(parse_choice("loss", text, choices));
            }};
}

/// A class name may contain '=' or ',', so the weight is the text after the last '=' of an item.
void set_class_weights(TrainOptions& options, std::string_view text) {
    if (text == "balanced") {
        options.balance_classes = true;
        return;
    }
    std::string name;
    for (const auto item : split_list(text)) {
        const auto equals = item.rfind('=');
        name += item.substr(0, equals);
        if (equals == std::string_view::npos) {
            name += ',';
            continue;
        }
        if (!options.class_weight.emplace(name, parse_number("class-weight", item.substr(equals + 1))).second) {
            throw UsageError(format_text("`class_weight` gives class {} two weights", quote(name)));
        }
        name.clear();
    }
    if (!name.empty()) {
        throw UsageError(format_text("`class_weight` takes 'balanced' or CLASS=WEIGHT,..., not {}", quote(text)));
    }
}

Option<TrainOptions> make_class_weight_option() {
    return {{"class-weight", kProblem, "SPEC", "Class weights: 'balanced', or CLASS=WEIGHT,...", {}, true},
            set_class_weights,
            [](const TrainOptions& options) {
                for (const auto& [name, weight] : options.class_weight)
                    check_range("class-weight", weight, at_least(0));
            }};
}

}  // namespace

OptionTable<TrainOptions> train_option_table() {
    using T = TrainOptions;
    return {
        make_loss_option(),
        option(&T::l2,
               {"l2", kProblem, "X",
                "L2 penalty (1/rows, which is C = 1; follows the label scale for huber and quantile; 0 with `l1`)"},
               at_least(0)),
        option(&T::l1, {"l1", kProblem, "X", "L1 penalty, which makes weights exactly zero (0)"}, at_least(0)),
        flag(&T::intercept, {"no-intercept", kProblem, "", "Fit no intercept"}, false),
        flag(&T::standardize,
             {"standardize", kProblem, "", "Penalize each weight in units of its feature's standard deviation"}),
        flag(&T::nonnegative, {"nonnegative", kProblem, "", "Constrain every weight to be at least zero"}),
        option(&T::max_norm, {"max-norm", kProblem, "X", "Constrain the L2 norm of the weights to be at most X"},
               above(0)),
        option(&T::huber_delta,
               {"huber-delta", kProblem, "X", "Residual at which the Huber loss turns linear (the label scale)"},
               above(0)),
        option(&T::quantile, {"quantile", kProblem, "X", "Quantile that the quantile loss fits (0.5)"},
               strictly_between(0, 1)),
        option(&T::tweedie_power, {"tweedie-power", kProblem, "X", "Variance power of the Tweedie loss (1.5)"},
               strictly_between(1, 2)),
        option(&T::positive,
               {"positive", kProblem, "CLASS", "The positive class of a binary problem (the last in sorted order)"}),
        make_class_weight_option(),

        option(&T::solver, {"solver", kSolver, "NAME", "Optimization algorithm; auto selects one from the data"}),
        option(&T::threads, {"threads", kSolver, "N", "Number of threads (the available CPUs)"},
               between(1, kMaxThreadCount)),
        option(&T::seed, {"seed", kSolver, "N", "Seed of the random number generators"}),

        option(&T::tol, {"tol", kStopping, "X", "Relative gap at which the fit stops; 0 runs every epoch"},
               at_least(0)),
        option(&T::max_epochs,
               {"max-epochs", kStopping, "N", "Maximum number of epochs (1000; 20 for sgd, hogwild and minibatch)"},
               at_least(1)),
        option(&T::gradient_tol, {"gradient-tol", kStopping, "X", "Stop when the gradient norm is at most X"},
               at_least(0)),
        option(&T::step_tol, {"step-tol", kStopping, "X", "Stop when an epoch changes the weights by at most X"},
               at_least(0)),

        option(&T::checkpoint,
               {"checkpoint", kResuming, "FILE", "Save the solver state periodically, on a signal and at the end"}),
        option(&T::checkpoint_seconds, {"checkpoint-seconds", kResuming, "X", "Seconds between checkpoints (60)"},
               at_least(0)),
        option(&T::resume, {"resume", kResuming, "FILE", "Resume from a checkpoint"}),

        option(&T::update,
               {"update", kSteps, "NAME", "Update rule of sgd, hogwild, minibatch and gd (set by the solver)"}),
        option(&T::step, {"step", kSteps, "X", "Step size (derived from the data)"}, above(0)),
        flag(&T::search_step, {"search-step", kSteps, "", "Select the step size by trials on a sample of the rows"}),
        option(&T::schedule, {"schedule", kSteps, "NAME", "Step size schedule (set by the solver)"}),
        option(&T::decay, {"decay", kSteps, "X", "Decay rate of the step size schedule (set by the schedule)"},
               at_least(0)),
        option(&T::shrink, {"shrink", kSteps, "X", "Backtracking factor (0.8)"}, strictly_between(0, 1)),
        option(&T::momentum, {"momentum", kSteps, "X", "Momentum coefficient (set by the update rule)"},
               {.low = 0, .high = 1, .includes_high = false}),
        option(&T::batch_size, {"batch-size", kSteps, "N", "Rows per update (set by the solver)"}, at_least(1)),
        flag(&T::average, {"average", kSteps, "", "Return the average of the iterates (set by the solver)"}),
        flag(&T::average, {"no-average", kSteps, "", "Return the last iterate (set by the solver)"}, false),
        option(&T::order, {"order", kSteps, "NAME", "Row order; random samples with replacement (set by the solver)"}),
        option(&T::path_norm,
               {"path-norm", kSteps, "NAME", "Norm of the penalty whose path stagewise approximates (l2)"}),
        option(&T::history_every,
               {"history-every", kSteps, "N", "Also record the history of sgd or minibatch every N updates"},
               at_least(1)),
        flag(&T::private_features,
             {"no-private-features", kSteps, "", "Disable Hogwild's thread-local replicas of frequent features"},
             false),
    };
}

void validate(const TrainOptions& options) {
    check_options(train_option_table(), options);
}

}  // namespace stampede
