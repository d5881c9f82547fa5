"""Compares full-batch, mini-batch, stochastic and variance-reduced gradient methods on one problem."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from .plotting import (
    BLUE,
    COST_LABEL,
    GAP_LABEL,
    GREEN,
    ORANGE,
    RED,
    VARIANCE_REDUCED_SOLVER_COLORS,
    create_subplots,
    set_labels,
)
from .runner import ExperimentRunner, Options, generate_problem, make_reference_options

ROW_COUNT = 10_000
EPOCH_COUNT = 20
PLOTTED_ITERATION_COUNT = 200
# Batch size, step size and color. A larger batch has a lower gradient variance, which permits a larger step size.
BATCH_CONFIGS = [(1, 0.01, RED), (10, 0.05, ORANGE), (100, 0.2, GREEN), (ROW_COUNT, 1.0, BLUE)]


def _make_batch_options(batch_size: int, step_size: float, epoch_count: int, history_interval: int) -> Options:
    if batch_size == ROW_COUNT:
        return make_reference_options("gd", step_size, epoch_count)
    solver = "sgd" if batch_size == 1 else "minibatch"
    return make_reference_options(
        solver, step_size, epoch_count, batch_size=batch_size, order="random", history_every=history_interval
    )


def plot_batch_sizes(runner: ExperimentRunner) -> Figure:
    problem = replace(generate_problem(ROW_COUNT, np.cos(np.arange(20.0)) / 2, correlation=0.2, seed=0), l2=0.01)
    optimum = runner.find_optimal_objective(problem)
    figure, (iteration_axes, cost_axes, gap_axes, variance_reduction_axes) = create_subplots(2, 2)

    for batch_size, step_size, color in BATCH_CONFIGS:
        name = {1: "stochastic", ROW_COUNT: "full batch"}.get(batch_size, f"batch size {batch_size}")
        name += f", step {step_size:g}"
        short_epoch_count = {1: 1, ROW_COUNT: PLOTTED_ITERATION_COUNT}.get(batch_size, 2)
        short_run = runner.run_training(problem, _make_batch_options(batch_size, step_size, short_epoch_count, 1))
        plotted = slice(PLOTTED_ITERATION_COUNT + 1)
        iteration_axes.plot(short_run.iterations[plotted], short_run.objectives[plotted], color=color, label=name)
        cost_axes.semilogx(short_run.operations[1:], short_run.objectives[1:], color=color, linewidth=1)

        history_interval = ROW_COUNT // batch_size // 4
        run = runner.run_training(problem, _make_batch_options(batch_size, step_size, EPOCH_COUNT, history_interval))
        gaps = run.objectives - optimum
        gap_axes.semilogy(run.operations, gaps, color=color, linewidth=1)
        if batch_size in (1, ROW_COUNT):
            variance_reduction_axes.semilogy(run.operations, gaps, color=color, linewidth=1, alpha=0.4)
        print(f"{name}: F - F* = {gaps[-1]:.1e} after {EPOCH_COUNT} epochs")

    for solver, color in VARIANCE_REDUCED_SOLVER_COLORS.items():
        step_size = 0.001 if solver == "sag" else 0.01
        epoch_count = EPOCH_COUNT // 2 if solver == "svrg" else EPOCH_COUNT
        run = runner.run_training(problem, make_reference_options(solver, step_size, epoch_count, order="random"))
        gaps = run.objectives - optimum
        variance_reduction_axes.semilogy(run.operations, gaps, ".-", color=color, label=f"{solver}, step {step_size:g}")
        print(f"{solver}: F - F* = {gaps[-1]:.1e} after {run.operations[-1]:.3g} operations")

    set_labels(iteration_axes, "Per iteration, the full batch converges fastest", "iteration", "$F$")
    set_labels(cost_axes, "Per operation, small batches are initially faster", COST_LABEL, "$F$")
    set_labels(gap_axes, "Gradient variance limits their final accuracy", COST_LABEL, GAP_LABEL)
    set_labels(variance_reduction_axes, "Variance reduction removes that limit", COST_LABEL, GAP_LABEL)
    return figure
