#include "kernels/update_rules/update_rule.hpp"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/update_rules/update_rule.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

/// One SIMD vector of each array of `RuleArrays`. A rule's `compute_weights` updates `states` and returns the weights.
template <class Real>
struct RuleOperands {
    using Vector = hn::Vec<Narrow<Real>>;
    Vector weights, gradient, l2, l1;
    std::array<Vector, kMaxRuleStateCount> states;
    bool has_threshold;
    bool is_nonnegative;

    static HWY_INLINE Vector broadcast(double value) { return hn::Set(Narrow<Real>(), static_cast<Real>(value)); }

    /// argmin over w of (w − point)²/(2·step_size) + l2/2·w² + l1·|w|.
    [[nodiscard]] HWY_INLINE Vector apply_proximal(Vector point, Vector step_size) const {
        return (has_threshold ? apply_soft_threshold(point, step_size * l1, is_nonnegative) : point) /
               hn::MulAdd(step_size, l2, broadcast(1));
    }
};

// The rules are compiled once for each instruction set, inside its namespace, so their files have no include guards.
#include "kernels/update_rules/adagrad-inl.hpp"
#include "kernels/update_rules/adam-inl.hpp"
#include "kernels/update_rules/ftrl-inl.hpp"
#include "kernels/update_rules/momentum-inl.hpp"
#include "kernels/update_rules/plain-inl.hpp"

/// The registry of the rules.
template <class Visit>
HWY_INLINE auto visit_rule(Update update, Visit visit) {
    switch (update) {
        case Update::plain:
            return visit(PlainRule{});
        case Update::momentum:
            return visit(MomentumRule<false>{});
        case Update::nesterov:
            return visit(MomentumRule<true>{});
        case Update::adagrad:
            return visit(AdaGradRule{});
        case Update::adam:
            return visit(AdamRule<false>{});
        case Update::adamax:
            return visit(AdamRule<true>{});
        case Update::ftrl:
            return visit(FtrlRule{});
    }
    std::unreachable();
}

/// The arguments are copied so that the compiler knows that the stores do not alias them.
template <class Rule, class Real>
void update_weights(const RuleSettings settings, const RuleArrays<Real> arrays, std::size_t count) {
    static_assert(Rule::kTraits.state_count <= kMaxRuleStateCount);
    const Narrow<Real> d;
    using Operands = RuleOperands<Real>;
    Operands v{};
    v.has_threshold = settings.l1 > 0 || settings.is_nonnegative;
    for (std::size_t j = 0; j < count; j += hn::Lanes(d)) {
        v.is_nonnegative = settings.is_nonnegative && j >= settings.unconstrained_count;
        v.weights = hn::LoadU(d, arrays.weights + j);
        v.gradient = hn::LoadU(d, arrays.gradient + j);
        v.l2 = hn::LoadU(d, arrays.l2 + j) * Operands::broadcast(settings.l2);
        if (v.has_threshold) v.l1 = hn::LoadU(d, arrays.l1 + j) * Operands::broadcast(settings.l1);
        for (std::size_t k = 0; k != Rule::kTraits.state_count; ++k) v.states[k] = hn::LoadU(d, arrays.states[k] + j);
        hn::StoreU(Rule::compute_weights(v, settings), d, arrays.weights + j);
        for (std::size_t k = 0; k != Rule::kTraits.state_count; ++k) hn::StoreU(v.states[k], d, arrays.states[k] + j);
    }
}

template <class Real>
void apply_selected_rule(const RuleSettings& settings, const RuleArrays<Real>& arrays, std::size_t count) {
    visit_rule(settings.update, [&](auto rule) HWY_ATTR { update_weights<decltype(rule)>(settings, arrays, count); });
}

}  // namespace

constexpr auto& apply_float_rule = apply_selected_rule<float>;
constexpr auto& apply_double_rule = apply_selected_rule<double>;

RuleTraits find_rule_traits(Update update) {
    return visit_rule(update, [](auto rule) HWY_ATTR { return decltype(rule)::kTraits; });
}

}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(apply_float_rule);
HWY_EXPORT(apply_double_rule);
HWY_EXPORT(find_rule_traits);

RuleTraits get_rule_traits(Update update) {
    return HWY_DYNAMIC_DISPATCH(find_rule_traits)(update);
}

void apply_rule(const RuleSettings& settings, const RuleArrays<float>& arrays, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(apply_float_rule)(settings, arrays, count);
}

void apply_rule(const RuleSettings& settings, const RuleArrays<double>& arrays, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(apply_double_rule)(settings, arrays, count);
}

}  // namespace stampede
#endif
