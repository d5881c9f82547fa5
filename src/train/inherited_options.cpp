#include "train/inherited_options.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "losses/loss_registry.hpp"
#include "options/loss_options.hpp"
#include "train/target_builder.hpp"

namespace stampede {
namespace {

/// Classes are in ascending order, as text or as numbers, unless `positive` reversed them.
bool may_have_reversed_classes(const std::vector<std::string>& classes) {
    return classes.size() == 2 && (classes[0] > classes[1] || to_number(classes[0]) > to_number(classes[1]));
}

}  // namespace

TrainOptions inherit_training_options(TrainOptions options, const Model& start, const Dataset& data) {
    const ModelSettings& settings = start.settings();
    if (!options.loss && !options.custom_loss && !get_loss_descriptor(settings.loss).is_user_defined) {
        options.loss = settings.loss;
        inherit_loss_parameters(options, settings);
    }
    if (!options.positive && may_have_reversed_classes(start.classes()) &&
        std::ranges::equal(make_targets(data.samples(), options, ThreadPool(1)).classes,
                           std::views::reverse(start.classes())))
        options.positive = start.classes().back();
    return options;
}

}  // namespace stampede
