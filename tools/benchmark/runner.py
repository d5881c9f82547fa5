"""The settings of a benchmark run, and the measurement procedures that the suites have in common."""

import contextlib
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar, cast

from . import peers
from .data.workload import Workload
from .figures import plot_gap_by_time
from .problem import Problem
from .stampede_command import DISCARD_MODEL_FLAGS, StampedeCommand, make_fixed_epoch_flags, make_objective_flags
from .time_to_target import BenchmarkSolver, TimeToTargetSearch

Measurement = TypeVar("Measurement")
Timer = Callable[[], float]  # Performs one run and returns its seconds.

# The reference fits that estimate the optimum: Stampede's, and a peer's if Stampede's is not certified.
REFERENCE_GAP_DIVISOR = 100
REFERENCE_MAX_EPOCHS = 300
REFERENCE_LEVEL_MULTIPLIER = 4

GRADIENT_PASS_NAME = "one gradient pass"
GRADIENT_PASS_COUNT = 20


@dataclass(frozen=True)
class Comparison:
    """One row of the result table. A ratio `baseline_value / value` above 1 favors Stampede."""

    metric: str
    value: float
    baseline_name: str
    baseline_value: float
    note: str = ""
    is_lower_bound: bool = False  # The baseline did not reach the target.


@dataclass(frozen=True)
class BenchmarkRunner:
    stampede: StampedeCommand
    repeat_count: int
    timeout: float
    reuse_peer_timings: bool
    peer_prefixes: Sequence[str]
    figure_directory: Path

    def measure_interleaved(self, *timers: Timer) -> list[float]:
        """Returns each timer's median. Round-robin order exposes all timers to the same changes in machine load."""
        rounds = [[timer() for timer in timers] for _ in range(self.repeat_count)]
        return [median(samples) for samples in zip(*rounds, strict=True)]

    def measure_or_reuse(self, workload: Workload, cache_key: str, measure: Callable[[], Measurement]) -> Measurement:
        """Caches a peer measurement that is not part of a search, for --reuse-peers."""
        cache_path = workload.cache_directory / f"{cache_key}.json"
        if not (self.reuse_peer_timings and cache_path.exists()):
            cache_path.write_text(json.dumps(measure()))
        return cast(Measurement, json.loads(cache_path.read_text()))

    def create_search(self, problem: Problem) -> TimeToTargetSearch:
        """Runs the reference fits unless the optimum is cached."""
        search = TimeToTargetSearch(problem, self.stampede.thread_count)
        if search.optimum == math.inf:
            tolerance = problem.target_gap / REFERENCE_GAP_DIVISOR
            result = self.stampede.fit_model(
                problem, "--tol", repr(tolerance), "--max-epochs", str(REFERENCE_MAX_EPOCHS)
            )
            search.record_objective(problem.compute_objective(result.parameters))
            if not result.is_certified and (peer_solvers := self._select_peers(problem)):
                peer = peer_solvers[0]
                with contextlib.suppress(TimeoutError):
                    result = peer.fit(REFERENCE_LEVEL_MULTIPLIER * peer.initial_accuracy_level, self.timeout)
                    search.record_objective(problem.compute_objective(result.parameters))
        return search

    def make_timer(self, search: TimeToTargetSearch, solver: BenchmarkSolver, accuracy_level: int) -> Timer:
        def measure_seconds() -> float:
            cached_seconds = [
                trial.seconds
                for trial in search.get_trials(solver)
                if trial.accuracy_level == accuracy_level and not trial.timed_out
            ]
            if solver.is_peer and self.reuse_peer_timings and cached_seconds:
                return median(cached_seconds)
            return search.run_trial(solver, accuracy_level).seconds

        return measure_seconds

    def time_gradient_pass(self, problem: Problem) -> float:
        """Returns the seconds to compute the scores and the gradient of all rows, as one epoch of gradient descent."""
        flags = [*make_objective_flags(Problem(problem.workload, problem.loss)), "--no-intercept"]
        flags += ["--solver", "gd", "--update", "plain", *make_fixed_epoch_flags(GRADIENT_PASS_COUNT)]
        summary = self.stampede.run_for_summary("train", problem.workload.path, *DISCARD_MODEL_FLAGS, *flags)
        return float(summary["fit_seconds"] / summary["epochs"])

    def compare_solvers(
        self, search: TimeToTargetSearch, stampede_solvers: list[BenchmarkSolver], peer_solvers: list[BenchmarkSolver]
    ) -> Iterator[Comparison]:
        """Compares each of `stampede_solvers` with the fastest of `peer_solvers`, or else with one gradient pass."""
        fastest_peer = self._find_fastest_peer(search, peer_solvers)
        levels = {solver: search.get_accuracy_level(solver) for solver in stampede_solvers}
        timers = [self.make_timer(search, solver, level) for solver, level in levels.items()]
        peer_gap_note = ""
        if fastest_peer:
            peer_level = search.get_accuracy_level(fastest_peer)
            baseline_name = fastest_peer.format_name(peer_level)
            peer_timer = self.make_timer(search, fastest_peer, peer_level)
            *medians, baseline_seconds = self.measure_interleaved(*timers, peer_timer)
        elif peer_solvers:
            peer, peer_trial = search.find_smallest_gap_trial(peer_solvers)
            baseline_name = peer.format_name(peer_trial.accuracy_level)
            peer_gap_note = f"; peer gap {search.compute_gap(peer_trial):.1e}"
            medians, baseline_seconds = self.measure_interleaved(*timers), peer_trial.seconds
        else:
            baseline_name = GRADIENT_PASS_NAME
            *medians, baseline_seconds = self.measure_interleaved(
                *timers, lambda: self.time_gradient_pass(search.problem)
            )
        for (solver, level), seconds in zip(levels.items(), medians, strict=True):
            trials = [trial for trial in search.get_trials(solver) if trial.accuracy_level == level]
            worst_trial = max(trials, key=search.compute_gap)
            gap = search.compute_gap(worst_trial)
            target_note = "" if gap <= search.problem.target_gap else ", above the target gap"
            note = f"{worst_trial.note}; gap {gap:.1e}{target_note}{peer_gap_note}".removeprefix("; ")
            metric = f"seconds, {solver.format_setting(level)}"
            yield Comparison(metric, seconds, baseline_name, baseline_seconds, note, bool(peer_gap_note))

    def compare_with_peers(
        self,
        problem: Problem,
        certified_solver: BenchmarkSolver,
        fixed_epoch_solver: BenchmarkSolver | None = None,
        figure_name: str = "",
    ) -> Iterator[Comparison]:
        """Compares each given solver with the fastest in-memory peer, and plots all trials."""
        search, peer_solvers = self.create_search(problem), self._select_peers(problem)
        stampede_solvers = [certified_solver]
        if fixed_epoch_solver:
            self._find_fastest_peer(search, peer_solvers)  # The peers run first, because they may lower the optimum.
            search.search_accuracy_levels([fixed_epoch_solver], self.timeout)
            stampede_solvers.append(fixed_epoch_solver)
        yield from self.compare_solvers(search, stampede_solvers, peer_solvers)
        figure_path = self.figure_directory / f"{figure_name or problem.name}.png"
        plot_gap_by_time(search, [*peer_solvers, *stampede_solvers], figure_path)

    def _select_peers(self, problem: Problem) -> list[BenchmarkSolver]:
        return peers.select_solvers(problem, self.stampede.thread_count, self.peer_prefixes)

    def _find_fastest_peer(self, search: TimeToTargetSearch, solvers: list[BenchmarkSolver]) -> BenchmarkSolver | None:
        if not (self.reuse_peer_timings and search.find_fastest_solver(solvers)):
            search.search_accuracy_levels(solvers, self.timeout)
        return search.find_fastest_solver(solvers)
