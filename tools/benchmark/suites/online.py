"""One online pass, compared with Vowpal Wabbit."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from .. import peers
from ..data.workload import Workload
from ..peers import vowpal_wabbit
from ..runner import BenchmarkRunner, Comparison


def _write_split(workload: Workload, lines: Iterable[str], path_stem: Path) -> tuple[Path, Path]:
    """Writes `lines` in LIBSVM format and in Vowpal Wabbit's format, and returns the two paths."""
    libsvm_path, peer_path = path_stem.with_suffix(".svm"), path_stem.with_suffix(".vw")
    with libsvm_path.open("w") as libsvm_file, peer_path.open("w") as peer_file:
        for line in lines:
            libsvm_file.write(line)
            peer_file.write(vowpal_wabbit.convert_libsvm_line(workload, line))
    return libsvm_path, peer_path


def compare_online_pass(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    """Each program trains on the first 90% of the rows, in its native text format, and is evaluated on the rest."""
    if not peers.is_installed("vowpalwabbit"):
        return
    train_row_count = len(workload.y) * 9 // 10
    with tempfile.TemporaryDirectory() as directory_name, workload.path.open() as lines:
        temp_directory = Path(directory_name)
        train_path, peer_train_path = _write_split(workload, islice(lines, train_row_count), temp_directory / "train")
        test_path, peer_test_path = _write_split(workload, lines, temp_directory / "test")
        model_path, peer_model_path = temp_directory / "stampede.model", temp_directory / "peer.model"
        arguments = ("train", train_path, "--online", "--loss", "logistic", "-o", model_path)
        seconds, peer_seconds = runner.measure_interleaved(
            lambda: runner.stampede.run_subcommand(*arguments).seconds,
            partial(vowpal_wabbit.time_online_pass, workload, peer_train_path, peer_model_path),
        )
        test_loss = runner.stampede.run_for_summary("eval", model_path, test_path)["loss"]
        peer_scores = vowpal_wabbit.predict_scores(peer_model_path, peer_test_path)
    is_positive = workload.y[train_row_count:] == workload.classes[-1]
    peer_test_loss = np.logaddexp(0, np.where(is_positive, -peer_scores, peer_scores)).mean()
    note = f"test loss {test_loss:.4f}; peer test loss {peer_test_loss:.4f}"
    yield Comparison("seconds", seconds, "Vowpal Wabbit", peer_seconds, note)
