"""Two single-threaded MPI ranks compared with one, under Open MPI on the local machine."""

import json
from collections.abc import Iterator
from functools import partial

from ..data.workload import Workload
from ..problem import Problem
from ..runner import BenchmarkRunner, Comparison
from ..stampede_command import DISCARD_MODEL_FLAGS, make_fixed_epoch_flags, make_objective_flags
from ..timing import CommandResult, time_command

LOOPBACK_TCP_FLAGS = ("--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo")
SHORT_EPOCH_COUNT, LONG_EPOCH_COUNT = 2, 10


def compare_rank_counts(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    common_flags = (
        *DISCARD_MODEL_FLAGS,
        *make_objective_flags(Problem(workload)),
        "--threads",
        "1",
        "--json",
        "--quiet",
    )

    def run_training(rank_count: int, *flags: str, mpi_flags: tuple[str, ...] = ()) -> CommandResult:
        launcher = ["mpirun", "--allow-run-as-root", "-n", str(rank_count), *mpi_flags]
        return time_command([*launcher, runner.stampede.executable, "train", workload.path, *common_flags, *flags])

    def measure_per_epoch(summary_key: str, rank_count: int, mpi_flags: tuple[str, ...] = ()) -> float:
        """Subtracts a short fit from a long fit, which cancels the cost of loading and setup."""
        short_fit, long_fit = (
            json.loads(run_training(rank_count, *make_fixed_epoch_flags(epoch_count), mpi_flags=mpi_flags).stdout)
            for epoch_count in (SHORT_EPOCH_COUNT, LONG_EPOCH_COUNT)
        )
        return float(long_fit[summary_key] - short_fit[summary_key]) / (LONG_EPOCH_COUNT - SHORT_EPOCH_COUNT)

    two_rank_seconds, one_rank_seconds = runner.measure_interleaved(
        lambda: run_training(2).seconds, lambda: run_training(1).seconds
    )
    yield Comparison("seconds, file to model", two_rank_seconds, "one rank", one_rank_seconds)
    time_epoch = partial(measure_per_epoch, "fit_seconds")
    shared_memory_seconds, tcp_seconds, one_rank_seconds = runner.measure_interleaved(
        partial(time_epoch, 2), partial(time_epoch, 2, LOOPBACK_TCP_FLAGS), partial(time_epoch, 1)
    )
    note = f"{measure_per_epoch('messages', 2):.0f} messages, {measure_per_epoch('exchanged_bytes', 2) / 1e6:.1f} MB"
    yield Comparison("seconds per epoch, shared memory", shared_memory_seconds, "one rank", one_rank_seconds, note)
    yield Comparison("seconds per epoch, TCP", tcp_seconds, "one rank", one_rank_seconds)
