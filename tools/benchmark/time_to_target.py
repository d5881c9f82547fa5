"""Searches for the lowest accuracy level at which each solver reaches the target gap (F - F*) / F*."""

import json
import math
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass

from .data.distributions import Array
from .problem import Problem

# The search for a solver ends when its time exceeds this multiple of the fastest solver's time.
MAX_SLOWDOWN = 1.5
# It also ends after this many trials above the target gap, since the solver may have an internal stopping criterion.
MAX_UNSUCCESSFUL_TRIALS = 10
# It also ends when two further trials change the gap by less than this fraction, as under an internal iteration limit.
MIN_RELATIVE_GAP_CHANGE = 0.01


@dataclass(frozen=True)
class FitResult:
    parameters: Array
    seconds: float
    peak_megabytes: float | None = None
    note: str = ""
    is_certified: bool = False


@dataclass(frozen=True)
class BenchmarkSolver:
    """A solver with one accuracy setting, such as an iteration count or a tolerance.

    `fit(accuracy_level, timeout)` is more accurate at a higher level, which is a positive integer. It raises
    TimeoutError after `timeout` seconds. `format_setting(accuracy_level)` returns the solver's option for that level.
    """

    name: str
    fit: Callable[[int, float | None], FitResult]
    format_setting: Callable[[int], str]
    initial_accuracy_level: int
    is_peer: bool = True

    def format_name(self, accuracy_level: int) -> str:
        return f"{self.name}, {self.format_setting(accuracy_level)}"


@dataclass(frozen=True)
class Trial:
    accuracy_level: int
    seconds: float
    objective: float | None  # None after a timeout.
    peak_megabytes: float | None = None
    note: str = ""

    @property
    def timed_out(self) -> bool:
        return self.objective is None


