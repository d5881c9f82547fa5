"""Plots measured convergence rates, with the theoretical rates as dashed lines."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .plotting import (
    BLUE,
    GAP_LABEL,
    GRAY,
    GREEN,
    ORANGE,
    RED,
    VARIANCE_REDUCED_SOLVER_COLORS,
    create_subplots,
    set_labels,
)
from .runner import Array, ExperimentRunner, Options, Problem, generate_problem, make_reference_options


def _measure_mean_gaps(runner: ExperimentRunner, problem: Problem, options: Options, seed_count: int = 1) -> Array:
    """Returns F - F* at the initial point and after each epoch, averaged over the seeds."""
    objectives = [runner.run_training(problem, options | {"seed": seed}).objectives for seed in range(seed_count)]
    return np.asarray(np.mean(objectives, axis=0) - runner.find_optimal_objective(problem))


def _compute_gradient_variance(problem: Problem, weights: Array) -> float:
    """Returns σ², the trace of the covariance of the per-row logistic gradients."""
    derivatives = -problem.labels / (1 + np.exp(problem.labels * (problem.features @ weights)))
    return float((derivatives[:, None] * problem.features).var(axis=0).sum())


def _plot_gradient_descent(axes: Axes, runner: ExperimentRunner, problem: Problem) -> None:
    step_size, iteration_count = 0.5, 80
    probabilities = 1 / (1 + np.exp(-problem.features @ runner.find_optimal_weights(problem)))
    hessian = (problem.features.T * probabilities * (1 - probabilities)) @ problem.features / len(problem.features)
    expected_rate = (1 - step_size * (np.linalg.eigvalsh(hessian)[0] + problem.l2)) ** 2
    gaps = _measure_mean_gaps(runner, problem, make_reference_options("gd", step_size, iteration_count))
    expected_gaps = 10 * gaps[-1] * expected_rate ** np.arange(-iteration_count, 1)
    axes.semilogy(gaps, color=BLUE, label=f"gd, step {step_size}")
    axes.semilogy(expected_gaps, "--", color=GRAY, label=r"$(1 - \eta\mu)^{2k}$")
    set_labels(axes, "Gradient descent: linear rate", "iteration", GAP_LABEL)
    print(f"gd: gap ratio per iteration {gaps[-1] / gaps[-2]:.4f}; expected {expected_rate:.4f}")


def _plot_variance_reduction(axes: Axes, runner: ExperimentRunner, problem: Problem) -> None:
    for solver, color in {"sgd": RED, **VARIANCE_REDUCED_SOLVER_COLORS}.items():
        options = make_reference_options(solver, 0.01, 24, order="random")
        axes.semilogy(_measure_mean_gaps(runner, problem, options, seed_count=8), color=color, label=solver)
    set_labels(axes, "Variance reduction, step 0.01: linear", "epoch", GAP_LABEL)


def _plot_inverse_schedule(axes: Axes, runner: ExperimentRunner, problem: Problem) -> None:
    epoch_count = 200
    options = make_reference_options("sgd", 0.5, epoch_count, order="random", schedule="inverse", decay=0.05)
    gaps = _measure_mean_gaps(runner, problem, options, seed_count=24)[1:]
    iterations = len(problem.features) * np.arange(1, epoch_count + 1)
    exponent = np.polyfit(np.log(iterations), np.log(gaps), 1)[0]
    axes.loglog(iterations, gaps, color=RED, label=f"measured: exponent {exponent:.2f}")
    axes.loglog(iterations, 2 * gaps[0] * iterations[0] / iterations, "--", color=GRAY, label="$1/k$")
    set_labels(axes, "SGD, step $1/k$: rate $1/k$", "iteration", GAP_LABEL)
    print(f"sgd with step size 1/k: exponent {exponent:.2f}")


def _plot_stationary_gap(axes: Axes, runner: ExperimentRunner, problem: Problem) -> None:
    variance = _compute_gradient_variance(problem, runner.find_optimal_weights(problem))
    for step_size, color in [(0.08, RED), (0.02, ORANGE), (0.005, GREEN)]:
        options = make_reference_options("sgd", step_size, 60, order="random")
        gaps = _measure_mean_gaps(runner, problem, options, seed_count=12)
        expected_gap = step_size * variance / 4
        axes.semilogy(gaps, color=color, label=f"step {step_size}")
        axes.axhline(expected_gap, linestyle="--", color=GRAY)
        print(f"sgd with step size {step_size}: stationary gap {gaps[30:].mean():.2e}; expected {expected_gap:.2e}")
    set_labels(axes, r"SGD, constant step: gap $\eta\sigma^2/4$", "epoch", GAP_LABEL)


def _plot_batch_variance(axes: Axes, runner: ExperimentRunner, problem: Problem) -> None:
    # At this step size the iterates stay at the origin, and their differences are samples of the gradient there.
    step_size = 1e-9
    batch_sizes = np.array([1, 2, 5, 10, 20, 50, 100])
    variances = []
    for batch_size in batch_sizes:
        options = make_reference_options(
            "minibatch", step_size, 5 * batch_size, batch_size=batch_size, order="random", history_every=1
        )
        gradients = np.diff(runner.run_training(problem, options).weights, axis=0) / step_size
        variances.append(gradients.var(axis=0).sum())
    exponent = np.polyfit(np.log(batch_sizes), np.log(variances), 1)[0]
    expected_variances = _compute_gradient_variance(problem, np.zeros(problem.features.shape[1])) / batch_sizes
    axes.loglog(batch_sizes, variances, "o", color=GREEN, label=f"measured: exponent {exponent:.2f}")
    axes.loglog(batch_sizes, expected_variances, "--", color=GRAY, label=r"$\sigma^2/b$")
    set_labels(axes, r"Batch size $b$: variance $\sigma^2/b$", "batch size", "gradient variance")
    print(f"gradient variance by batch size: exponent {exponent:.2f}")


def _plot_acceleration(axes: Axes, runner: ExperimentRunner) -> None:
    problem = replace(generate_problem(100, np.cos(np.arange(40.0)), correlation=0.9, seed=0, loss="squared"), l1=0.01)
    step_size = len(problem.features) / float(np.linalg.norm(problem.features, 2)) ** 2
    iterations = np.arange(1, 3001)
    for update, name, color in [("plain", "proximal gradient", BLUE), ("nesterov", "accelerated", GREEN)]:
        options = make_reference_options("gd", step_size, len(iterations), update=update)
        gaps = _measure_mean_gaps(runner, problem, options)[1:]
        axes.loglog(iterations, gaps, color=color, label=name)
        print(f"{name}: F - F* < 0.01 after {np.argmax(gaps < 0.01) + 1} iterations")
    gap_bound = 2 * np.sum(runner.find_optimal_weights(problem) ** 2) / step_size / (iterations + 1) ** 2
    axes.loglog(iterations, gap_bound, "--", color=GRAY, label="$1/k^2$ bound")
    axes.set_ylim(1e-8, 1e2)
    set_labels(axes, "Acceleration on a lasso problem", "iteration", GAP_LABEL)


def plot_convergence_rates(runner: ExperimentRunner) -> Figure:
    problem = replace(generate_problem(200, np.cos(2 * np.arange(5.0)), correlation=0, seed=0), l2=0.1)
    figure, (*logistic_axes, lasso_axes) = create_subplots(2, 3, row_height=3.1)
    plot_functions = [
        _plot_gradient_descent,
        _plot_variance_reduction,
        _plot_inverse_schedule,
        _plot_stationary_gap,
        _plot_batch_variance,
    ]
    for axes, plot_function in zip(logistic_axes, plot_functions, strict=True):
        plot_function(axes, runner, problem)
    _plot_acceleration(lasso_axes, runner)
    return figure
