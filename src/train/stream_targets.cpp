#include "train/stream_targets.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/usage_errors.hpp"
#include "data/label_spellings.hpp"
#include "losses/loss_registry.hpp"
#include "stampede/error.hpp"
#include "train/target_builder.hpp"

namespace stampede {
namespace {

/// Encodes one row per name, so that the classes are named, ordered and weighted as in a batch fit.
Targets make_class_targets(const std::vector<std::string>& names, const TrainOptions& options, const ThreadPool& pool) {
    const bool are_numbers = std::ranges::all_of(names, [](const auto& name) {
        return std::abs(to_number(name).value_or(kMinInexactInteger)) < kMinInexactInteger;
    });
    Samples samples;
    std::vector<double> labels;
    for (const std::string& name : names) {
        labels.push_back(are_numbers ? to_number(name).value_or(0) : static_cast<double>(labels.size()));
        are_numbers ? void(++samples.labels.spelling_counts[name]) : samples.labels.words.push_back(normalize(name));
    }
    const auto& words = samples.labels.words;
    const std::size_t distinct_count =
        are_numbers ? std::set(labels.begin(), labels.end()).size() : std::set(words.begin(), words.end()).size();
    require_usage(distinct_count >= 2 && distinct_count == names.size() && !std::ranges::contains(words, ""),
                  "`classes` takes two or more distinct names, separated by commas");
    samples.labels.values = labels;
    samples.rows.count = labels.size();
    return make_targets(samples, options, pool, LabelSource::class_list);
}

}  // namespace

StreamTargets::StreamTargets(const std::vector<std::string>& classes, const TrainOptions& options)
    : has_implicit_classes_(classes.empty() && is_classification_loss(*options.loss)),
      is_negative_class_unknown_(has_implicit_classes_) {
    require_usage(classes.empty() || is_classification_loss(*options.loss),
                  format_text("{} is a regression loss; set `loss=logistic` for classes", name_of(*options.loss)));
    require_usage(!has_implicit_classes_ || (!options.positive && options.class_weight.empty()),
                  "`positive` and `class_weight` need `classes` in online learning");
    // For regression, two placeholder labels that are in the domain of every loss validate the options.
    const std::vector<std::string> default_classes{has_implicit_classes_ ? "0" : "2", "1"};
    class_targets_ = make_class_targets(classes.empty() ? default_classes : classes, options, pool_);
    if (!classes.empty()) class_targets_ = make_class_targets(class_targets_.classes, options, pool_);
}

void StreamTargets::check_numeric_labels(const Samples& batch, std::size_t first_row) {
    constexpr std::string_view kAdvice = "list every class in `classes`";
    if (has_implicit_classes_ && !batch.labels.words.empty())
        throw DataError(format_text("the labels are text, such as {}; {}", quote(batch.labels.words[0]), kAdvice));
    const LossDescriptor& loss = get_loss_descriptor(class_targets_.loss);
    if (!batch.labels.words.empty() || (!has_implicit_classes_ && !loss.label_domain.is_bounded())) return;

    // The members change only if the whole batch is valid.
    bool is_unknown = is_negative_class_unknown_;
    double negative = has_implicit_classes_ && class_targets_.classes[0] == "-1" ? -1 : 0;
    for (std::size_t row = 0; row < batch.labels.values.size(); ++row) {
        const double label = batch.labels.values[row];
        if (!batch.weights.empty() && batch.weights[row] == 0) continue;
        loss.check_label(first_row + row, label);
        if (is_unknown && label != 1) {
            is_unknown = false;
            negative = label == -1 ? -1 : 0;
        }
        if (!has_implicit_classes_ || std::min(std::abs(label - 1), std::abs(label - negative)) == 0) continue;
        throw DataError(format_text("row {} has the label {}, but the default classes are 0/1 or -1/1; {}",
                                    first_row + row + 1, label, kAdvice));
    }
    is_negative_class_unknown_ = is_unknown;
    if (has_implicit_classes_) class_targets_.classes[0] = to_text(negative);
}

Targets StreamTargets::encode_batch(const Labels& labels, std::span<const double> weights, std::size_t first_row) {
    Samples batch;
    batch.labels = labels;
    batch.weights = weights;
    check_numeric_labels(batch, first_row);

    Targets targets;
    targets.values = encode_labels(class_targets_.classes, batch, pool_);
    targets.weights = weights.empty() ? Buffer<double>(labels.values.size(), 1.0) : Buffer<double>::copy_from(weights);
    for (std::size_t row = 0; !class_targets_.classes.empty() && row < targets.values.size(); ++row) {
        const auto class_index = static_cast<std::size_t>(targets.values[row]);
        targets.values[row] = class_targets_.values[class_index];
        if (!class_targets_.weights.empty()) targets.weights[row] *= class_targets_.weights[class_index];
    }
    return targets;
}

}  // namespace stampede
