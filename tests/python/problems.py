"""Small synthetic problems, and a runner for the installed command."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

COMMAND = os.environ.get("STAMPEDE", Path(sys.executable).with_name("stampede"))
TOLERANCE = 1e-12


def make_regression(row_count: int = 200, column_count: int = 6) -> tuple[NDArray, NDArray]:
    """The values are multiples of 1/8, which every float type and decimal text represent exactly."""
    random = np.random.default_rng(0)
    shape = (row_count, column_count)
    X = np.round(8 * random.normal(size=shape)) / 8 * (random.random(shape) < 0.7)
    return X, X @ random.normal(size=column_count) + 0.5 + random.normal(size=row_count)


def make_classification(class_count: int = 2, row_count: int = 200, column_count: int = 6) -> tuple[NDArray, NDArray]:
    X, y = make_regression(row_count, column_count)
    return X, np.searchsorted(np.quantile(y, np.arange(1, class_count) / class_count), y)


def run_command(*arguments: object) -> str:
    return subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True).stdout
