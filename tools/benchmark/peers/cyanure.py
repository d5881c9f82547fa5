"""Cyanure's accelerated incremental solvers."""

from collections.abc import Iterator

from ..problem import Problem
from ..time_to_target import BenchmarkSolver
from .estimator import UNREACHABLE_TOLERANCE, get_float32_arguments, make_estimator_solver

LOSS_NAMES = {"logistic": "logistic", "squared-hinge": "sqhinge", "squared": "square"}
PENALTY_NAMES = {"l2": "l2", "l1": "l1", "elastic-net": "elasticnet"}
INITIAL_EPOCH_COUNT = 8


def _make_solver(problem: Problem, solver_name: str, thread_count: int) -> BenchmarkSolver:
    from cyanure.estimators import Classifier, Regression

    loss_scale = 0.5 if problem.loss == "squared-hinge" else 1  # Cyanure's squared hinge has a factor of 1/2.
    strengths = [loss_scale * strength for strength in (problem.l1, problem.l2) if strength]

    def make_estimator(epoch_count: int) -> object:
        settings = {
            "penalty": PENALTY_NAMES[problem.penalty],
            "lambda_1": strengths[0],
            "lambda_2": sum(strengths[1:]),
            "fit_intercept": False,
            "solver": solver_name,
            "tol": UNREACHABLE_TOLERANCE,
            "max_iter": epoch_count,
            "duality_gap_interval": epoch_count + 1,
            "n_threads": thread_count,
            "verbose": False,
            "safe": False,
        }
        if problem.loss == "squared":
            return Regression(**settings)
        return Classifier(loss="multiclass-logistic" if problem.is_multiclass else LOSS_NAMES[problem.loss], **settings)

    name = f"Cyanure {solver_name}"
    return make_estimator_solver(name, problem, make_estimator, INITIAL_EPOCH_COUNT, get_float32_arguments)


def make_solvers(problem: Problem, thread_count: int) -> Iterator[BenchmarkSolver]:
    if problem.loss in LOSS_NAMES and problem.penalty in PENALTY_NAMES:
        # With an elastic-net penalty on sparse data, Cyanure's MISO can stall above the optimum.
        solver_names = ("catalyst-miso", "acc-svrg" if problem.penalty == "elastic-net" else "qning-miso")
        yield from (_make_solver(problem, solver_name, thread_count) for solver_name in solver_names)
