#include "train/setup.hpp"

#include <algorithm>
#include <vector>

#include "base/format.hpp"
#include "data/feature_space.hpp"
#include "losses/label_scale.hpp"
#include "options/loss_options.hpp"
#include "stampede/custom.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Calls visit(index in the solver's vector, index in the user's) for every weight.
template <class Visit>
void for_each_weight_index(const WeightLayout& layout, Visit visit) {
    layout.for_each_weight(0, layout.feature_count, [&](std::size_t j, std::size_t output, std::size_t index) {
        visit(index, j * layout.output_count + output);
    });
}

std::vector<double> remove_padding(const WeightLayout& layout, std::span<const double> weights) {
    std::vector<double> packed(layout.feature_count * layout.output_count);
    for_each_weight_index(layout,
                          [&](std::size_t index, std::size_t user_index) { packed[user_index] = weights[index]; });
    return packed;
}

}  // namespace

bool uses_default_l2(const TrainOptions& options) {
    return !options.l2 && !options.l1 && !options.max_norm && !options.proximal;
}

void validate_score_offsets(const Samples& samples, const Targets& targets) {
    if (samples.communicator.any(!samples.score_offsets.empty()) && targets.classes.size() > 2) {
        throw UsageError(format_text(
            "an offset needs one score a row, but the labels are {} classes; for counts, give `loss=poisson`",
            targets.classes.size()));
    }
    validate_exposure(*samples.features->vocabulary, targets.loss);
}

void validate_exposure(const Vocabulary& vocabulary, Loss selected_loss) {
    const LossDescriptor& loss = get_loss_descriptor(selected_loss);
    const auto& table = vocabulary.table;
    if (loss.link != Link::identity || loss.is_user_defined || !table) return;
    if (std::ranges::contains(table->columns, ColumnRole::exposure, &TableColumn::role)) {
        throw UsageError(
            format_text("`exposure` adds a logarithm to the score, but the {} loss has no log link; give "
                        "`loss=poisson`, gamma or tweedie, or use `offset`",
                        loss.name));
    }
}

LossSettings make_loss_settings(const Targets& targets, const TrainOptions& options, double label_scale) {
    LossSettings settings{.loss = targets.loss,
                          .outputs = targets.classes.size() > 2 ? targets.classes.size() : 1,
                          .custom = options.custom_loss};
    const ModelSettings defaults;
    for (const LossParameter& parameter : get_loss_descriptor(targets.loss).parameters) {
        const double default_value = defaults.*parameter.setting * (parameter.has_label_units ? label_scale : 1);
        settings.parameters.push_back(get_loss_option(options, parameter).value_or(default_value));
    }
    return settings;
}

ResolvedLoss resolve_loss(const Targets& targets, const TrainOptions& options, const ThreadPool& pool,
                          const Communicator& communicator) {
    const LossDescriptor& descriptor = get_loss_descriptor(targets.loss);
    const bool scales_l2 = descriptor.compute_l2_factor != nullptr && uses_default_l2(options);
    const bool scales_parameter = std::ranges::any_of(descriptor.parameters, [&](const LossParameter& parameter) {
        return parameter.has_label_units && !get_loss_option(options, parameter);
    });
    if (!scales_l2 && !scales_parameter) return {make_loss_settings(targets, options)};
    const double label_scale = compute_label_scale({targets.values, targets.weights, targets.score_offsets},
                                                   options.intercept, pool, communicator);
    const LossSettings settings = make_loss_settings(targets, options, label_scale);
    return {settings, label_scale, scales_l2 ? descriptor.compute_l2_factor(settings, label_scale) : 1};
}

ModelSettings make_model_settings(const LossSettings& loss, double l2, double l1, bool intercept, Solver solver) {
    ModelSettings settings{.loss = loss.loss, .l2 = l2, .l1 = l1, .intercept = intercept, .solver = solver};
    const auto parameters = get_loss_descriptor(loss.loss).parameters;
    for (std::size_t index = 0; index < parameters.size(); ++index)
        settings.*parameters[index].setting = loss.parameters.at(index);
    return settings;
}

Penalty make_penalty(const TrainOptions& options, double default_l2, const WeightLayout& layout) {
    Penalty penalty{.l2 = uses_default_l2(options) ? default_l2 : options.l2.value_or(0),
                    .l1 = options.l1.value_or(0),
                    .nonnegative = options.nonnegative,
                    .max_norm = options.max_norm};
    if (!options.proximal) return penalty;
    penalty.custom_value = [layout, proximal = options.proximal](std::span<const double> weights) {
        return proximal->value(remove_padding(layout, weights));
    };
    penalty.custom_prox = [layout, proximal = options.proximal](std::span<double> weights, double step) {
        std::vector<double> packed = remove_padding(layout, weights);
        proximal->apply(packed, step);
        for_each_weight_index(layout,
                              [&](std::size_t index, std::size_t user_index) { weights[index] = packed[user_index]; });
    };
    return penalty;
}

}  // namespace stampede
