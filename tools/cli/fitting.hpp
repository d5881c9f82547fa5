#pragma once

#include <optional>

#include "console.hpp"
#include "files.hpp"
#include "stampede/train.hpp"

namespace stampede::cli {

/// Shows a fit's progress: the larger of its fraction of the epochs, and of the reduction in log(gap) that `tol`
/// requires.
class FitProgress {
public:
    FitProgress(Console& console, double tol) : console_(&console), tol_(tol) {}

    void show(const Progress& progress);

private:
    Console* console_;
    double tol_;
    std::optional<double> first_gap_;
    Progress last_measurement_;
};

/// Saves the model, with a notice if there is no path, and a warning if the fit has not converged.
void finish_fit(const Fit& fit, const OptionalPath& model_path, Console& console);

}  // namespace stampede::cli
