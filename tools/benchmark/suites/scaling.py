"""Scaling of time and memory with the thread count and the row count."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from ..data.workload import Workload
from ..problem import Problem
from ..runner import BenchmarkRunner, Comparison
from ..stampede_command import DISCARD_MODEL_FLAGS, Summary, format_summary, make_objective_flags
from ..timing import CommandResult

WORKER_COUNT = 32
DENSE_WORKLOADS = ("tall", "fashion")


def _run_serial_and_parallel(
    runner: BenchmarkRunner, workload: Workload, thread_count: int, repeat_count: int
) -> Iterator[list[Summary]]:
    """Yields the runs of `stampede bench` on 1 and `thread_count` threads, for each parallel SGD solver."""
    flags = ["--no-intercept", *make_objective_flags(Problem(workload)), "--repeats", str(repeat_count)]
    for solver_name in ("minibatch",) if workload.name in DENSE_WORKLOADS else ("hogwild", "minibatch"):
        arguments: list[str | Path] = ["bench", workload.path, "--solver", solver_name, *flags]
        yield runner.stampede.run_for_summary(*arguments, threads=f"1,{thread_count}")["runs"]


def _run_training(runner: BenchmarkRunner, workload: Workload, data_path: Path, *flags: str) -> CommandResult:
    objective_flags = make_objective_flags(Problem(workload))
    return runner.stampede.run_subcommand("train", data_path, *DISCARD_MODEL_FLAGS, *objective_flags, *flags)


def compare_thread_counts(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    thread_count = max(2, runner.stampede.thread_count)
    for serial, parallel in _run_serial_and_parallel(runner, workload, thread_count, runner.repeat_count):
        note = f"epochs {parallel['epochs']} vs. {serial['epochs']}; gap {parallel['gap']:.1e} vs. {serial['gap']:.1e}"
        metric = f"seconds, {parallel['solver']} on {parallel['threads']} threads"
        yield Comparison(metric, parallel["seconds"], "one thread", serial["seconds"], note)


def compare_worker_counts(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    cpu_count = len(os.sched_getaffinity(0))
    simulation_note = f"; simulated on {cpu_count} CPUs" if cpu_count < WORKER_COUNT else ""
    for serial, parallel in _run_serial_and_parallel(runner, workload, WORKER_COUNT, repeat_count=1):
        note = f"gap {parallel['gap']:.1e} vs. {serial['gap']:.1e}{simulation_note}"
        metric = f"epochs, {parallel['solver']} on {WORKER_COUNT} workers"
        yield Comparison(metric, parallel["epochs"], "one worker", serial["epochs"], note)


def compare_row_counts(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    with tempfile.NamedTemporaryFile("wb", suffix=".svm") as subset_file, workload.path.open("rb") as lines:
        subset_file.writelines(islice(lines, len(workload.y) // 10))
        subset_file.flush()
        subset_path = Path(subset_file.name)
        peak_megabytes = {}

        def time_training(data_path: Path) -> float:
            result = _run_training(runner, workload, data_path)
            peak_megabytes[data_path] = result.peak_megabytes
            return result.seconds

        seconds, subset_seconds = runner.measure_interleaved(
            partial(time_training, workload.path), partial(time_training, subset_path)
        )
    baseline_name = "10% of the rows"
    yield Comparison("seconds", seconds, baseline_name, subset_seconds, f"{seconds / subset_seconds:.1f} times")
    yield Comparison("peak MB", peak_megabytes[workload.path], baseline_name, peak_megabytes[subset_path])


def compare_out_of_core_fit(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    """Times single runs on ten concatenated copies of the text file. The spilled rows stay in the page cache."""
    with tempfile.NamedTemporaryFile("wb", suffix=".svm") as concatenated_file:
        for _ in range(10):
            with workload.path.open("rb") as source_file:
                shutil.copyfileobj(source_file, concatenated_file)
        concatenated_file.flush()
        in_memory = _run_training(runner, workload, Path(concatenated_file.name))
        out_of_core = _run_training(runner, workload, Path(concatenated_file.name), "--memory", "1G")
    summary, in_memory_summary = json.loads(out_of_core.stdout), json.loads(in_memory.stdout)
    note = f"{format_summary(summary)}, gap {summary['gap']:.1e}"
    yield Comparison("seconds", out_of_core.seconds, "in memory", in_memory.seconds, note)
    yield Comparison("peak MB", out_of_core.peak_megabytes, "in memory", in_memory.peak_megabytes)
    seconds, in_memory_seconds = (fit["fit_seconds"] / fit["epochs"] for fit in (summary, in_memory_summary))
    yield Comparison("seconds per epoch", seconds, "in memory", in_memory_seconds, format_summary(in_memory_summary))
