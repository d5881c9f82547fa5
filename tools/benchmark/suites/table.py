"""Training and prediction from a CSV file with categorical columns and missing values."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..data.table import encode_table
from ..peers import scikit_learn
from ..problem import Problem
from ..runner import BenchmarkRunner, Comparison
from ..timing import time_call


def compare_table_pipeline(runner: BenchmarkRunner, problem: Problem) -> Iterator[Comparison]:
    """The peer's parsing and encoding are timed once, and added to its fit time."""
    workload = problem.workload
    encode_seconds = runner.measure_or_reuse(
        workload, "encode", lambda: time_call(lambda: encode_table(workload.path)[0].shape)[1]
    )
    solver = runner.stampede.make_certified_solver(problem, include_io=True)
    peer = scikit_learn.make_logistic_solver(problem, "lbfgs", initial_max_iter=10)
    for comparison in runner.compare_solvers(runner.create_search(problem), [solver], [peer]):
        yield replace(
            comparison,
            baseline_name=f"pandas and {comparison.baseline_name}",
            baseline_value=encode_seconds + comparison.baseline_value,
            note=f"{comparison.note}; the baseline includes {encode_seconds:.1f} s of parsing and encoding",
        )

    with tempfile.TemporaryDirectory() as temp_directory:
        model_path, prediction_path = Path(temp_directory) / "model", Path(temp_directory) / "predictions"
        runner.stampede.train_one_epoch(workload.path, model_path)
        predict_seconds, load_seconds = runner.measure_interleaved(
            partial(runner.stampede.time_prediction, model_path, workload.path, prediction_path),
            partial(runner.stampede.time_loading, workload.path),
        )
    yield Comparison("seconds, predict", predict_seconds, "Stampede load time", load_seconds)
