"""The time of one epoch, including setup, for each solver and update rule."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..peers import scikit_learn
from ..problem import Problem
from ..runner import GRADIENT_PASS_NAME, BenchmarkRunner, Comparison
from ..stampede_command import DISCARD_MODEL_FLAGS, make_fixed_epoch_flags
from ..time_to_target import BenchmarkSolver

EPOCH_COUNT = 5
SOLVER_NAMES = ("sgd", "hogwild", "minibatch", "gd", "sag", "saga", "svrg", "sdca", "newton", "lbfgs", "stagewise")
SINGLE_THREADED_SOLVERS = ("sgd", "sag")
UPDATE_RULES = ("plain", "momentum", "nesterov", "adagrad", "adam", "adamax", "ftrl")
MAX_NEWTON_COLUMN_COUNT = 2048


def _make_equivalent_peer(problem: Problem, solver_name: str) -> BenchmarkSolver | None:
    if solver_name in ("sgd", "hogwild"):
        return scikit_learn.make_sgd_solver(problem)
    if solver_name in ("sag", "saga"):
        return scikit_learn.make_logistic_solver(problem, solver_name, EPOCH_COUNT)
    return None


def _compare_epoch(runner: BenchmarkRunner, problem: Problem, solver_name: str, *update_flags: str) -> Comparison:
    search = runner.create_search(problem)
    peer = None if update_flags else _make_equivalent_peer(problem, solver_name)
    # The stagewise solver accepts no penalty.
    fitted_problem = replace(problem, penalty="none") if solver_name == "stagewise" else problem
    flags = ("--solver", solver_name, *update_flags, *make_fixed_epoch_flags(EPOCH_COUNT))
    threads = 1 if solver_name in SINGLE_THREADED_SOLVERS else None
    gaps = []

    def time_epoch() -> float:
        result = runner.stampede.fit_model(fitted_problem, *flags, threads=threads)
        gaps.append(problem.compute_objective(result.parameters) / search.optimum - 1)
        return result.seconds / EPOCH_COUNT

    def time_baseline_epoch() -> float:
        if peer:
            return runner.make_timer(search, peer, EPOCH_COUNT)() / EPOCH_COUNT
        return runner.time_gradient_pass(problem)

    seconds, baseline_seconds = runner.measure_interleaved(time_epoch, time_baseline_epoch)
    note = f"gap {max(gaps):.1e} after {EPOCH_COUNT} epochs"
    if peer:
        note += f"; peer gap {search.compute_gap(search.get_trials(peer)[-1]):.1e}"
    metric = " ".join(["seconds per epoch,", solver_name, *update_flags])
    return Comparison(metric, seconds, peer.name if peer else GRADIENT_PASS_NAME, baseline_seconds, note)


def _compare_perceptron_epoch(runner: BenchmarkRunner, problem: Problem) -> Comparison:
    """Reports no gap, because the perceptron does not minimize the problem's objective."""
    workload, peer = problem.workload, scikit_learn.make_perceptron_solver(problem)
    flags = (*DISCARD_MODEL_FLAGS, "--loss", "perceptron", "--no-intercept", "--max-epochs", str(EPOCH_COUNT))
    seconds, peer_seconds = runner.measure_interleaved(
        lambda: runner.stampede.run_for_summary("train", workload.path, *flags, threads=1)["fit_seconds"],
        partial(runner.measure_or_reuse, workload, peer.name, lambda: peer.fit(EPOCH_COUNT, None).seconds),
    )
    return Comparison("seconds per epoch, perceptron", seconds / EPOCH_COUNT, peer.name, peer_seconds / EPOCH_COUNT)


def compare_hogwild_epoch(runner: BenchmarkRunner, problem: Problem) -> Iterator[Comparison]:
    yield _compare_epoch(runner, problem, "hogwild")


def compare_solver_epochs(runner: BenchmarkRunner, problem: Problem) -> Iterator[Comparison]:
    for solver_name in SOLVER_NAMES:
        if solver_name != "newton" or problem.workload.x.shape[1] <= MAX_NEWTON_COLUMN_COUNT:
            yield _compare_epoch(runner, problem, solver_name)
    for solver_name in ("hogwild", "minibatch"):
        yield from (_compare_epoch(runner, problem, solver_name, "--update", rule) for rule in UPDATE_RULES)
    yield _compare_perceptron_epoch(runner, problem)
