/// m ← β·m + g, then w ← w − η·m (Polyak, 1964) or w ← w − η·(g + β·m) (Nesterov's method in the form of Sutskever,
/// Martens, Dahl and Hinton, 2013). In the limit m = g/(1 − β), so the penalty's step size is η/(1 − β).
template <bool kIsNesterov>
struct MomentumRule {
    static constexpr RuleTraits kTraits{.state_count = 1, .uses_momentum = true};

    template <class Operands>
    static HWY_INLINE auto compute_weights(Operands& v, const RuleSettings& settings) {
        const auto beta = Operands::broadcast(settings.momentum);
        auto& velocity = v.states[0];
        velocity = hn::MulAdd(beta, velocity, v.gradient);
        const auto direction = kIsNesterov ? hn::MulAdd(beta, velocity, v.gradient) : velocity;
        return v.apply_proximal(v.weights - Operands::broadcast(settings.step_size) * direction,
                                Operands::broadcast(settings.step_size / (1 - settings.momentum)));
    }
};
