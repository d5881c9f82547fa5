#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stampede/matrix.hpp"

#pragma GCC visibility push(default)
namespace stampede {

struct FeatureSpace;
struct Samples;

/// One label a row, as numbers or as text.
using LabelList = std::variant<std::span<const double>, std::span<const std::string>>;

enum class ColumnRole { label, weight, numeric, categorical, text, cross, ignored, offset, exposure };

std::string_view name_of(ColumnRole role);

/// How a column of a table was interpreted.
struct ColumnSummary {
    std::string name;  ///< From the header, or else the column's number from 1.
    ColumnRole role = ColumnRole::numeric;
    std::size_t features = 0;  ///< The number of features that encode it.
};

/// How a model's training data was read. Obtain it from `Model::get_input_schema`, and pass it as `ReadOptions::like`.
struct InputSchema {
    std::shared_ptr<const FeatureSpace> features;
    std::vector<std::string> classes;
};

/// Labeled rows, packed for training. Immutable: copies share the rows, and any number of fits may use them at once.
class Dataset {
public:
    /// Copies rows from the caller's memory, by default on every CPU that the process may use. Throws `DataError`,
    /// naming row and column, for a number that is not finite and for an index that is out of range or repeated.
    Dataset(const Matrix& rows, const LabelList& labels, std::optional<int> threads = {});

    explicit Dataset(std::shared_ptr<const Samples> samples);

    [[nodiscard]] std::size_t rows() const;
    /// The number of features that are nonzero in some row.
    [[nodiscard]] std::size_t features() const;
    [[nodiscard]] std::size_t nonzeros() const;

    /// The columns of the table that the rows came from; empty if they came from none.
    [[nodiscard]] std::vector<ColumnSummary> columns() const;

    /// The same rows with one weight each. A weight of k counts as k copies of the row, and of 0 as no row.
    [[nodiscard]] Dataset with_weights(std::span<const double> weights) const;

    /// The same rows with one offset each, which is added to the row's score: the logarithm of its exposure, for a loss
    /// with a log link. Throws `DataError` for an offset that is not finite.
    [[nodiscard]] Dataset with_offsets(std::span<const double> offsets) const;

    /// Writes the binary data format, which `read_dataset` maps into memory without parsing.
    void save(const std::filesystem::path& path) const;

    /// The library's internal representation of the rows.
    [[nodiscard]] const Samples& samples() const { return *samples_; }

private:
    std::shared_ptr<const Samples> samples_;
};

}  // namespace stampede
#pragma GCC visibility pop
