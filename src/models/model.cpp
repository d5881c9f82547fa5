#include "stampede/model.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <ranges>
#include <variant>

#include "base/format.hpp"
#include "data/matrices.hpp"
#include "io/schema/reencode.hpp"
#include "losses/loss_registry.hpp"
#include "models/model_data.hpp"
#include "models/model_type.hpp"
#include "models/scoring.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

void check_buffer_size(std::string_view name, std::span<const double> buffer, std::size_t expected_size) {
    if (buffer.size() != expected_size)
        throw UsageError(format_text("the {} buffer has {} elements, expected {}", name, buffer.size(), expected_size));
}

}  // namespace

const ModelSettings& Model::settings() const {
    return data_->settings;
}

InputSchema Model::get_input_schema() const {
    return {data_->features, data_->classes};
}

const std::vector<std::string>& Model::classes() const {
    return data_->classes;
}

std::size_t Model::outputs() const {
    return data_->coefficients.outputs;
}

std::vector<ColumnSummary> Model::columns() const {
    return data_->features->summarize_columns();
}

std::size_t Model::features() const {
    return data_->features->keys.size();
}

std::string Model::feature_name(std::size_t feature) const {
    return data_->features->vocabulary->get_feature_name(data_->features->keys.at(feature));
}

std::uint64_t Model::feature_index(std::size_t feature) const {
    const FeatureSpace& space = *data_->features;
    const std::uint32_t key = space.keys.at(feature);
    return space.vocabulary->table ? key : space.vocabulary->get_index(key);
}

std::optional<std::size_t> Model::find_feature(std::uint64_t index) const {
    const std::uint32_t column = data_->features->find_column_by_index(index);
    if (column == FeatureSpace::kAbsent) return std::nullopt;
    return column;
}

std::optional<std::size_t> Model::find_feature(std::string_view name) const {
    if (!data_->features->vocabulary->table) {
        std::uint64_t index = 0;
        const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
        return error == std::errc{} && end == name.data() + name.size() ? find_feature(index) : std::nullopt;
    }
    for (std::size_t feature = 0; feature < features(); ++feature) {
        if (feature_name(feature) == name) return feature;
    }
    return std::nullopt;
}

std::span<const double> Model::weights() const {
    return {data_->get_weights(0), features() * outputs()};
}

std::span<const double> Model::intercepts() const {
    return data_->get_intercepts();
}

std::size_t Model::nonzero_weights() const {
    const std::span<const double> all_weights = weights();
    return all_weights.size() - static_cast<std::size_t>(std::ranges::count(all_weights, 0.0));
}

std::vector<NamedWeight> Model::largest_weights(std::size_t count) const {
    const std::span<const double> all_weights = weights();
    const auto is_larger = [&](std::size_t a, std::size_t b) {
        return std::pair(std::abs(all_weights[a]), b) > std::pair(std::abs(all_weights[b]), a);
    };
    std::vector<std::size_t> heap;
    for (std::size_t index = 0; index < all_weights.size() && count > 0; ++index) {
        if (all_weights[index] == 0 || (heap.size() == count && !is_larger(index, heap.front()))) continue;
        heap.push_back(index);
        std::ranges::push_heap(heap, is_larger);
        if (heap.size() <= count) continue;
        std::ranges::pop_heap(heap, is_larger);
        heap.pop_back();
    }
    std::ranges::sort_heap(heap, is_larger);
    std::vector<NamedWeight> largest;
    largest.reserve(heap.size());
    for (const std::size_t index : heap)
        largest.push_back({feature_name(index / outputs()), index % outputs(), all_weights[index]});
    return largest;
}

void Model::score_dense(const Numbers& values, std::span<double> scores) const {
    check_buffer_size("scores", scores, outputs());
    data_->type->score_dense_row(*data_, values, scores.data());
}

void Model::score_sparse(const Indices& indices, const Numbers& values, std::span<double> scores) const {
    check_buffer_size("scores", scores, outputs());
    const std::size_t index_count = std::visit(std::ranges::size, indices);
    const std::size_t value_count = std::visit(std::ranges::size, values);
    if (index_count != value_count)
        throw DataError(format_text("there are {} values for {} indices", value_count, index_count));
    data_->type->score_sparse_row(*data_, indices, values, scores.data());
}

void Model::score(const Matrix& rows, std::span<double> scores, std::optional<int> threads) const {
    check_buffer_size("scores", scores, rows_of(rows) * outputs());
    data_->type->score_matrix(*data_, rows, scores.data(), threads);
}

void Model::score(const Dataset& rows, std::span<double> scores, std::optional<int> threads) const {
    check_buffer_size("scores", scores, rows.rows() * outputs());
    const auto reencoded =
        reencode_samples(rows.samples(), *data_->features->vocabulary, "the data set", false, threads);
    const DatasetScorer scorer(*data_, reencoded ? *reencoded : rows.samples());
    for_each_row_range(rows.rows(), rows.nonzeros() * outputs(), threads, [&](std::size_t begin, std::size_t end) {
        scorer.score(begin, end, scores.data() + begin * outputs());
    });
}

std::size_t Model::class_of(std::span<const double> scores) const {
    if (outputs() == 1) return scores[0] > 0 ? 1 : 0;
    return static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
}

double Model::quantity_of(double score) const {
    return get_loss_descriptor(settings().loss).apply_inverse_link(score);
}

void Model::probabilities_of(std::span<const double> scores, std::span<double> probabilities) const {
    if (!get_loss_descriptor(settings().loss).has_probabilities()) {
        throw UsageError(format_text(
            "a model with the {} loss has no probabilities; use `output=score`, or train with `loss=logistic`",
            name_of(settings().loss)));
    }
    const std::size_t class_count = classes().size();
    const std::size_t row_count = scores.size() / outputs();
    check_buffer_size("probabilities", probabilities, row_count * class_count);
    for (std::size_t row = 0; row < row_count; ++row) {
        const std::span<double> result = probabilities.subspan(row * class_count, class_count);
        if (class_count == 2) {
            const double odds = std::exp(-std::abs(scores[row]));
            const std::size_t predicted_class = class_of(scores.subspan(row, 1));
            result[predicted_class] = 1 / (1 + odds);
            result[1 - predicted_class] = odds / (1 + odds);
            continue;
        }
        const std::span<const double> row_scores = scores.subspan(row * class_count, class_count);
        const double largest = row_scores[class_of(row_scores)];  // It may be infinite.
        std::ranges::transform(row_scores, result.begin(),
                               [&](double score) { return score == largest ? 1 : std::exp(score - largest); });
        const double total = std::accumulate(result.begin(), result.end(), 0.0);
        for (double& probability : result) probability /= total;
    }
}

}  // namespace stampede
