#include "stampede/predict_options.hpp"

#include "base/enum_names.hpp"

namespace stampede {
namespace {

constexpr auto kOutputs = make_enum_names<Output::score>("label", "probability", "score");

}  // namespace

std::span<const std::string_view> names_of(Output /*kind*/) {
    return kOutputs;
}

std::string_view name_of(Output output) {
    return kOutputs.at(static_cast<std::size_t>(output));
}

OptionTable<PredictOptions> predict_option_table() {
    using P = PredictOptions;
    return {
        option(&P::output, {"output", "Output", "NAME", "Type of prediction to write"}),
        option(&P::threshold,
               {"threshold", "Output", "X",
                "Predict the positive class above this probability or score (probability 0.5, or score 0)"}),
        option(&P::keep, {"keep", "Output", "COLUMNS", "Passthrough columns, copied in front of each prediction"}),
        flag(&P::verbatim, {"verbatim", "Output", "", "Do not escape text that a spreadsheet would evaluate"}),
    };
}

}  // namespace stampede
