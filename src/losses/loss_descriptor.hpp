#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "losses/loss.hpp"
#include "stampede/model_settings.hpp"

namespace stampede {

class CustomLoss;

/// Everything that is needed to construct a `LossFunction`.
struct LossSettings {
    Loss loss = Loss::logistic;
    std::size_t outputs = 1;
    std::vector<double> parameters{};  ///< In the order of `LossDescriptor::parameters`.
    std::shared_ptr<const CustomLoss> custom{};
};

/// A numeric parameter of a loss. Its default is that of its `ModelSettings` member.
struct LossParameter {
    std::string_view name;  ///< In model files, JSON and Python.
    double ModelSettings::* setting;
    bool has_label_units = false;  ///< The default is then a multiple of the label scale; see label_scale.hpp.
};

/// The function that maps the predicted mean to the score.
enum class Link : std::uint8_t { identity, log, logit };

/// The regression targets for which a loss is defined.
struct LabelDomain {
    double lower_bound = -std::numeric_limits<double>::infinity();
    bool includes_bound = true;

    [[nodiscard]] bool is_bounded() const { return std::isfinite(lower_bound); }
    [[nodiscard]] bool contains(double label) const {
        return includes_bound ? label >= lower_bound : label > lower_bound;
    }
};

/// All that the rest of the library knows about a loss. Each loss defines one in its own file.
struct LossDescriptor {
    Loss loss;
    std::string_view name;  ///< In options, JSON and model files.
    bool is_classification = false;
    Link link = Link::identity;
    LabelDomain label_domain{};
    std::span<const LossParameter> parameters{};
    /// The LIBLINEAR solver whose models predict in the same way; empty if there is none.
    std::string_view liblinear_solver{};
    /// Twice the loss is the unit deviance of a generalized linear model, which evaluation reports.
    bool reports_deviance = false;
    /// False if the trivial model w = 0 minimizes the loss, so that the fit is a procedure without a penalty or gap.
    bool has_optimum = true;
    /// The caller supplies the function, so a saved model cannot evaluate it and the domain of ℓ* is unknown.
    bool is_user_defined = false;
    /// Online learning takes a proximal step, which cannot overshoot, instead of a gradient step.
    bool uses_implicit_online_step = true;
    /// The multiple of the default L2 strength under which scaling the labels scales the weights. Null if that is 1.
    double (*compute_l2_factor)(const LossSettings& settings, double label_scale) = nullptr;
    /// `targets`, unless empty, are the only ones that the function will be evaluated on.
    std::unique_ptr<LossFunction> (*create)(const LossSettings& settings, std::span<const double> targets) = nullptr;

    [[nodiscard]] bool has_probabilities() const { return link == Link::logit; }

    /// The regression prediction for a score.
    [[nodiscard]] double apply_inverse_link(double score) const { return link == Link::log ? std::exp(score) : score; }

    /// Throws `DataError`, naming the row, unless `label` is in the domain. `row_index` counts from 0.
    void check_label(std::size_t row_index, double label) const {
        if (!label_domain.contains(label)) throw_label_error(row_index, label);
    }

private:
    [[noreturn]] void throw_label_error(std::size_t row_index, double label) const;
};

}  // namespace stampede
