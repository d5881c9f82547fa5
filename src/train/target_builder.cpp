#include "train/target_builder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>
#include <numeric>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/usage_errors.hpp"
#include "data/label_spellings.hpp"
#include "data/limits.hpp"
#include "data/name_finder.hpp"
#include "losses/loss_registry.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Numeric labels with more distinct values are classes only if they are integers and the loss is set explicitly.
constexpr std::size_t kMaxInferredClassCount = 100;

/// Returns the distinct labels in ascending order. The search stops once it has found more than `max_count`.
std::vector<double> find_distinct_labels(const Samples& samples, std::size_t max_count, const ThreadPool& pool) {
    const std::span<const double> labels = samples.labels.values;
    std::set<double> distinct;
    std::mutex mutex;
    pool.for_each_range(labels.size(), [&](std::size_t begin, std::size_t end) {
        Dictionary seen;
        // With two classes nearly every row equals one of these, so the branch is predicted correctly.
        double first = std::numeric_limits<double>::quiet_NaN();
        double second = first;
        for (std::size_t row = begin; row < end; ++row) {
            const double label = labels[row] + 0.0;
            if (std::min(std::abs(label - first), std::abs(label - second)) == 0 || !has_positive_weight(samples, row))
                continue;
            const std::uint32_t index = seen.add(0, view_bytes(label));
            if (index < 2) (index == 0 ? first : second) = label;
            if (index == max_count) break;
        }
        const std::scoped_lock lock(mutex);
        for (std::size_t index = 0; index < seen.size(); ++index)
            distinct.insert(read_from_bytes<double>(seen.text(index)));
    });
    distinct.insert_range(samples.communicator.gather(std::vector(distinct.begin(), distinct.end())));
    return {distinct.begin(), distinct.end()};
}

bool has_fractional_labels(const Samples& samples) {
    const std::span<const double> labels = samples.labels.values;
    bool is_found = false;
    for (std::size_t row = 0; row < labels.size() && !is_found; ++row)
        is_found = labels[row] != std::trunc(labels[row]) && has_positive_weight(samples, row);
    return samples.communicator.any(is_found);
}

/// Infers whether the labels are classes. `labels` is the result of a search limited to `kMaxInferredClassCount`.
bool are_labels_classes(const Samples& samples, std::vector<double> labels, const ThreadPool& pool) {
    if (labels.size() <= 2 || !samples.labels.words.empty()) return true;
    if (has_fractional_labels(samples)) return false;
    const bool are_many = labels.size() > kMaxInferredClassCount;
    if (are_many) labels = find_distinct_labels(samples, kMaxClassCount, pool);
    const bool are_consecutive = labels.back() - labels.front() + 1 == static_cast<double>(labels.size());
    if (!are_many && are_consecutive && (labels.front() == 0 || labels.front() == 1)) return true;
    const bool has_identifiers =
        samples.communicator.any(std::ranges::any_of(samples.labels.spelling_counts, [](const auto& entry) {
            return is_identifier_spelling(entry.first, to_number(entry.first).value_or(0));
        }));
    if (!are_many && has_identifiers) return true;
    if (labels.size() > kMaxClassCount || (are_many && !are_consecutive && !has_identifiers)) return false;
    throw DataError(
        format_text("the labels are {} integers from {} to {}, which could be classes or regression targets; "
                    "set `loss=logistic` for classification, or `loss=squared` for regression",
                    labels.size(), labels.front(), labels.back()));
}

/// Rejects a label that is nearly unique per row, such as an identifier or a price with a unit: the fit would take time
/// quadratic in the row count and learn nothing. An explicit loss permits such labels while the fit is still cheap.
void check_class_count(std::size_t class_count, std::size_t row_count, bool is_loss_explicit) {
    constexpr std::size_t kMinRowsPerClass = 2;
    constexpr std::size_t kMaxSmallClassCount = 20;
    constexpr std::size_t kMaxExplicitClassCount = 1000;
    if (class_count * kMinRowsPerClass <= row_count) return;
    if (class_count <= (is_loss_explicit ? kMaxExplicitClassCount : kMaxSmallClassCount)) return;
    throw DataError(format_text(
        "there are {} classes in {} rows, fewer than {} rows per class; check `label`, or use numeric labels and "
        "`loss=squared` for regression{}",
        class_count, row_count, kMinRowsPerClass,
        class_count <= kMaxExplicitClassCount ? "; `loss=logistic` accepts these classes" : ""));
}

std::size_t find_class(std::string_view name, std::string_view option, const NameFinder& finder,
                       const std::vector<std::string>& classes) {
    const auto index = finder.find(name);
    if (!index) throw UsageError(format_text("`{}`: {}", option, describe_unknown_label(name, classes)));
    return *index;
}

/// Returns the class names in the model's order, and permutes `labels` to match.
std::vector<std::string> name_classes(std::vector<double>& labels, const Samples& samples, const TrainOptions& options,
                                      const ThreadPool& pool) {
    if (labels.size() > kMaxClassCount) {
        throw DataError(format_text(
            "there are more than {} classes; check `label`, or set `loss=squared` for regression", kMaxClassCount));
    }
    const std::map<double, std::string> spellings = resolve_label_spellings(samples, pool);
    const auto get_name = [&](double label) {
        return spellings.contains(label) ? spellings.at(label) : format_label(samples.labels, label);
    };
    if (labels.size() == 1) {
        throw DataError(format_text("every row has the label {}, but classification needs at least two classes",
                                    quote(get_name(labels[0]))));
    }
    if (!samples.labels.words.empty()) std::ranges::sort(labels, {}, get_name);
    std::vector<std::string> classes(labels.size());
    std::ranges::transform(labels, classes.begin(), get_name);
    if (options.positive) {
        if (classes.size() != 2)
            throw UsageError(format_text("`positive` needs two classes, but there are {}", classes.size()));
        if (find_class(*options.positive, "positive", NameFinder(classes), classes) == 0) {
            std::swap(labels[0], labels[1]);
            std::swap(classes[0], classes[1]);
        }
    }
    return classes;
}

