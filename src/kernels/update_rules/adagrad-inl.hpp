/// AdaGrad: v ← v + g², w ← w − η·g/(√v + ε). Duchi, Hazan and Singer, "Adaptive subgradient methods for online
/// learning and stochastic optimization", 2011.
struct AdaGradRule {
    static constexpr RuleTraits kTraits{.state_count = 1, .normalization = Normalization::cumulative};

    template <class Operands>
    static HWY_INLINE auto compute_weights(Operands& v, const RuleSettings& settings) {
        auto& squared_sum = v.states[0];
        squared_sum = hn::MulAdd(v.gradient, v.gradient, squared_sum);
        const auto step_size =
            Operands::broadcast(settings.step_size) / (hn::Sqrt(squared_sum) + Operands::broadcast(settings.epsilon));
        return v.apply_proximal(v.weights - step_size * v.gradient, step_size);
    }
};
