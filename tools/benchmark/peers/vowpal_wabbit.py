"""Vowpal Wabbit: one online pass, and multi-pass SGD and L-BFGS."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..data.distributions import Array
from ..data.workload import Workload
from ..problem import Problem
from ..time_to_target import BenchmarkSolver, FitResult
from ..timing import time_call


def _run_workspace(*flags: object, has_intercept: bool = False) -> None:
    import vowpalwabbit

    intercept_flags = [] if has_intercept else ["--noconstant"]
    vowpalwabbit.Workspace(arg_list=["--quiet", "--holdout_off", *intercept_flags, *map(str, flags)]).finish()


def _make_hash_flags(workload: Workload) -> tuple[str, int]:
    """Numeric feature names are used as indices without hashing, so this table size has no collisions."""
    return "--bit_precision", workload.x.shape[1].bit_length()


def convert_libsvm_line(workload: Workload, line: str) -> str:
    label, _, entries = line.strip().partition(" ")
    return f"{1 if float(label) == workload.classes[-1] else -1} | {entries}\n"


def time_online_pass(workload: Workload, data_path: Path, model_path: Path) -> float:
    """Times one pass from text to the saved model, with the default learning rate and no cache file."""
    file_flags = ("--data", data_path, "--final_regressor", model_path)
    flags = (*_make_hash_flags(workload), "--loss_function", "logistic", *file_flags)
    return time_call(lambda: _run_workspace(*flags, has_intercept=True))[1]


def predict_scores(model_path: Path, data_path: Path) -> Array:
    with tempfile.NamedTemporaryFile("r") as score_file:
        flags = ("--testonly", "--initial_regressor", model_path, "--data", data_path, "--predictions", score_file.name)
        time_call(lambda: _run_workspace(*flags, has_intercept=True))
        return np.loadtxt(score_file.name)


def _make_solver(problem: Problem, use_bfgs: bool) -> BenchmarkSolver:
    """Trains from a binary cache file, which is Vowpal Wabbit's closest equivalent of in-memory data."""
    workload = problem.workload
    cache_path = workload.cache_directory / "rows.vw-cache"
    input_flags = (*_make_hash_flags(workload), "--cache_file", cache_path)

    def write_cache() -> None:
        with tempfile.NamedTemporaryFile("w") as text_file, workload.path.open() as lines:
            text_file.writelines(convert_libsvm_line(workload, line) for line in lines)
            text_file.flush()
            _run_workspace(*input_flags, "--data", text_file.name)

    def format_pass_flag(accuracy_level: int) -> str:
        return f"--passes {accuracy_level + 1}"

    def fit(accuracy_level: int, timeout: float | None) -> FitResult:
        if not cache_path.exists():
            time_call(write_cache)
        # --l2 is relative to the sum of the losses with --bfgs, and to their mean without it.
        bfgs_flags = ("--bfgs", "--termination", "0", "--l2", 1 / problem.inverse_strength)
        solver_flags = bfgs_flags if use_bfgs else ("--l2", problem.l2)
        with tempfile.NamedTemporaryFile("r") as model_file:
            pass_flags = format_pass_flag(accuracy_level).split()
            output_flags = ("--predict_only_model", "--readable_model", model_file.name)
            flags = (*input_flags, *solver_flags, "--loss_function", problem.loss, *pass_flags, *output_flags)
            _, seconds = time_call(lambda: _run_workspace(*flags), timeout)
            entries = re.findall(r"^(\d+):(\S+)$", Path(model_file.name).read_text(), re.MULTILINE)
        weights = np.zeros(workload.x.shape[1])
        for index, weight in entries:
            weights[int(index) - 1] = float(weight)
        return FitResult(weights, seconds)

    name = f"Vowpal Wabbit {'bfgs' if use_bfgs else 'sgd'}"
    return BenchmarkSolver(name, fit, format_pass_flag, initial_accuracy_level=2)


def make_solvers(problem: Problem) -> Iterator[BenchmarkSolver]:
    if problem.objective_name in ("logistic-l2", "hinge-l2") and not problem.is_multiclass:
        yield _make_solver(problem, use_bfgs=False)
        if problem.loss == "logistic":
            yield _make_solver(problem, use_bfgs=True)
