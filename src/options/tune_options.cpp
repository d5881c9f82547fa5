#include "stampede/tune_options.hpp"
#include "base/enum_names.hpp"

namespace stampede {
namespace {

constexpr auto kSplits = make_enum_names<Split::ordered>("shuffled", "blocks", "ordered");
constexpr auto kPenalties = make_enum_names<PathPenalty::elastic_net>("l2", "l1", "elastic-net");
constexpr auto kMetrics =
    make_enum_names<Metric::r2>("loss", "accuracy", "auc", "average-precision", "rmse", "mae", "r2");
constexpr auto kChoices = make_enum_names<Choice::one_standard_error>("best", "one-se");

constexpr std::string_view kPath = "Path";
constexpr std::string_view kValidation = "Validation";

constexpr double kMaxPointCount = 1000;

}  // namespace

std::span<const std::string_view> names_of(Split /*kind*/) {
    return kSplits;
}
std::span<const std::string_view> names_of(PathPenalty /*kind*/) {
    return kPenalties;
}
std::span<const std::string_view> names_of(Metric /*kind*/) {
    return kMetrics;
}
std::span<const std::string_view> names_of(Choice /*kind*/) {
    return kChoices;
}

std::string_view name_of(Metric metric) {
    return kMetrics.at(static_cast<std::size_t>(metric));
}

OptionTable<ValidationOptions> validation_option_table() {
    return {option(
        &ValidationOptions::patience,
        {"patience", kValidation, "N", "Stop after N epochs without a lower validation loss, and keep the best epoch"},
        at_least(1))};
}

OptionTable<TuneOptions> tune_option_table() {
    using T = TuneOptions;
    return {
        option(&T::penalty, {"penalty", kPath, "NAME", "Penalty that varies along the path"}),
        option(&T::l1_ratio, {"l1-ratio", kPath, "X", "The elastic net's ratio l1 / (l1 + l2) (0.5)"},
               strictly_between(0, 1)),
        option(&T::points, {"points", kPath, "N", "Number of penalty strengths to evaluate (20)"},
               between(2, kMaxPointCount)),
        option(&T::values, {"values", kPath, "X,...", "Penalty strengths to evaluate (derived from the data)"},
               above(0)),
        option(&T::folds, {"folds", kValidation, "N", "Number of cross-validation folds"}, at_least(2)),
        option(&T::split, {"split", kValidation, "NAME", "How rows are assigned to the validation set"}),
        option(&T::metric, {"metric", kValidation, "NAME", "Metric by which the penalty is selected"}),
        option(&T::choose, {"choose", kValidation, "NAME",
                            "Select the best score, or the strongest penalty within one standard error of it"}),
    };
}

}  // namespace stampede
