/// Vanilla SGD: w ← w − η·g. Robbins and Monro, "A stochastic approximation method", 1951.
struct PlainRule {
    static constexpr RuleTraits kTraits{};

    template <class Operands>
    static HWY_INLINE auto compute_weights(Operands& v, const RuleSettings& settings) {
        const auto step_size = Operands::broadcast(settings.step_size);
        return v.apply_proximal(hn::NegMulAdd(step_size, v.gradient, v.weights), step_size);
    }
};
