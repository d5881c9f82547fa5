"""Plots the relative gap against time."""

from pathlib import Path

from matplotlib.figure import Figure

from .time_to_target import BenchmarkSolver, TimeToTargetSearch

MIN_PLOTTED_GAP = 1e-7


def plot_gap_by_time(search: TimeToTargetSearch, solvers: list[BenchmarkSolver], output_path: Path) -> None:
    """Each point is the most recent complete run of a solver at one accuracy level."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for solver in solvers:
        trials_by_level = {trial.accuracy_level: trial for trial in search.get_trials(solver) if not trial.timed_out}
        trials = [trials_by_level[level] for level in sorted(trials_by_level)]
        if trials:
            seconds = [trial.seconds for trial in trials]
            gaps = [max(search.compute_gap(trial), MIN_PLOTTED_GAP) for trial in trials]
            color, line_width = (None, 1.2) if solver.is_peer else ("black", 2.2)
            marker = "o" if len(trials) > 1 or solver.is_peer else "*"
            axes.loglog(seconds, gaps, marker=marker, color=color, linewidth=line_width, label=solver.name)
    axes.axhline(search.problem.target_gap, color="gray", linestyle="--", linewidth=0.8)
    axes.set(title=search.problem.name, xlabel="seconds", ylabel="(F - F*) / F*")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right upper", fontsize="small", frameon=False)
    figure.savefig(output_path, dpi=120)
