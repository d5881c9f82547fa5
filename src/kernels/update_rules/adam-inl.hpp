/// m ← β₁·m + (1 − β₁)·g, w ← w − η·m/(1 − β₁ᵏ)/(u + ε). Adam has v ← β₂·v + (1 − β₂)·g² and u = √(v/(1 − β₂ᵏ)); AdaMax
/// has u ← max(β₂·u, |g|). Kingma and Ba, "Adam: a method for stochastic optimization", 2015.
template <bool kIsAdaMax>
struct AdamRule {
    static constexpr RuleTraits kTraits{
        .state_count = 2, .uses_momentum = true, .normalization = Normalization::moving_average};

    template <class Operands>
    static HWY_INLINE auto compute_weights(Operands& v, const RuleSettings& settings) {
        auto& moment1 = v.states[0];
        auto& moment2 = v.states[1];
        const auto beta2 = Operands::broadcast(settings.beta2);
        moment1 =
            Operands::broadcast(settings.momentum) * moment1 + Operands::broadcast(1 - settings.momentum) * v.gradient;
        moment2 = kIsAdaMax ? hn::Max(beta2 * moment2, hn::Abs(v.gradient))
                            : beta2 * moment2 + Operands::broadcast(1 - settings.beta2) * v.gradient * v.gradient;
        const auto norm = kIsAdaMax ? moment2 : hn::Sqrt(moment2 * Operands::broadcast(settings.bias_correction2));
        const auto step_size = Operands::broadcast(settings.step_size) / (norm + Operands::broadcast(settings.epsilon));
        return v.apply_proximal(v.weights - step_size * moment1 * Operands::broadcast(settings.bias_correction1),
                                step_size);
    }
};
