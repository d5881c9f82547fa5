#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/model_type.hpp"

namespace stampede {

/// score = intercept + Σ weight·value, for each output.
class LinearModel final : public ModelType {
public:
    [[nodiscard]] std::string_view get_name() const override { return "linear"; }
    [[nodiscard]] std::size_t count_coefficients(std::size_t feature_count, std::size_t output_count) const override {
        return (feature_count + 1) * output_count;
    }
    [[nodiscard]] std::unique_ptr<ModelObjective> make_objective(ObjectiveInputs inputs) const override;

    void score_dense_row(const ModelData& model, const Numbers& values, double* scores) const override;
    void score_sparse_row(const ModelData& model, const Indices& indices, const Numbers& values,
                          double* scores) const override;
    void score_matrix(const ModelData& model, const Matrix& matrix, double* scores,
                      std::optional<int> threads) const override;
    std::size_t score_packed_rows(const ModelData& model, const Rows& rows, const ColumnMapping& mapping,
                                  double* scores) const override;
    std::size_t score_parsed_row(const ModelData& model, std::span<const std::uint32_t> model_columns,
                                 const double* values, double* scores) const override;
};

inline const LinearModel kLinearModel;

/// The coefficients of the linear model `source` for other features and classes, with zero for those that it lacks.
Coefficients transfer_linear_coefficients(const ModelData& source, const FeatureSpace& features,
                                          const std::vector<std::string>& classes);

}  // namespace stampede
