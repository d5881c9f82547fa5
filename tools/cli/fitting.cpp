#include "fitting.hpp"

#include <algorithm>
#include <cmath>
#include <format>

namespace stampede::cli {

void FitProgress::show(const Progress& progress) {
    if (progress.objective) last_measurement_ = progress;
    if (!first_gap_ && progress.gap && std::isfinite(*progress.gap)) first_gap_ = progress.gap;

    double fraction = static_cast<double>(progress.epoch) / static_cast<double>(progress.max_epochs);
    if (first_gap_ && last_measurement_.gap && tol_ > 0) {
        fraction = std::max(fraction, std::log(*first_gap_ / *last_measurement_.gap) / std::log(*first_gap_ / tol_));
    }
    auto detail = std::format("epoch {}", progress.epoch);
    if (last_measurement_.objective) detail += std::format(", objective {:.6g}", *last_measurement_.objective);
    if (last_measurement_.gap) detail += std::format(", gap {:.1e}", *last_measurement_.gap);
    if (progress.valid_loss) detail += std::format(", valid {:.6g}", *progress.valid_loss);
    console_->show_progress("fitting", fraction, detail);
}

void finish_fit(const Fit& fit, const OptionalPath& model_path, Console& console) {
    if (model_path) {
        fit.model.save(*model_path);
    } else {
        console.print_notice("the model is not saved; -o MODEL saves it");
    }
    const auto& summary = fit.summary;
    if (summary.stop == Stop::max_epochs) {
        console.warn(std::format("not converged after {} epochs{}; increase --max-epochs", summary.epochs,
                                 summary.gap ? std::format(" (the gap is at most {:.2g})", *summary.gap) : ""));
    } else if (summary.stop == Stop::stalled && summary.gap) {
        console.warn(std::format("the objective stopped decreasing, and the certified gap is {:.2g}", *summary.gap));
    } else if (summary.stop == Stop::separable) {
        console.warn("the classes are separable, so the weights have no optimum and their norm is arbitrary; set --l2");
    }
}

}  // namespace stampede::cli
