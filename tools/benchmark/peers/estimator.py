"""Adapts an estimator with scikit-learn's interface. Its accuracy level is `max_iter`."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..data.distributions import Array, Matrix
from ..problem import Problem
from ..time_to_target import BenchmarkSolver, FitResult
from ..timing import time_call

warnings.simplefilter("ignore", ConvergenceWarning)

UNREACHABLE_TOLERANCE = 1e-15  # Makes the iteration limit the only stopping criterion.

FitArguments = tuple[Matrix, Array, dict[str, Any]]  # The features, labels and keyword arguments of `fit`.


def get_float32_arguments(problem: Problem) -> FitArguments:
    return problem.workload.matrix_float32, problem.workload.y, {}


def make_estimator_solver(
    name: str,
    problem: Problem,
    make_estimator: Callable[[int], Any],
    initial_max_iter: int,
    get_fit_arguments: Callable[[Problem], FitArguments],
) -> BenchmarkSolver:
    """Neither `make_estimator(max_iter)` nor `get_fit_arguments(problem)` is timed."""

    def fit(max_iter: int, timeout: float | None) -> FitResult:
        estimator = make_estimator(max_iter)
        x, y, keyword_arguments = get_fit_arguments(problem)

        def fit_parameters() -> Array:
            weights = np.asarray(estimator.fit(x, y, **keyword_arguments).coef_)
            weights = weights if len(weights) == x.shape[1] else weights.T
            return np.append(weights, estimator.intercept_) if problem.has_intercept else weights

        return FitResult(*time_call(fit_parameters, timeout))

    return BenchmarkSolver(name, fit, lambda max_iter: f"max_iter={max_iter}", initial_max_iter)
