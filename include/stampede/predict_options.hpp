#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stampede/option_table.hpp"

#pragma GCC visibility push(default)
namespace stampede {

enum class Output {
    label,        ///< The class, as spelled in the training data, or the predicted regression target.
    probability,  ///< CSV under a header of class names.
    score,        ///< The same for w·x + b.
};

std::string_view name_of(Output output);
std::span<const std::string_view> names_of(Output kind);

struct PredictOptions {
    Output output = Output::label;
    /// The probability, or for other losses than the logistic the score, above which the positive class is predicted.
    std::optional<double> threshold{};
    std::vector<std::string> keep{};  ///< Columns of a table to copy in front of each prediction, under a header.
    bool verbatim = false;  ///< Omits the apostrophe before text that a spreadsheet would evaluate as a formula.
};

OptionTable<PredictOptions> predict_option_table();

}  // namespace stampede
#pragma GCC visibility pop
