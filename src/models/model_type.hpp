#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "kernels/rows.hpp"
#include "models/model_data.hpp"
#include "stampede/matrix.hpp"

namespace stampede {

class ModelObjective;
struct ObjectiveInputs;

/// How the columns of packed rows correspond to those of a model.
struct ColumnMapping {
    std::span<const std::uint32_t> model_columns;  ///< `FeatureSpace::kAbsent` for a feature that the model lacks.
    std::span<const double> shifts;                ///< See `Samples::column_shifts`.
};

/// A family of functions from a row to its scores. Implementations are stateless, and listed in model_registry.cpp.
///
/// Each scoring function writes `Coefficients::outputs` scores a row, without the row's offset. A feature that the
/// model lacks counts as zero.
class ModelType {
public:
    virtual ~ModelType() = default;

    /// The tag in model files.
    [[nodiscard]] virtual std::string_view get_name() const = 0;

    /// The size of `Coefficients::values`.
    [[nodiscard]] virtual std::size_t count_coefficients(std::size_t feature_count, std::size_t output_count) const = 0;

    [[nodiscard]] virtual std::unique_ptr<ModelObjective> make_objective(ObjectiveInputs inputs) const = 0;

    /// These score the caller's arrays, and throw `DataError` for an invalid index or a value that is not finite.
    /// The first two do not allocate.
    virtual void score_dense_row(const ModelData& model, const Numbers& values, double* scores) const = 0;
    virtual void score_sparse_row(const ModelData& model, const Indices& indices, const Numbers& values,
                                  double* scores) const = 0;
    virtual void score_matrix(const ModelData& model, const Matrix& matrix, double* scores,
                              std::optional<int> threads) const = 0;

    /// These score validated rows, and return the number of nonzero values whose features the model lacks.
    virtual std::size_t score_packed_rows(const ModelData& model, const Rows& rows, const ColumnMapping& mapping,
                                          double* scores) const = 0;
    virtual std::size_t score_parsed_row(const ModelData& model, std::span<const std::uint32_t> model_columns,
                                         const double* values, double* scores) const = 0;
};

}  // namespace stampede
