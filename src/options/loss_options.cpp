#include "options/loss_options.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/usage_errors.hpp"
#include "losses/loss_registry.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

struct LossOption {
    double ModelSettings::* setting;
    std::optional<double> TrainOptions::* option;
};

constexpr std::array kLossOptions{
    LossOption{&ModelSettings::huber_delta, &TrainOptions::huber_delta},
    LossOption{&ModelSettings::quantile, &TrainOptions::quantile},
    LossOption{&ModelSettings::tweedie_power, &TrainOptions::tweedie_power},
};

auto find_option_member(const LossParameter& parameter) {
    const auto index = std::ranges::find(kLossOptions, parameter.setting, &LossOption::setting) - kLossOptions.begin();
    return kLossOptions.at(static_cast<std::size_t>(index)).option;
}

}  // namespace

std::optional<double>& get_loss_option(TrainOptions& options, const LossParameter& parameter) {
    return options.*find_option_member(parameter);
}

std::optional<double> get_loss_option(const TrainOptions& options, const LossParameter& parameter) {
    return options.*find_option_member(parameter);
}

void validate_loss_options(Loss loss, const TrainOptions& options) {
    for (const LossDescriptor& descriptor : get_loss_descriptors()) {
        for (const LossParameter& parameter : descriptor.parameters) {
            if (descriptor.loss != loss && get_loss_option(options, parameter))
                throw UsageError(format_text("`{}` needs `loss={}`", parameter.name, descriptor.name));
        }
    }
    require_usage(get_loss_descriptor(loss).is_user_defined == (options.custom_loss != nullptr),
                  "custom_loss must be set if the loss is custom, and only then");
}

void inherit_loss_parameters(TrainOptions& options, const ModelSettings& earlier) {
    if (options.loss != earlier.loss) return;
    for (const LossParameter& parameter : get_loss_descriptor(earlier.loss).parameters) {
        std::optional<double>& value = get_loss_option(options, parameter);
        if (!value) value = earlier.*parameter.setting;
    }
}

}  // namespace stampede
