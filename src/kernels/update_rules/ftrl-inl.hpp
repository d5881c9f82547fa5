/// FTRL-Proximal: z ← z + g − (√(v + g²) − √v)·w/η, v ← v + g², w ← −η·z/(√v + ε). The objective is a mean, so the
/// penalty accumulates once per update. McMahan, "Follow-the-regularized-leader and mirror descent", 2011.
struct FtrlRule {
    static constexpr RuleTraits kTraits{.state_count = 3, .normalization = Normalization::cumulative};

    template <class Operands>
    static HWY_INLINE auto compute_weights(Operands& v, const RuleSettings& settings) {
        auto& z = v.states[0];
        auto& squared_sum = v.states[1];
        auto& update_count = v.states[2];
        const auto epsilon = Operands::broadcast(settings.epsilon);
        const auto old_norm =
            hn::IfThenElseZero(update_count > Operands::broadcast(0), hn::Sqrt(squared_sum) + epsilon);
        squared_sum = hn::MulAdd(v.gradient, v.gradient, squared_sum);
        update_count = update_count + Operands::broadcast(1);
        const auto norm = hn::Sqrt(squared_sum) + epsilon;
        z = z + v.gradient - (norm - old_norm) * v.weights * Operands::broadcast(1 / settings.step_size);
        const auto step_size = Operands::broadcast(settings.step_size) / norm;
        return v.apply_proximal(hn::Neg(z) * step_size, update_count * step_size);
    }
};