class TimeToTargetSearch:
    """The trials on one problem. The peers' trials and `optimum`, the lowest objective seen, are cached on disk."""

    def __init__(self, problem: Problem, thread_count: int) -> None:
        self.problem = problem
        self._cache_path = problem.workload.cache_directory / f"trials-{problem.objective_name}-{thread_count}.json"
        cache = json.loads(self._cache_path.read_text()) if self._cache_path.exists() else {}
        self.optimum: float = cache.get("optimum", math.inf)
        self._peer_trials = {
            name: [Trial(**fields) for fields in trials] for name, trials in cache.get("trials", {}).items()
        }
        self._stampede_trials: dict[str, list[Trial]] = {}

    def get_trials(self, solver: BenchmarkSolver) -> list[Trial]:
        return (self._peer_trials if solver.is_peer else self._stampede_trials).setdefault(solver.name, [])

    def compute_gap(self, trial: Trial) -> float:
        return math.inf if trial.objective is None else trial.objective / self.optimum - 1

    def record_objective(self, objective: float) -> None:
        """Updates `optimum` and writes the cache."""
        self.optimum = min(self.optimum, objective)
        peer_trials = {name: [asdict(trial) for trial in trials] for name, trials in self._peer_trials.items()}
        self._cache_path.write_text(json.dumps({"optimum": self.optimum, "trials": peer_trials}, indent=1))

    def run_trial(self, solver: BenchmarkSolver, accuracy_level: int, timeout: float | None = None) -> Trial:
        try:
            result = solver.fit(accuracy_level, timeout)
            objective = self.problem.compute_objective(result.parameters)
            trial = Trial(accuracy_level, result.seconds, objective, result.peak_megabytes, result.note)
        except TimeoutError:
            trial = Trial(accuracy_level, timeout or math.inf, None)
        self.get_trials(solver).append(trial)
        self.record_objective(trial.objective or math.inf)
        outcome = "timeout" if trial.timed_out else f"gap {self.compute_gap(trial):.1e}"
        prefix = f"{self.problem.name}: {solver.format_name(accuracy_level)}"
        print(f"{prefix}: {trial.seconds:.3f} s, {outcome}", file=sys.stderr)
        return trial

    def find_successful_trial(self, solver: BenchmarkSolver) -> Trial | None:
        """Returns the most recent trial at the lowest accuracy level that reached the target gap."""
        trials = [trial for trial in self.get_trials(solver) if self.compute_gap(trial) <= self.problem.target_gap]
        return min(reversed(trials), key=lambda trial: trial.accuracy_level, default=None)

    def get_accuracy_level(self, solver: BenchmarkSolver) -> int:
        """Returns the lowest level that reached the target gap, or the initial level if none did."""
        trial = self.find_successful_trial(solver)
        return trial.accuracy_level if trial else solver.initial_accuracy_level

    def get_time_to_target(self, solver: BenchmarkSolver) -> float:
        trial = self.find_successful_trial(solver)
        return trial.seconds if trial else math.inf

    def find_fastest_solver(self, solvers: list[BenchmarkSolver]) -> BenchmarkSolver | None:
        return min(filter(self.find_successful_trial, solvers), key=self.get_time_to_target, default=None)

    def find_smallest_gap_trial(self, solvers: list[BenchmarkSolver]) -> tuple[BenchmarkSolver, Trial]:
        pairs = ((solver, trial) for solver in solvers for trial in self.get_trials(solver))
        return min(pairs, key=lambda pair: self.compute_gap(pair[1]))

    def search_accuracy_levels(self, solvers: list[BenchmarkSolver], timeout: float) -> None:
        """Runs trials until each solver's lowest successful level is known, or a limit above ends its search."""
        for solver in solvers:
            while True:
                timeout = min(timeout, MAX_SLOWDOWN * min(map(self.get_time_to_target, solvers)))
                accuracy_level = self._select_next_level(solver, timeout)
                if accuracy_level is None:
                    break
                self.run_trial(solver, accuracy_level, timeout)

    def _select_next_level(self, solver: BenchmarkSolver, timeout: float) -> int | None:
        """Returns None to end the search. A failure is a complete trial below the lowest successful level."""
        trials = sorted(self.get_trials(solver), key=lambda trial: trial.accuracy_level)
        if not trials:
            return solver.initial_accuracy_level
        success = self.find_successful_trial(solver)
        upper_bound = success.accuracy_level if success else math.inf
        failures = [trial for trial in trials if not trial.timed_out and trial.accuracy_level < upper_bound]
        if failures and failures[-1].seconds * MAX_SLOWDOWN > timeout:
            return None
        lower_bound = failures[-1].accuracy_level if failures else 0

        if success:
            # Narrow the bracket to one level or 10%, whichever is larger.
            if success.accuracy_level - lower_bound <= max(1, success.accuracy_level // 10):
                return None
            estimate = self._estimate_level(failures[-1], success) if failures else 2 * success.accuracy_level // 3
            level = min(max(estimate, lower_bound + 1), success.accuracy_level - 1)
            return None if any(trial.accuracy_level == level for trial in trials) else level

        if timeout_levels := [trial.accuracy_level for trial in trials if trial.timed_out]:
            # Bisect once, because a level below the one that timed out may reach the target gap.
            can_bisect = len(timeout_levels) == 1 and timeout_levels[0] - lower_bound > 1
            return (lower_bound + timeout_levels[0]) // 2 if can_bisect else None

        gaps = [self.compute_gap(trial) for trial in failures]
        has_stalled = len(gaps) > 2 and math.isclose(gaps[-1], gaps[-3], rel_tol=MIN_RELATIVE_GAP_CHANGE)
        if has_stalled or len(failures) >= MAX_UNSUCCESSFUL_TRIALS:
            return None
        estimate = self._estimate_level(failures[-2], failures[-1]) if len(failures) > 1 else 2 * lower_bound
        level_at_timeout = int(lower_bound * timeout / failures[-1].seconds)
        return max(lower_bound + 1, min(estimate, 3 * lower_bound, level_at_timeout))

    def _estimate_level(self, lower_trial: Trial, upper_trial: Trial) -> int:
        """Returns the level that reaches the target gap if log(gap) is linear in the level."""
        lower_log_ratio, upper_log_ratio = (
            math.log(max(self.compute_gap(trial), 1e-12) / self.problem.target_gap)
            for trial in (lower_trial, upper_trial)
        )
        if not lower_log_ratio > upper_log_ratio:
            return 2 * upper_trial.accuracy_level
        level_difference = upper_trial.accuracy_level - lower_trial.accuracy_level
        increment = level_difference * lower_log_ratio / (lower_log_ratio - upper_log_ratio)
        return math.ceil(lower_trial.accuracy_level + increment)
