#pragma once

#include <array>
#include <cstddef>

#include "stampede/enumerations.hpp"

namespace stampede {

inline constexpr std::size_t kMaxRuleStateCount = 3;

/// The per-weight gradient norm by which a rule divides its step size.
enum class Normalization { none, cumulative, moving_average };

/// The properties from which the solvers derive a rule's step size and schedule.
struct RuleTraits {
    std::size_t state_count = 0;  ///< State variables per weight.
    bool uses_momentum = false;
    Normalization normalization = Normalization::none;

    [[nodiscard]] bool is_adaptive() const { return normalization != Normalization::none; }
};

RuleTraits get_rule_traits(Update update);

/// The scalar parameters of update k.
struct RuleSettings {
    Update update = Update::plain;
    double step_size = 0;         ///< η.
    double momentum = 0.9;        ///< β of the momentum rules, and β₁ of Adam and AdaMax.
    double beta2 = 0.999;         ///< β₂ of Adam and AdaMax.
    double epsilon = 1e-8;        ///< ε, added to the divisor of the adaptive rules.
    double bias_correction1 = 1;  ///< 1/(1 − β₁ᵏ).
    double bias_correction2 = 1;  ///< 1/(1 − β₂ᵏ).
    bool is_nonnegative = false;
    std::size_t unconstrained_count = 0;  ///< Leading elements (intercepts) that are exempt from `is_nonnegative`.
    double l2 = 0;                        ///< Multiplies `RuleArrays::l2`.
    double l1 = 0;                        ///< Multiplies `RuleArrays::l1`.
};

/// Parallel arrays with one element per weight. No other thread may access them during an update.
template <class Real>
struct RuleArrays {
    Real* weights = nullptr;
    const Real* gradient = nullptr;
    const Real* l2 = nullptr;
    const Real* l1 = nullptr;
    std::array<Real*, kMaxRuleStateCount> states{};
};

/// Updates `count` weights, a multiple of kOutputLanes. The penalty is applied by its proximal operator, which is
/// stable for any strength.
void apply_rule(const RuleSettings& settings, const RuleArrays<float>& arrays, std::size_t count);
void apply_rule(const RuleSettings& settings, const RuleArrays<double>& arrays, std::size_t count);

}  // namespace stampede
