#pragma once

#include "kernels/update_rules/update_rule.hpp"
#include "objective/epoch_order.hpp"

namespace stampede {

/// Applies the updates of one Hogwild worker.
class alignas(128) Stepper {
public:
    virtual ~Stepper() = default;

    /// Applies one update for each term of `range`, and prefetches `next`. The true weights are the stored ones times
    /// `weight_scale`. Returns the new scale.
    virtual double process_range(RowRange range, RowRange next, const RuleSettings& rule, double weight_scale) = 0;

    /// Whether any term has had a nonzero gradient since the last call.
    virtual bool consume_nonzero_gradient_flag() = 0;
};

}  // namespace stampede
