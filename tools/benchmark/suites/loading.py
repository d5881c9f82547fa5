"""The time to load a text file, compared with the readers of scikit-learn and pandas."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

from ..data.workload import Workload
from ..data.writers import write_atomically
from ..runner import BenchmarkRunner, Comparison
from ..timing import time_call


def _compare_load_time(
    runner: BenchmarkRunner, workload: Workload, path: Path, peer_name: str, read_file: Callable[[Path], object]
) -> Comparison:
    def read_and_discard() -> None:
        """Returns nothing, because time_call would copy the result to the parent process."""
        read_file(path)

    seconds, peer_seconds = runner.measure_interleaved(
        partial(runner.stampede.time_loading, path),
        partial(runner.measure_or_reuse, workload, peer_name, lambda: time_call(read_and_discard)[1]),
    )
    return Comparison("seconds", seconds, peer_name, peer_seconds, f"{path.stat().st_size / seconds / 1e6:.0f} MB/s")


def compare_libsvm_loading(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    yield _compare_load_time(runner, workload, workload.path, "load_svmlight_file", load_svmlight_file)


def compare_csv_loading(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    csv_path = workload.cache_directory / "table.csv"
    if not csv_path.exists():
        header = ",".join(["label", *(f"x{index}" for index in range(workload.x.shape[1]))])
        rows = np.column_stack([workload.y, workload.x.toarray()])
        with write_atomically(csv_path, "w") as file:
            np.savetxt(file, rows, fmt="%.6g", delimiter=",", header=header, comments="")
    yield _compare_load_time(runner, workload, csv_path, "pandas.read_csv", pd.read_csv)
