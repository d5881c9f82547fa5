"""Snap ML's primal and dual coordinate descent."""

from collections.abc import Iterator

from ..problem import Problem
from ..time_to_target import BenchmarkSolver
from .estimator import UNREACHABLE_TOLERANCE, get_float32_arguments, make_estimator_solver

DUAL_OBJECTIVES = ("logistic-l2", "hinge-l2", "squared-l2")
PRIMAL_OBJECTIVES = ("logistic-l2", "logistic-l1", "squared-l2", "squared-l1")
INITIAL_EPOCH_COUNT = 8


def _make_solver(problem: Problem, thread_count: int, is_dual: bool) -> BenchmarkSolver:
    import snapml

    def make_estimator(epoch_count: int) -> object:
        settings = {
            "regularizer": 1 / problem.inverse_strength,
            "max_iter": epoch_count,
            "tol": UNREACHABLE_TOLERANCE,
            "n_jobs": thread_count,
            "random_state": 0,
        }
        if problem.loss == "hinge":
            return snapml.SupportVectorMachine(**settings)
        estimator_class = snapml.LogisticRegression if problem.loss == "logistic" else snapml.LinearRegression
        return estimator_class(dual=is_dual, penalty=problem.penalty, **settings)

    name = f"Snap ML {'dual' if is_dual else 'primal'}"
    return make_estimator_solver(name, problem, make_estimator, INITIAL_EPOCH_COUNT, get_float32_arguments)


def make_dual_solvers(problem: Problem, thread_count: int) -> Iterator[BenchmarkSolver]:
    if problem.objective_name in DUAL_OBJECTIVES and not problem.is_multiclass:
        yield _make_solver(problem, thread_count, is_dual=True)


def make_primal_solvers(problem: Problem, thread_count: int) -> Iterator[BenchmarkSolver]:
    if problem.objective_name in PRIMAL_OBJECTIVES and not problem.is_multiclass:
        yield _make_solver(problem, thread_count, is_dual=False)
