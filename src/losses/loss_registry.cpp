#include "losses/loss_registry.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "base/format.hpp"
#include "losses/custom.hpp"
#include "losses/gamma.hpp"
#include "losses/hinge.hpp"
#include "losses/huber.hpp"
#include "losses/logistic.hpp"
#include "losses/perceptron.hpp"
#include "losses/poisson.hpp"
#include "losses/quantile.hpp"
#include "losses/squared.hpp"
#include "losses/squared_hinge.hpp"
#include "losses/tweedie.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

constexpr std::array kRegistry{
    kLogisticLoss, kHingeLoss,   kSquaredHingeLoss, kPerceptronLoss, kSquaredLoss, kHuberLoss,
    kQuantileLoss, kPoissonLoss, kGammaLoss,        kTweedieLoss,    kCustomLoss,
};

static_assert(kRegistry.size() == std::to_underlying(Loss::custom) + 1 &&
                  std::ranges::is_sorted(kRegistry, {}, &LossDescriptor::loss),
              "the registry must have one row for each Loss enumerator, in order");

constexpr auto kNames = [] {
    std::array<std::string_view, kRegistry.size()> names;
    std::ranges::transform(kRegistry, names.begin(), &LossDescriptor::name);
    return names;
}();

}  // namespace

std::span<const LossDescriptor> get_loss_descriptors() {
    return kRegistry;
}

const LossDescriptor& get_loss_descriptor(Loss loss) {
    return kRegistry.at(static_cast<std::size_t>(loss));
}

std::span<const std::string_view> names_of(Loss /*kind*/) {
    return kNames;
}

std::string_view name_of(Loss loss) {
    return get_loss_descriptor(loss).name;
}

std::optional<Loss> get_requested_loss(std::optional<Loss> named_loss, bool has_custom_loss) {
    return has_custom_loss && !named_loss ? Loss::custom : named_loss;
}

Loss get_default_loss(bool is_classification) {
    return is_classification ? Loss::logistic : Loss::squared;
}

std::unique_ptr<LossFunction> make_loss(const LossSettings& settings, std::span<const double> targets) {
    return get_loss_descriptor(settings.loss).create(settings, targets);
}

std::vector<NamedParameter> ModelSettings::get_loss_parameters() const {
    std::vector<NamedParameter> named;
    for (const LossParameter& parameter : get_loss_descriptor(loss).parameters)
        named.push_back({parameter.name, this->*parameter.setting});
    return named;
}

LossSettings get_loss_settings(const ModelSettings& model, std::size_t output_count) {
    LossSettings settings{.loss = model.loss, .outputs = output_count};
    for (const NamedParameter& parameter : model.get_loss_parameters()) settings.parameters.push_back(parameter.value);
    return settings;
}

void LossDescriptor::throw_label_error(std::size_t row_index, double label) const {
    throw DataError(format_text("row {} has the label {}, but the {} loss requires labels {} {}", row_index + 1,
                                format_number(label), name, label_domain.includes_bound ? "of at least" : "above",
                                label_domain.lower_bound));
}

}  // namespace stampede
