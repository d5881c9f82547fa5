#pragma once

#include <cstddef>

namespace stampede {

/// The quadratic coefficient of a dual step's subproblem, and the gap below which the step may be skipped.
struct StepLimits {
    float subproblem_curvature = 0;
    float negligible_gap = 0;
};

/// Estimates of a dual step's increase in the dual objective, and of its row's duality gap before the step.
struct StepOutcome {
    float dual_increase = 0;
    float gap = 0;
};

/// For targets y = ±1: the loss log(1 + e^(−yz)) and its derivative in z.
void evaluate_logistic_loss(const double* targets, const double* scores, std::size_t count, double* losses,
                            double* derivatives);

/// Writes the softmax of `count` scores, zero up to the next multiple of kOutputLanes, and returns log Σ e^z.
float compute_softmax(const float* scores, std::size_t count, float* probabilities);
double compute_softmax(const double* scores, std::size_t count, double* probabilities);

/// Replaces each x with e^x, which is infinite above x = 706 and at least e^−700. Zeroes the padding that it writes.
void apply_exp(double* values, std::size_t count);

/// Replaces each x with log x, taking x as at least the smallest normal number. Zeroes the padding that it writes.
void apply_log(double* values, std::size_t count);

/// Replaces each x with x·log x, taking it as 0 at or below 0.
void apply_x_log_x(double* values, std::size_t count);

/// One proximal step of the logistic dual, equivalent to `compute_softmax_dual_step` for two classes.
StepOutcome compute_logistic_dual_step(float target, float score, float derivative, float subproblem_curvature,
                                       float* change);

/// One proximal step of the softmax dual, from the distribution g + e_label toward softmax(scores). Writes the
/// change in the dual variables g. See `LossFunction::compute_dual_step`.
StepOutcome compute_softmax_dual_step(std::size_t label, const float* scores, std::size_t count,
                                      const float* derivatives, StepLimits limits, float* changes);

}  // namespace stampede
