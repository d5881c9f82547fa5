"""The Python package. Its timings include the validation and copying of the input arrays."""

import math
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ..data.distributions import Array
from ..data.workload import Workload
from ..problem import Problem
from ..runner import BenchmarkRunner, Comparison
from ..time_to_target import BenchmarkSolver, FitResult
from ..timing import time_call

FIT_ROW_COUNT = 200
MAX_PREDICT_ROW_COUNT = 1_000_000
MIN_MEASUREMENT_SECONDS = 0.1


def _make_classifier_solver(
    problem: Problem, name: str, initial_accuracy_level: int, make_stopping_options: Callable[[int], dict[str, Any]]
) -> BenchmarkSolver:
    import stampede  # A local import, so that the other suites run without the package.

    def fit(accuracy_level: int, timeout: float | None) -> FitResult:
        estimator = stampede.Classifier(l2=problem.l2, fit_intercept=False, **make_stopping_options(accuracy_level))
        x, y = problem.workload.matrix, problem.workload.y
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return FitResult(*time_call(lambda: estimator.fit(x, y).coef_.T, timeout))

    def format_setting(accuracy_level: int) -> str:
        return ", ".join(f"{option}={value:g}" for option, value in make_stopping_options(accuracy_level).items())

    return BenchmarkSolver(name, fit, format_setting, initial_accuracy_level, is_peer=False)


def compare_time_to_target(runner: BenchmarkRunner, problem: Problem) -> Iterator[Comparison]:
    yield from runner.compare_with_peers(
        problem,
        _make_classifier_solver(problem, "Classifier, certified", 1, lambda _: {"tol": problem.target_gap}),
        _make_classifier_solver(problem, "Classifier", 6, lambda epoch_count: {"tol": 0, "max_epochs": epoch_count}),
        figure_name=f"{problem.name}-python",
    )


def _measure_mean_latency(function: Callable[[], object]) -> float:
    call_count = math.ceil(MIN_MEASUREMENT_SECONDS / timeit.timeit(function, number=1))
    return timeit.timeit(function, number=call_count) / call_count


def compare_call_latency(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    """Both estimators use their default parameters, and are fitted to a sample of FIT_ROW_COUNT rows."""
    import stampede

    x, y = workload.matrix, workload.y
    row_indices = np.random.default_rng(0).choice(len(y), FIT_ROW_COUNT, replace=False)
    sample = x[row_indices], y[row_indices]

    def compare_methods() -> list[Comparison]:
        warnings.simplefilter("ignore")
        estimators = stampede.Classifier().fit(*sample), LogisticRegression().fit(*sample)

        def compare_method(method_name: str, *arguments: Array) -> Comparison:
            calls = [partial(getattr(estimator, method_name), *arguments) for estimator in estimators]
            seconds, peer_seconds = runner.measure_interleaved(
                *(partial(_measure_mean_latency, call) for call in calls)
            )
            metric = f"seconds, {method_name} on {arguments[0].shape[0]:,} rows"
            return Comparison(metric, seconds, "LogisticRegression", peer_seconds)

        return [
            compare_method("fit", *sample),
            compare_method("predict", x[:1]),
            compare_method("predict", x[:MAX_PREDICT_ROW_COUNT]),
        ]

    # This process must start no thread pool: later suites fork it, and a forked child has none of the pool's threads.
    yield from time_call(compare_methods)[0]
