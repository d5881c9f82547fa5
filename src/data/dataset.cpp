#include "stampede/dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/format.hpp"
#include "data/limits.hpp"
#include "data/matrices.hpp"
#include "data/pack.hpp"

#include "stampede/error.hpp"

namespace stampede {
namespace {

void copy_labels(std::span<const double> labels, RawRows& rows, const ThreadPool& pool) {
    pool.for_each_range(labels.size(), [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row) {
            if (!std::isfinite(labels[row])) {
                throw DataError(format_text("the label of row {} is {}, but must be finite", row, labels[row]));
            }
            rows.labels.data()[row] = labels[row];
        }
    });
}

void copy_labels(std::span<const std::string> labels, RawRows& rows, const ThreadPool& /*pool*/) {
    Dictionary words;
    std::ranges::transform(labels, rows.labels.data(), [&](const auto& word) { return words.add(0, word); });
    for (std::size_t word = 0; word < words.size(); ++word) rows.label_words.emplace_back(words.text(word));
}

Samples copy_samples(const Matrix& matrix, const LabelList& labels, const ThreadPool& pool) {
    const std::size_t row_count = rows_of(matrix);
    const std::size_t label_count = std::visit([](auto list) { return list.size(); }, labels);
    if (row_count == 0) throw DataError("the matrix has no rows");
    if (label_count != row_count)
        throw DataError(format_text("there are {} labels for {} rows", label_count, row_count));
    CopiedMatrix copied = std::visit([&](const auto& view) { return copy_matrix(view, pool); }, matrix);
    copied.rows.labels.resize(row_count);
    std::visit([&](auto list) { copy_labels(list, copied.rows, pool); }, labels);
    auto counts = count_keys(copied.rows, pool);
    return pack(std::move(copied.rows), std::move(counts), std::make_shared<Vocabulary>(std::move(copied.vocabulary)),
                pool);
}

/// A copy of `samples` that shares its rows, with a copy of `values` as the per-row array `attribute`.
Dataset replace_row_attribute(const Samples& samples, std::span<const double> Samples::* attribute,
                              std::span<const double> values, std::string_view name) {
    if (values.size() != samples.rows.count)
        throw DataError(format_text("there are {} {}s for {} rows", values.size(), name, samples.rows.count));
    const auto invalid = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
    if (invalid != values.end())
        throw DataError(
            format_text("the {} of row {} is {}, but must be finite", name, invalid - values.begin(), *invalid));
    const auto copy = std::make_shared<const Buffer<double>>(Buffer<double>::copy_from(values));
    auto result = std::make_shared<Samples>(samples);
    (*result).*attribute = *copy;
    result->storage.push_back(copy);
    return Dataset(std::move(result));
}

}  // namespace

std::string_view name_of(ColumnRole role) {
    constexpr std::array kNames{"label", "weight",  "numeric", "categorical", "text",
                                "cross", "ignored", "offset",  "exposure"};
    return kNames.at(static_cast<std::size_t>(role));
}

Dataset::Dataset(const Matrix& rows, const LabelList& labels, std::optional<int> threads)
    : samples_(std::make_shared<Samples>(copy_samples(rows, labels, ThreadPool(resolve_thread_count(threads))))) {}

Dataset::Dataset(std::shared_ptr<const Samples> samples) : samples_(std::move(samples)) {}

std::size_t Dataset::rows() const {
    return samples_->rows.count;
}

std::size_t Dataset::features() const {
    return samples_->rows.width;
}

std::size_t Dataset::nonzeros() const {
    return samples_->nonzeros;
}

std::vector<ColumnSummary> Dataset::columns() const {
    return samples_->features->summarize_columns();
}

Dataset Dataset::with_weights(std::span<const double> weights) const {
    if (const auto negative = std::ranges::find_if(weights, [](double weight) { return weight < 0; });
        negative != weights.end()) {
        throw DataError(
            format_text("the weight of row {} is {}, but must be at least 0", negative - weights.begin(), *negative));
    }
    return replace_row_attribute(*samples_, &Samples::weights, weights, "weight");
}

Dataset Dataset::with_offsets(std::span<const double> offsets) const {
    return replace_row_attribute(*samples_, &Samples::score_offsets, offsets, "offset");
}

}  // namespace stampede
