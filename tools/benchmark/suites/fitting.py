"""Complete fits, compared with the fastest peer at the same objective value."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..data.registry import GLM_WORKLOADS
from ..data.workload import Workload
from ..peers import liblinear
from ..problem import Penalty, Problem
from ..runner import BenchmarkRunner, Comparison
from ..stampede_command import DISCARD_MODEL_FLAGS, format_summary, make_objective_flags, make_tolerance_flags
from ..time_to_target import BenchmarkSolver, TimeToTargetSearch

# The losses and penalties of the `losses` suite, by the suffix of the workload name, which gives the label type.
OBJECTIVES_BY_SUFFIX: dict[str, list[tuple[str, Penalty]]] = {
    "": [
        ("logistic", "l2"),
        ("logistic", "l1"),
        ("logistic", "elastic-net"),
        ("logistic", "max-norm"),
        ("logistic", "none"),
        ("squared-hinge", "l2"),
        ("hinge", "l2"),
    ],
    "classes": [("logistic", "l2"), ("hinge", "l2")],
    "amounts": [
        ("squared", "l2"),
        ("squared", "l1"),
        ("squared", "elastic-net"),
        ("squared", "nonnegative"),
        ("squared", "none"),
        ("huber", "l2"),
        ("quantile", "l2"),
    ],
    "counts": [("poisson", "l2")],
}


def make_loss_penalty_problems(workload: Workload) -> list[Problem]:
    return [Problem(workload, *objective) for objective in OBJECTIVES_BY_SUFFIX[workload.name.partition("-")[2]]]


def make_glm_problems(workload: Workload) -> list[Problem]:
    """The problem has an intercept, which none of Stampede, glum and scikit-learn penalizes."""
    loss, _ = GLM_WORKLOADS[workload.name]
    return [Problem(workload, loss, has_intercept=True)]


def compare_time_to_target(runner: BenchmarkRunner, problem: Problem) -> Iterator[Comparison]:
    """Compares both the certified fit and the smallest epoch count that reaches the target gap."""
    yield from runner.compare_with_peers(
        problem, runner.stampede.make_certified_solver(problem), runner.stampede.make_fixed_epoch_solver(problem)
    )


def compare_certified_fit(runner: BenchmarkRunner, problem: Problem) -> Iterator[Comparison]:
    yield from runner.compare_with_peers(problem, runner.stampede.make_certified_solver(problem))


def compare_default_fit(runner: BenchmarkRunner, problem: Problem) -> Iterator[Comparison]:
    """The note reports the fit with an unpenalized intercept, which is Stampede's default but few peers support."""
    for comparison in compare_certified_fit(runner, problem):
        flags = (*DISCARD_MODEL_FLAGS, *make_objective_flags(problem), *make_tolerance_flags(problem))
        summary = runner.stampede.run_for_summary("train", problem.workload.path, *flags)
        note = f"{comparison.note}. With an intercept, {summary['fit_seconds']:.3g} s: {format_summary(summary)}"
        yield replace(comparison, metric=f"seconds, {problem.loss}, {problem.penalty}", note=note)


def compare_file_to_model(runner: BenchmarkRunner, problem: Problem) -> Iterator[Comparison]:
    search = runner.create_search(problem)
    solver = runner.stampede.make_certified_solver(problem, include_io=True)
    peer_solvers = [liblinear.make_command_solver(problem, solver_type) for solver_type in (0, 7)]
    if problem.is_multiclass:
        yield _compare_with_one_vs_rest(runner, search, solver, peer_solvers[0])
    else:
        yield from runner.compare_solvers(search, [solver], peer_solvers)
    peer = search.find_fastest_solver(peer_solvers) or search.find_smallest_gap_trial(peer_solvers)[0]
    if peer_megabytes := [trial.peak_megabytes for trial in search.get_trials(peer) if trial.peak_megabytes]:
        yield Comparison(
            "peak MB", search.get_trials(solver)[-1].peak_megabytes or math.nan, peer.name, peer_megabytes[-1]
        )


def _compare_with_one_vs_rest(
    runner: BenchmarkRunner, search: TimeToTargetSearch, solver: BenchmarkSolver, peer: BenchmarkSolver
) -> Comparison:
    """One-vs-rest minimizes a different objective and has no target gap, so LIBLINEAR uses its default tolerance."""
    peer_level = liblinear.BASE_ACCURACY_LEVEL
    if not search.get_trials(peer):
        search.run_trial(peer, peer_level, runner.timeout)
    first_trial = search.get_trials(peer)[0]
    peer_timer = (lambda: first_trial.seconds) if first_trial.timed_out else runner.make_timer(search, peer, peer_level)
    seconds, peer_seconds = runner.measure_interleaved(
        runner.make_timer(search, solver, solver.initial_accuracy_level), peer_timer
    )
    note = f"gap {search.compute_gap(search.get_trials(solver)[-1]):.1e}; the peer fits one-vs-rest"
    return Comparison("seconds", seconds, peer.format_name(peer_level), peer_seconds, note, first_trial.timed_out)


def compare_intercept_cost(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    termination_reasons = set()

    def time_fit(*flags: str) -> float:
        common_flags = (*DISCARD_MODEL_FLAGS, *make_objective_flags(Problem(workload)))
        summary = runner.stampede.run_for_summary("train", workload.path, *common_flags, *flags)
        termination_reasons.add(summary["stop"])
        return float(summary["fit_seconds"])

    seconds, baseline_seconds = runner.measure_interleaved(time_fit, partial(time_fit, "--no-intercept"))
    note = ", ".join(sorted(termination_reasons))
    yield Comparison("seconds with an intercept", seconds, "--no-intercept", baseline_seconds, note)
