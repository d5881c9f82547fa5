#pragma once

#include <algorithm>
#include <cstddef>

#include "objective/linear_objective.hpp"

namespace stampede {

/// Supplies the float derivatives that SDCA, SAG and SAGA store for each row as the dual variables of a pass.
class StoredDerivatives final : public DualVariableSource {
public:
    StoredDerivatives(const LinearObjective& objective, const float* derivatives, std::size_t row_stride)
        : objective_(objective), derivatives_(derivatives), row_stride_(row_stride) {}

    double write_dual_variables(const Chunk& chunk) const override {
        const std::size_t chunk_stride = objective_.get_layout().get_padded_output_count();
        const float* first = derivatives_ + chunk.first * row_stride_;
        if (row_stride_ == chunk_stride) std::copy_n(first, chunk.rows.count * chunk_stride, chunk.derivatives);
        for (std::size_t i = 0; row_stride_ != chunk_stride && i < chunk.rows.count; ++i)
            std::copy_n(first + i * row_stride_, row_stride_, chunk.derivatives + i * chunk_stride);
        objective_.get_loss().project_to_dual_domain(chunk.scored, chunk.derivatives);
        return 0;
    }

private:
    const LinearObjective& objective_;
    const float* derivatives_;
    std::size_t row_stride_;
};

}  // namespace stampede
