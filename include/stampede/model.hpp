#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stampede/dataset.hpp"
#include "stampede/enumerations.hpp"
#include "stampede/matrix.hpp"
#include "stampede/model_settings.hpp"

#pragma GCC visibility push(default)
namespace stampede {

struct ModelData;

/// Receives blocks of text, in order, on the calling thread.
using TextSink = std::function<void(std::string_view)>;

enum class ExportFormat { json, csv, liblinear };

std::span<const std::string_view> names_of(ExportFormat kind);

struct NamedWeight {
    std::string feature;
    std::size_t output = 0;
    double weight = 0;
};

/// A trained linear model. Immutable: copies share the weights, and any number of threads may score at once.
///
/// Features are numbered from 0 to features() − 1 in an unspecified order. Weights are in the units of
/// the training data, so a score is the intercept plus the sum of weight times value.
class Model {
public:
    explicit Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

    /// These throw `DataError` for input that is not a complete, uncorrupted model.
    static Model load(const std::filesystem::path& path);
    static Model from_bytes(std::string_view bytes);

    /// Replaces the file atomically, once the new one is complete.
    void save(const std::filesystem::path& path) const;
    [[nodiscard]] std::string to_bytes() const;

    /// Writes every weight, ordered by index or by column.
    void export_to(ExportFormat format, const TextSink& sink) const;

    [[nodiscard]] const ModelSettings& settings() const;
    /// In order, with the positive class of a binary model last; empty for regression.
    [[nodiscard]] const std::vector<std::string>& classes() const;
    /// The number of scores of a row: 1 for two classes or regression, and otherwise the class count.
    [[nodiscard]] std::size_t outputs() const;
    /// The columns of the table that it was trained on; empty if there was none.
    [[nodiscard]] std::vector<ColumnSummary> columns() const;

    [[nodiscard]] std::size_t features() const;
    /// The index in the LIBSVM file or the matrix, as text, or a name such as "age" or "colour=red".
    [[nodiscard]] std::string feature_name(std::size_t feature) const;
    /// The index of the feature in the arguments of `score`: as in the LIBSVM file or the matrix.
    [[nodiscard]] std::uint64_t feature_index(std::size_t feature) const;
    [[nodiscard]] std::optional<std::size_t> find_feature(std::uint64_t index) const;
    /// Takes linear time for a model of a table, so cache the result.
    [[nodiscard]] std::optional<std::size_t> find_feature(std::string_view name) const;

    /// Feature-major: outputs() weights for each feature.
    [[nodiscard]] std::span<const double> weights() const;
    [[nodiscard]] std::span<const double> intercepts() const;
    [[nodiscard]] std::size_t nonzero_weights() const;
    /// At most `count` nonzero weights, in order of decreasing magnitude.
    [[nodiscard]] std::vector<NamedWeight> largest_weights(std::size_t count) const;

    /// Fill `scores`, of size outputs(), for one row, without allocating. Features unseen in training count as zero.
    /// If the model was fitted with offsets, the caller adds the offset of each row in an array to its score.
    void score_dense(const Numbers& values, std::span<double> scores) const;
    void score_sparse(const Indices& indices, const Numbers& values, std::span<double> scores) const;

    /// Fills `scores` with outputs() numbers for each row, in parallel.
    void score(const Matrix& rows, std::span<double> scores, std::optional<int> threads = {}) const;
    /// The same for a data set, whose features are matched to the model's by index or by name. The scores
    /// include the data set's offsets.
    void score(const Dataset& rows, std::span<double> scores, std::optional<int> threads = {}) const;

    /// The index in classes() of the class that one row's scores predict.
    [[nodiscard]] std::size_t class_of(std::span<const double> scores) const;
    /// The regression prediction for a score: its exponential under a loss with the log link, and otherwise itself.
    [[nodiscard]] double quantity_of(double score) const;
    /// Converts the scores of any number of rows to class probabilities, row-major. Requires the logistic loss.
    void probabilities_of(std::span<const double> scores, std::span<double> probabilities) const;

    /// For `ReadOptions::like`.
    [[nodiscard]] InputSchema get_input_schema() const;

    /// For internal use.
    [[nodiscard]] const ModelData& data() const { return *data_; }

private:
    std::shared_ptr<const ModelData> data_;
};

}  // namespace stampede
#pragma GCC visibility pop
