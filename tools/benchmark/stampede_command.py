"""Runs the `stampede` executable."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .data.distributions import Array
from .data.insurance import EXPOSURE_COLUMN
from .problem import TWEEDIE_POWER, Problem
from .time_to_target import BenchmarkSolver, FitResult
from .timing import CommandResult, time_command

Summary = dict[str, Any]  # The object that a subcommand prints with --json.

DISCARD_MODEL_FLAGS = ("-o", os.devnull)


def make_objective_flags(problem: Problem) -> list[str]:
    """Returns the flags of the loss and the penalty. The caller adds --no-intercept."""
    flags = ["--loss", problem.loss, "--l2", repr(problem.l2)]
    if problem.loss == "huber":
        flags += ["--huber-delta", "1"]
    if problem.loss == "tweedie":
        flags += ["--tweedie-power", repr(TWEEDIE_POWER)]
    if problem.workload.exposure is not None:
        flags += ["--exposure", EXPOSURE_COLUMN]
    if problem.l1:
        flags += ["--l1", repr(problem.l1)]
    if problem.penalty == "max-norm":
        flags += ["--max-norm", repr(problem.workload.spec.max_norm)]
    return [*flags, "--nonnegative"] if problem.penalty == "nonnegative" else flags


def make_tolerance_flags(problem: Problem) -> tuple[str, ...]:
    """An unpenalized problem has no duality-gap certificate, so it uses the default gradient criterion."""
    return () if problem.penalty == "none" else ("--tol", f"{problem.target_gap:g}")


def make_fixed_epoch_flags(epoch_count: int) -> tuple[str, ...]:
    return "--tol", "0", "--max-epochs", str(epoch_count)


def format_summary(summary: Summary) -> str:
    return f"{summary['solver']}, {summary['epochs']} epochs, {summary['stop']}"


@dataclass(frozen=True)
class StampedeCommand:
    executable: Path
    thread_count: int

    def run_subcommand(self, *arguments: str | Path, threads: int | str | None = None) -> CommandResult:
        """`threads` overrides the value of --threads."""
        common_flags = ("--threads", str(threads or self.thread_count), "--json", "--quiet")
        return time_command([self.executable, *arguments, *common_flags])

    def run_for_summary(self, *arguments: str | Path, threads: int | str | None = None) -> Summary:
        return dict(json.loads(self.run_subcommand(*arguments, threads=threads).stdout))

    def train_one_epoch(self, data_path: Path, model_path: str | Path) -> Summary:
        """For measurements that depend on the load time or the model size, and not on the weights."""
        flags = ("--loss", "logistic", "--solver", "hogwild", *make_fixed_epoch_flags(1))
        return self.run_for_summary("train", data_path, "-o", model_path, *flags)

    def time_loading(self, data_path: Path) -> float:
        return float(self.train_one_epoch(data_path, os.devnull)["load_seconds"])

    def time_prediction(self, model_path: Path, data_path: Path, output_path: Path) -> float:
        flags = ("-o", output_path, "--threads", str(self.thread_count), "--quiet")
        return time_command([self.executable, "predict", model_path, data_path, *flags]).seconds

    def export_model(self, model_path: Path, export_format: str) -> str:
        return time_command([self.executable, "inspect", model_path, "--format", export_format]).stdout

    def read_parameters(self, model_path: Path, problem: Problem) -> Array:
        """Returns the model's parameters in the layout of Problem.compute_objective, from its JSON export."""
        model = json.loads(self.export_model(model_path, "json"))
        parameters = np.zeros((problem.workload.x.shape[1] + 1, len(model["intercept"])))
        parameters[problem.workload.get_column_indices(model["features"])] = np.transpose(model["weights"])
        parameters[-1] = model["intercept"]
        return parameters if problem.has_intercept else parameters[:-1]

    def fit_model(
        self, problem: Problem, *flags: str, include_io: bool = False, threads: int | None = None
    ) -> FitResult:
        """Times the fit with the data in memory or, with `include_io`, the whole command. The export is not timed."""
        with tempfile.TemporaryDirectory() as temp_directory:
            model_path = Path(temp_directory) / "model"
            all_flags = [*([] if problem.has_intercept else ["--no-intercept"]), *make_objective_flags(problem), *flags]
            result = self.run_subcommand("train", problem.workload.path, "-o", model_path, *all_flags, threads=threads)
            summary = json.loads(result.stdout)
            return FitResult(
                parameters=self.read_parameters(model_path, problem),
                seconds=result.seconds if include_io else summary["fit_seconds"],
                peak_megabytes=result.peak_megabytes,
                note=format_summary(summary),
                is_certified=summary["stop"] == "converged",
            )

    def make_certified_solver(self, problem: Problem, include_io: bool = False) -> BenchmarkSolver:
        """Stops when Stampede certifies the target gap, as a default fit does. Ignores the accuracy level."""
        flags = make_tolerance_flags(problem)
        return BenchmarkSolver(
            "Stampede, certified",
            lambda _accuracy_level, _timeout: self.fit_model(problem, *flags, include_io=include_io),
            lambda _accuracy_level: " ".join(flags) or "default stopping criterion",
            initial_accuracy_level=1,
            is_peer=False,
        )

    def make_fixed_epoch_solver(self, problem: Problem) -> BenchmarkSolver:
        """Stops after an epoch count, as most peers do. Ignores the timeout, which would include the load time."""
        return BenchmarkSolver(
            "Stampede",
            lambda epoch_count, _timeout: self.fit_model(problem, *make_fixed_epoch_flags(epoch_count)),
            lambda epoch_count: " ".join(make_fixed_epoch_flags(epoch_count)),
            initial_accuracy_level=6,
            is_peer=False,
        )
