"""Generates small problems, and runs `stampede train` on them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Options = dict[str, object]  # Flags of `stampede train`, with underscores for hyphens.

REFERENCE_TOLERANCE = 1e-13


@dataclass(frozen=True)
class Problem:
    """A linear model without an intercept. The labels of the logistic loss are ±1."""

    features: Array
    labels: Array
    loss: str = "logistic"
    l2: float = 0
    l1: float = 0

    def compute_objective(self, weights: Array) -> Array:
        """Returns F at each weight vector. The last axis of `weights` is the feature index."""
        scores = weights @ self.features.T
        losses = np.logaddexp(0, -self.labels * scores) if self.loss == "logistic" else (scores - self.labels) ** 2 / 2
        return np.asarray(losses.mean(-1) + (self.l2 / 2 * weights**2 + self.l1 * np.abs(weights)).sum(-1))


def generate_problem(
    row_count: int, true_weights: Array, correlation: float, seed: int, loss: str = "logistic"
) -> Problem:
    """Samples equicorrelated Gaussian features, and labels from the noise model of `loss`."""
    rng = np.random.default_rng(seed)
    independent_noise, common_factor = rng.normal(size=(row_count, len(true_weights))), rng.normal(size=(row_count, 1))
    features = np.round(np.sqrt(1 - correlation) * independent_noise + np.sqrt(correlation) * common_factor, 4)
    if loss == "logistic":
        return Problem(features, np.sign(features @ true_weights + rng.logistic(size=row_count)))
    return Problem(features, features @ true_weights + rng.normal(size=row_count), loss)


@dataclass(frozen=True)
class TrainingHistory:
    """The records of --history and --path, preceded by the initial point w = 0."""

    iterations: Array
    operations: Array
    objectives: Array
    weights: Array


def make_reference_options(solver: str, step_size: float | None, epoch_count: int, **extra_options: object) -> Options:
    """Selects the solver's reference recurrence, with a constant `step_size`, or with backtracking if it is None."""
    schedule: Options = {"schedule": "constant", "step": step_size} if step_size else {"schedule": "backtracking"}
    update: Options = {} if solver in ("sag", "saga", "svrg") else {"update": "plain"}
    return {"solver": solver, "max_epochs": epoch_count, **update, **schedule, **extra_options}


class ExperimentRunner:
    def __init__(self, executable: Path, working_directory: Path) -> None:
        self._executable = executable
        self._working_directory = working_directory
        self._features_on_disk: Array | None = None

    def run_training(self, problem: Problem, options: Options) -> TrainingHistory:
        """Uses --tol 0 and one thread unless `options` overrides them."""
        self._write_data(problem)
        defaults: Options = {"loss": problem.loss, "l2": problem.l2, "l1": problem.l1, "tol": 0, "threads": 1}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in (defaults | options).items()]
        output_flags = ["--history=history.csv", "--path=path.csv", "--quiet"]
        command = [str(self._executable), "train", "rows.svm", "--no-intercept", *flags, *output_flags]
        result = subprocess.run(command, cwd=self._working_directory, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise SystemExit(f"{' '.join(command)} exited with status {result.returncode}:\n{result.stderr}")

        history = np.genfromtxt(self._working_directory / "history.csv", delimiter=",", names=True, ndmin=1)
        # The columns of path.csv are the epoch, the iteration, the weights and the intercept.
        weights = np.loadtxt(self._working_directory / "path.csv", delimiter=",", skiprows=1, ndmin=2)[:, 2:-1]
        initial_weights = np.zeros(weights.shape[1])
        return TrainingHistory(
            np.append(0, history["iteration"]),
            np.append(0, history["operations"]),
            np.append(problem.compute_objective(initial_weights), history["objective"]),
            np.vstack([initial_weights, weights]),
        )

    def find_optimal_weights(self, problem: Problem) -> Array:
        return np.asarray(self.run_training(problem, {"tol": REFERENCE_TOLERANCE}).weights[-1])

    def find_optimal_objective(self, problem: Problem) -> float:
        return float(self.run_training(problem, {"tol": REFERENCE_TOLERANCE}).objectives[-1])

    def _write_data(self, problem: Problem) -> None:
        if self._features_on_disk is not problem.features:
            formats = ["%.17g", *(f"{index + 1}:%.4f" for index in range(problem.features.shape[1]))]
            rows = np.column_stack([problem.labels, problem.features])
            np.savetxt(self._working_directory / "rows.svm", rows, fmt=formats)
            self._features_on_disk = problem.features
