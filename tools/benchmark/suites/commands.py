"""The subcommands other than train, and binary, compressed and out-of-core input."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..data.workload import Workload
from ..data.writers import write_atomically
from ..runner import BenchmarkRunner, Comparison, Timer
from ..stampede_command import DISCARD_MODEL_FLAGS, make_fixed_epoch_flags
from ..timing import time_command

SUFFIXES_BY_COMPRESSOR = {"gzip": ".gz", "zstd": ".zst"}
OUT_OF_CORE_EPOCH_COUNT = 3
MEMORY_LIMIT = "256M"


def _make_command_timer(*command: str | Path) -> Timer:
    return lambda: time_command(command).seconds


def _compare_prediction(runner: BenchmarkRunner, workload: Workload, model_path: Path) -> Iterator[Comparison]:
    """liblinear-predict writes the labels and prints the accuracy, so it is the baseline of both predict and eval."""
    export_path, prediction_path = model_path.with_name("liblinear"), model_path.with_name("predictions")
    export_path.write_text(runner.stampede.export_model(model_path, "liblinear"))
    peer_timer = _make_command_timer("liblinear-predict", workload.path, export_path, prediction_path)
    predict_seconds, eval_seconds, peer_seconds = runner.measure_interleaved(
        partial(runner.stampede.time_prediction, model_path, workload.path, prediction_path),
        lambda: runner.stampede.run_subcommand("eval", model_path, workload.path).seconds,
        partial(runner.measure_or_reuse, workload, "liblinear-predict", peer_timer),
    )
    yield Comparison("seconds, predict", predict_seconds, "liblinear-predict", peer_seconds)
    yield Comparison("seconds, eval", eval_seconds, "liblinear-predict", peer_seconds)


def _compare_inspection(runner: BenchmarkRunner, model_path: Path) -> Iterator[Comparison]:
    export_path = model_path.with_name("export")
    for flags in ((), ("--format", "json"), ("--format", "csv")):
        command: list[str | Path] = [runner.stampede.executable, "inspect", model_path, *flags]
        export_path.write_text(time_command(command).stdout)
        seconds, cat_seconds = runner.measure_interleaved(
            _make_command_timer(*command), _make_command_timer("cat", export_path)
        )
        note = f"{export_path.stat().st_size / 1e6:.3g} MB"
        yield Comparison(" ".join(["seconds, inspect", *flags]), seconds, "cat of the output", cat_seconds, note)


def _compare_binary_format(runner: BenchmarkRunner, workload: Workload, binary_path: Path) -> Iterator[Comparison]:
    convert_seconds, text_load_seconds = runner.measure_interleaved(
        lambda: runner.stampede.run_subcommand("convert", workload.path, "-o", binary_path).seconds,
        partial(runner.stampede.time_loading, workload.path),
    )
    yield Comparison("seconds, convert", convert_seconds, "Stampede load time", text_load_seconds)
    load_seconds, checksum_seconds = runner.measure_interleaved(
        partial(runner.stampede.time_loading, binary_path), _make_command_timer("cksum", binary_path)
    )
    note = f"{binary_path.stat().st_size / 1e6:.0f} MB"
    yield Comparison("seconds, loading the binary format", load_seconds, "cksum", checksum_seconds, note)


def _compare_decompression(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    for compressor, suffix in SUFFIXES_BY_COMPRESSOR.items():
        compressed_path = workload.cache_directory / f"rows.svm{suffix}"
        if not compressed_path.exists():
            with write_atomically(compressed_path, "wb") as file:
                subprocess.run([compressor, "--stdout", workload.path], stdout=file, check=True)
        # --test decompresses and discards the output.
        seconds, peer_seconds = runner.measure_interleaved(
            partial(runner.stampede.time_loading, compressed_path),
            _make_command_timer(compressor, "--test", "--quiet", compressed_path),
        )
        yield Comparison(f"seconds, loading {compressor}", seconds, f"{compressor} --test", peer_seconds)


def compare_subcommands(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as temp_directory:
        model_path, binary_path = Path(temp_directory) / "model", Path(temp_directory) / "data"
        runner.stampede.train_one_epoch(workload.path, model_path)
        yield from _compare_prediction(runner, workload, model_path)
        yield from _compare_inspection(runner, model_path)
        yield from _compare_binary_format(runner, workload, binary_path)
    yield from _compare_decompression(runner, workload)


def compare_out_of_core_epoch(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    """The file is in the page cache, so this measures the paging overhead and not the disk."""
    with tempfile.TemporaryDirectory() as temp_directory:
        binary_path = Path(temp_directory) / "data"
        runner.stampede.run_subcommand("convert", workload.path, "-o", binary_path)

        def time_epoch(*flags: str) -> float:
            epoch_flags = make_fixed_epoch_flags(OUT_OF_CORE_EPOCH_COUNT)
            summary = runner.stampede.run_for_summary("train", binary_path, *DISCARD_MODEL_FLAGS, *epoch_flags, *flags)
            return float(summary["fit_seconds"] / summary["epochs"])

        note = f"--memory {MEMORY_LIMIT}, file size {binary_path.stat().st_size / 1e6:.0f} MB"
        for solver_name in ("auto", "hogwild"):
            in_memory_timer = partial(time_epoch, "--solver", solver_name)
            seconds, in_memory_seconds = runner.measure_interleaved(
                partial(in_memory_timer, "--memory", MEMORY_LIMIT), in_memory_timer
            )
            metric = f"seconds per out-of-core epoch, {solver_name}"
            yield Comparison(metric, seconds, "in memory", in_memory_seconds, note)
