"""LIBLINEAR: the multi-core library and the liblinear-train command."""

import tempfile
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from ..data.distributions import Array
from ..data.workload import Workload
from ..problem import REGRESSION_LOSSES, Problem
from ..time_to_target import BenchmarkSolver, FitResult
from ..timing import time_call, time_command

# For each objective, the solver types (-s) and their tolerance (-e) at BASE_ACCURACY_LEVEL. Two levels halve it.
BASE_TOLERANCES = {
    "logistic-l2": {0: 0.01, 7: 20.0},
    "logistic-l1": {6: 0.01},
    "hinge-l2": {3: 1.0},
    "squared-hinge-l2": {2: 0.01, 1: 1.0},
    "squared-l2": {11: 0.01},
    "quantile-l2": {13: 0.1},
}
MULTITHREADED_SOLVER_TYPES = {0, 1, 2, 3, 6, 11}
BASE_ACCURACY_LEVEL = 4
INITIAL_ACCURACY_LEVEL = 8
MAX_ACCURACY_LEVEL = 64  # A smaller tolerance is below the rounding error.


def _format_tolerance_flag(problem: Problem, solver_type: int, accuracy_level: int) -> str:
    divisor = 2 ** ((min(accuracy_level, MAX_ACCURACY_LEVEL) - BASE_ACCURACY_LEVEL) / 2)
    return f"-e {BASE_TOLERANCES[problem.objective_name][solver_type] / divisor:.3g}"


def _make_flags(problem: Problem, solver_type: int, accuracy_level: int) -> list[str]:
    cost_flags = ["-c", repr(problem.inverse_strength)]
    if problem.loss in REGRESSION_LOSSES:
        # With epsilon 0 (-p), LIBLINEAR's regression losses are twice those of Problem.
        cost_flags = ["-p", "0", "-c", repr(problem.inverse_strength / 2)]
    tolerance_flags = _format_tolerance_flag(problem, solver_type, accuracy_level).split()
    return ["-q", "-s", str(solver_type), *cost_flags, *tolerance_flags]


def _sort_weights_by_class(problem: Problem, weights: Array, labels: Array) -> Array:
    """LIBLINEAR orders `labels` by first occurrence, and its positive class is the first of two."""
    weights = weights.reshape(problem.workload.x.shape[1], -1)
    if problem.loss in REGRESSION_LOSSES:
        return weights
    return np.asarray(weights[:, np.argsort(labels)] if len(labels) > 2 else weights * np.sign(labels[0] - labels[1]))


@lru_cache(maxsize=1)
def _convert_workload(workload: Workload) -> object:
    from liblinear.liblinear import problem

    return problem(workload.y, workload.x)


def _make_library_solver(problem: Problem, solver_type: int, thread_count: int) -> BenchmarkSolver:
    from liblinear.liblinearutil import train

    thread_flags = ["-m", str(thread_count)] if thread_count > 1 and solver_type in MULTITHREADED_SOLVER_TYPES else []
    weight_count = problem.workload.x.shape[1] * (len(problem.workload.classes) if problem.is_multiclass else 1)

    def fit(accuracy_level: int, timeout: float | None) -> FitResult:
        training_data = _convert_workload(problem.workload)

        def train_model() -> tuple[Array, Array]:
            model = train(training_data, " ".join([*_make_flags(problem, solver_type, accuracy_level), *thread_flags]))
            labels = model.label[: model.nr_class] if model.label else []
            return np.ctypeslib.as_array(model.w, (weight_count,)).copy(), np.array(labels)

        (weights, labels), seconds = time_call(train_model, timeout)
        return FitResult(_sort_weights_by_class(problem, weights, labels), seconds)

    name = " ".join([f"LIBLINEAR -s {solver_type}", *thread_flags])
    return BenchmarkSolver(name, fit, partial(_format_tolerance_flag, problem, solver_type), INITIAL_ACCURACY_LEVEL)


def make_solvers(problem: Problem, thread_count: int) -> Iterator[BenchmarkSolver]:
    if problem.is_multiclass and problem.loss == "logistic":
        return  # LIBLINEAR has no softmax loss.
    for solver_type in BASE_TOLERANCES.get(problem.objective_name, ()):
        yield _make_library_solver(problem, solver_type, thread_count)
    if problem.objective_name == "hinge-l2" and thread_count > 1:
        # The multithreaded solver of type 3 is a different algorithm, and is sometimes slower.
        yield _make_library_solver(problem, solver_type=3, thread_count=1)


def make_command_solver(problem: Problem, solver_type: int) -> BenchmarkSolver:
    """Times liblinear-train from the data file to the saved model. A multiclass fit is one-vs-rest."""

    def fit(accuracy_level: int, timeout: float | None) -> FitResult:
        with tempfile.TemporaryDirectory() as temp_directory:
            model_path = Path(temp_directory) / "model"
            flags = _make_flags(problem, solver_type, accuracy_level)
            result = time_command(["liblinear-train", *flags, problem.workload.path, model_path], timeout)
            header, body = model_path.read_text().split("\nw\n")
        labels = np.array(header.split("\nlabel ")[1].splitlines()[0].split(), dtype=float)
        weights = _sort_weights_by_class(problem, np.array(body.split(), dtype=float), labels)
        return FitResult(weights, result.seconds, result.peak_megabytes)

    name = f"liblinear-train -s {solver_type}"
    return BenchmarkSolver(name, fit, partial(_format_tolerance_flag, problem, solver_type), INITIAL_ACCURACY_LEVEL)
