"""glum's generalized linear models, on the categorical matrices of its tabmat library."""

from collections.abc import Iterator
from functools import lru_cache
from typing import cast

import numpy as np

from ..data.insurance import InsuranceWorkload
from ..problem import TWEEDIE_POWER, Problem
from ..time_to_target import BenchmarkSolver
from .estimator import UNREACHABLE_TOLERANCE, FitArguments, make_estimator_solver

FAMILIES = {"poisson": "poisson", "gamma": "gamma", "tweedie": f"tweedie ({TWEEDIE_POWER})"}
INITIAL_MAX_ITER_BY_SOLVER = {"irls-ls": 3, "lbfgs": 20}


@lru_cache(maxsize=1)
def _get_fit_arguments(problem: Problem) -> FitArguments:
    """tabmat keeps the order of the columns and their categories, so `coef_` has the column order of `workload.x`."""
    import tabmat

    workload = cast(InsuranceWorkload, problem.workload)
    offset = None if workload.exposure is None else np.log(workload.exposure)
    return tabmat.from_df(workload.rating_factors), workload.y, {"offset": offset}


def _make_solver(problem: Problem, solver_name: str, initial_max_iter: int) -> BenchmarkSolver:
    from glum import GeneralizedLinearRegressor

    def make_estimator(max_iter: int) -> object:
        return GeneralizedLinearRegressor(
            family=FAMILIES[problem.loss],
            link="log",
            alpha=problem.l2,
            l1_ratio=0,
            fit_intercept=problem.has_intercept,
            solver=solver_name,
            max_iter=max_iter,
            gradient_tol=UNREACHABLE_TOLERANCE,
        )

    return make_estimator_solver(f"glum {solver_name}", problem, make_estimator, initial_max_iter, _get_fit_arguments)


def make_solvers(problem: Problem) -> Iterator[BenchmarkSolver]:
    if isinstance(problem.workload, InsuranceWorkload):
        for solver_name, initial_max_iter in INITIAL_MAX_ITER_BY_SOLVER.items():
            yield _make_solver(problem, solver_name, initial_max_iter)
