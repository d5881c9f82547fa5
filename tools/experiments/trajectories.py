"""Plots the sequence of iterates in weight space."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .plotting import BLUE, COST_LABEL, GAP_LABEL, GREEN, RED, create_subplots, set_labels
from .runner import Array, ExperimentRunner, Problem, generate_problem, make_reference_options


def _plot_contours(axes: Axes, problem: Problem, optimal_weights: Array, iterates: Array) -> None:
    """Plots the contours of the objective over the bounding box of `optimal_weights` and `iterates`."""
    points = np.vstack([optimal_weights, iterates])
    margin = 0.15 * np.ptp(points, axis=0).max()
    x, y = np.meshgrid(*np.linspace(points.min(0) - margin, points.max(0) + margin, 120).T)
    gaps = problem.compute_objective(np.dstack([x, y])) - problem.compute_objective(optimal_weights)
    axes.contour(x, y, np.sqrt(gaps), 14, colors="#d0d0d0")
    axes.plot(*optimal_weights, "k*", markersize=11, zorder=3)


def plot_batch_and_stochastic(runner: ExperimentRunner) -> Figure:
    problem = replace(generate_problem(10, np.array([2.0, -1.0]), correlation=0.3, seed=3), l2=0.05)
    batch = runner.run_training(problem, make_reference_options("gd", 0.4, 60))
    stochastic = runner.run_training(problem, make_reference_options("sgd", 0.4, 6, order="random", history_every=1))

    figure, (weight_axes, gap_axes) = create_subplots(1, 2, row_height=3.8)
    optimal_weights = runner.find_optimal_weights(problem)
    _plot_contours(weight_axes, problem, optimal_weights, np.vstack([batch.weights, stochastic.weights]))
    for run, name, color in [(stochastic, "stochastic", RED), (batch, "batch", BLUE)]:
        weight_axes.plot(*run.weights.T, ".-", color=color, linewidth=1, label=name)
        gaps = run.objectives - problem.compute_objective(optimal_weights)
        gap_axes.semilogy(run.operations, gaps, ".-", color=color, linewidth=1)
    set_labels(weight_axes, "60 iterations from zero at step size 0.4; n = 10, p = 2", "$w_1$", "$w_2$")
    set_labels(gap_axes, "The same iterations, by operation count", COST_LABEL, GAP_LABEL)
    return figure


def plot_step_sizes(runner: ExperimentRunner) -> Figure:
    # The Hessian is diag(10, 1), so gradient descent converges for a constant step size below 2/10.
    features = np.diag(np.sqrt([20.0, 2.0])).round(4)
    optimal_weights = np.array([1.0, 3.0])
    problem = Problem(features, features @ optimal_weights, "squared")
    configs = [("Step size 0.01: too small", 0.01, BLUE), ("Step size 0.203: too large", 0.203, RED)]
    runs = [
        (title, runner.run_training(problem, make_reference_options("gd", step_size, 20)), color)
        for title, step_size, color in [*configs, ("Backtracking", None, GREEN)]
    ]
    all_iterates = np.vstack([run.weights for _, run, _ in runs])
    figure, subplots = create_subplots(1, 3)
    for axes, (title, run, color) in zip(subplots, runs, strict=True):
        _plot_contours(axes, problem, optimal_weights, all_iterates)
        axes.plot(*run.weights.T, ".-", color=color, linewidth=1)
        set_labels(axes, f"{title}\n$F$ = {run.objectives[-1]:.2g} after 20 iterations", "$w_1$", "$w_2$")
    return figure


def plot_early_stopping(runner: ExperimentRunner) -> Figure:
    problem = generate_problem(200, np.array([1.6, -1.2, 0.9, 0.6, -0.5, 0.3, 0.0, -0.1]), correlation=0.4, seed=1)
    ridge_path = np.array([runner.find_optimal_weights(replace(problem, l2=l2)) for l2 in np.geomspace(30, 1e-4, 40)])
    gradient_descent = runner.run_training(problem, make_reference_options("gd", 0.1, 4000))
    stagewise = runner.run_training(problem, {"solver": "stagewise", "step": 0.01, "max_epochs": 400})
    paths_by_title = {
        r"Ridge, for $\ell_2$ from 30 to $10^{-4}$": ridge_path,
        "Gradient descent, stopped early": gradient_descent.weights,
        "--solver stagewise": stagewise.weights,
    }
    figure, subplots = create_subplots(1, 3)
    for axes, (title, path) in zip(subplots, paths_by_title.items(), strict=True):
        if path is not ridge_path:
            axes.plot(np.linalg.norm(ridge_path, axis=1), ridge_path, color="#c0c0c0", linestyle=":")
            max_distance = np.linalg.norm(ridge_path[:, None] - path, axis=2).min(1).max()
            print(f"{title}: every ridge solution is within {max_distance:.3f} of an iterate")
        axes.plot(np.linalg.norm(path, axis=1), path)
        set_labels(axes, title, r"$\|w\|_2$", "weights")
    return figure
