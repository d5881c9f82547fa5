"""Adapts each peer library to BenchmarkSolver. Conversion of the data to a peer's input format is not timed."""

import importlib.util
import shutil
from collections.abc import Iterator, Sequence

from ..problem import Problem
from ..time_to_target import BenchmarkSolver
from . import cyanure, glum, liblinear, scikit_learn, snap_ml, vowpal_wabbit

PACKAGES_BY_MODULE = {
    "liblinear": "liblinear-multicore",
    "cyanure": "cyanure",
    "glum": "glum",
    "snapml": "snapml",
    "vowpalwabbit": "vowpalwabbit",
}

# The name prefix of the fastest solver of each problem, from a search over all peers.
FASTEST_KNOWN_PEERS = {
    "text-logistic-l2": "Cyanure",
    "topics-logistic-l2": "Cyanure",
    "clicks-logistic-l2": "Snap ML dual",
    "tall-logistic-l2": "scikit-learn newton-cholesky",
    "fashion-logistic-l2": "Cyanure",
    "text-hinge-l2": "LIBLINEAR",
    "clicks-hinge-l2": "Snap ML",
    "text-logistic-l1": "Cyanure",
    "clicks-logistic-l1": "Snap ML",
}


def is_installed(module_name: str) -> bool:
    return importlib.util.find_spec(module_name) is not None


def find_missing_packages() -> list[str]:
    packages = [package for module_name, package in PACKAGES_BY_MODULE.items() if not is_installed(module_name)]
    return packages if shutil.which("liblinear-train") else [*packages, "liblinear-tools"]


def _make_all_solvers(problem: Problem, thread_count: int) -> Iterator[BenchmarkSolver]:
    """Yields the solvers that are usually fastest first, because the best time so far sets the others' timeout."""
    if is_installed("glum"):
        yield from glum.make_solvers(problem)
    yield from scikit_learn.make_gram_matrix_solvers(problem)
    if is_installed("snapml"):
        yield from snap_ml.make_dual_solvers(problem, thread_count)
    if is_installed("liblinear"):
        yield from liblinear.make_solvers(problem, thread_count)
    if is_installed("cyanure"):
        yield from cyanure.make_solvers(problem, thread_count)
    yield from scikit_learn.make_matrix_free_solvers(problem)
    if is_installed("snapml"):
        yield from snap_ml.make_primal_solvers(problem, thread_count)
    if is_installed("vowpalwabbit"):
        yield from vowpal_wabbit.make_solvers(problem)


def select_solvers(problem: Problem, thread_count: int, name_prefixes: Sequence[str]) -> list[BenchmarkSolver]:
    """Returns the installed solvers of `problem` that match one of `name_prefixes` (case-insensitive), or all if empty.

    The prefix "fastest" matches the problem's entry in FASTEST_KNOWN_PEERS, or every solver if it has none.
    """
    fastest_prefix = FASTEST_KNOWN_PEERS.get(problem.name, "")
    prefixes = tuple((fastest_prefix if prefix == "fastest" else prefix).lower() for prefix in name_prefixes) or ("",)
    return [solver for solver in _make_all_solvers(problem, thread_count) if solver.name.lower().startswith(prefixes)]