Buffer<double> encode_binary_labels(std::span<const double> labels, double positive_label, const ThreadPool& pool) {
    Buffer<double> signs(labels.size());
    pool.for_each_range(labels.size(), [&](std::size_t begin, std::size_t end) {
        std::transform(labels.data() + begin, labels.data() + end, signs.data() + begin,
                       [positive_label](double label) { return label == positive_label ? 1.0 : -1.0; });
    });
    return signs;
}

void apply_class_weights(Targets& targets, const TrainOptions& options, const Communicator& communicator) {
    const std::size_t class_count = targets.classes.size();
    if (targets.weights.empty()) targets.weights = Buffer<double>(targets.values.size(), 1.0);
    std::vector<double> factors(class_count, 1);
    if (options.balance_classes) {
        std::vector<double> totals(class_count);
        for (std::size_t row = 0; row < targets.values.size(); ++row)
            totals[targets.get_class_index(row)] += targets.weights[row];
        communicator.allreduce_sum(totals);
        const double mean_total = std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(class_count);
        std::ranges::transform(totals, factors.begin(), [&](double total) { return mean_total / total; });
    }
    const NameFinder finder(targets.classes);
    for (const auto& [name, weight] : options.class_weight)
        factors[find_class(name, "class_weight", finder, targets.classes)] *= weight;
    require_usage(std::ranges::count_if(factors, [](double factor) { return factor > 0; }) >= 2,
                  "`class_weight` must give at least two classes a positive weight");
    for (std::size_t row = 0; row < targets.values.size(); ++row)
        targets.weights[row] *= factors[targets.get_class_index(row)];
}

/// Throws on every rank for the first label outside the loss's domain. Rows are numbered across the ranks, in order.
void check_label_domain(const Samples& samples, const LossDescriptor& loss) {
    if (!loss.label_domain.is_bounded() || !samples.labels.words.empty()) return;
    struct ShardResult {
        std::size_t row_count;
        std::size_t invalid_row;  ///< `row_count` if there is none.
        double label;
    };
    const std::span<const double> labels = samples.labels.values;
    std::size_t row = 0;
    while (row < labels.size() && (loss.label_domain.contains(labels[row]) || !has_positive_weight(samples, row)))
        ++row;
    const ShardResult local{labels.size(), row, row < labels.size() ? labels[row] : 0};
    std::size_t first_row = 0;
    for (const ShardResult& shard : samples.communicator.gather(std::vector{local})) {
        if (shard.invalid_row < shard.row_count) loss.check_label(first_row + shard.invalid_row, shard.label);
        first_row += shard.row_count;
    }
}

}  // namespace

Targets make_targets(const Samples& samples, const TrainOptions& options, const ThreadPool& pool, LabelSource source) {
    const std::optional<Loss> requested_loss = get_requested_loss(options.loss, options.custom_loss != nullptr);
    const bool may_be_classes = !requested_loss || is_classification_loss(*requested_loss);
    std::vector<double> labels = find_distinct_labels(samples, may_be_classes ? kMaxInferredClassCount : 0, pool);
    if (labels.empty()) throw DataError("every row has a weight of zero");

    Targets targets;
    targets.loss = requested_loss ? *requested_loss : get_default_loss(are_labels_classes(samples, labels, pool));
    targets.score_offsets = samples.score_offsets;
    if (!samples.weights.empty()) targets.weights = Buffer<double>::copy_from(samples.weights);
    const bool has_class_weights = options.balance_classes || !options.class_weight.empty();
    if (is_classification_loss(targets.loss)) {
        if (labels.size() > kMaxInferredClassCount) {
            if (has_fractional_labels(samples)) {
                throw DataError(
                    format_text("the labels are continuous, but the {} loss needs classes; set `loss=squared`",
                                name_of(targets.loss)));
            }
            labels = find_distinct_labels(samples, kMaxClassCount, pool);
        }
        targets.classes = name_classes(labels, samples, options, pool);
        if (source == LabelSource::rows)
            check_class_count(labels.size(), samples.get_total_row_count(), requested_loss.has_value());
    } else {
        reject_options({{"positive", options.positive.has_value()}, {"class_weight", has_class_weights}},
                       format_text("{} is a regression loss; set `loss=logistic` for classes", name_of(targets.loss)));
        check_label_domain(samples, get_loss_descriptor(targets.loss));
    }
    targets.values = targets.classes.size() == 2 ? encode_binary_labels(samples.labels.values, labels[1], pool)
                                                 : encode_labels(targets.classes, samples, pool);
    if (has_class_weights) apply_class_weights(targets, options, samples.communicator);

    const auto sum_weights = [&](std::size_t begin, std::size_t end) {
        return std::accumulate(targets.weights.data() + begin, targets.weights.data() + end, 0.0);
    };
    targets.total_weight = targets.weights.empty() ? static_cast<double>(samples.rows.count)
                                                   : pool.sum(targets.weights.size(), sum_weights);
    samples.communicator.allreduce_each(targets.total_weight);
    if (!std::isfinite(targets.total_weight)) throw DataError("the sum of the row weights overflows a double");
    return targets;
}

}  // namespace stampede
