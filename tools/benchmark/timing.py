"""Measures the wall time of a function call or a command, with an optional timeout."""

import multiprocessing
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class CommandResult:
    stdout: str
    seconds: float
    peak_megabytes: float


def time_call(function: Callable[[], Result], timeout: float | None = None) -> tuple[Result, float]:
    """Returns the result of `function` and its seconds, or raises TimeoutError.

    The call runs in a forked process, so that native code can be killed and its threads do not outlive the call.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run_in_child() -> None:
        os.dup2(2, 1)  # Some peers log to standard output, which is reserved for the result table.
        start_time = time.perf_counter()
        result = function()
        sender.send((result, time.perf_counter() - start_time))

    child = context.Process(target=run_in_child)
    child.start()
    sender.close()
    try:
        if not receiver.poll(timeout):
            raise TimeoutError(f"the call exceeded its timeout of {timeout} s")
        result, seconds = receiver.recv()
        return result, seconds
    finally:
        child.kill()
        child.join()


def time_command(command: Sequence[str | Path], timeout: float | None = None) -> CommandResult:
    """Runs `command`, or raises TimeoutError.

    GNU time measures the peak resident memory, because a direct child would inherit the peak of this process.
    """
    with tempfile.NamedTemporaryFile("r") as peak_memory_file:
        timed_command = ["time", "--format=%M", f"--output={peak_memory_file.name}", *command]
        start_time = time.perf_counter()
        with subprocess.Popen(timed_command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
            try:
                stdout, _ = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired as error:
                raise TimeoutError(f"{command[0]} exceeded its timeout of {timeout} s") from error
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        seconds = time.perf_counter() - start_time
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        return CommandResult(stdout, seconds, int(peak_memory_file.read()) * 1024 / 1e6)
