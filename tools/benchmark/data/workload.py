"""A LIBSVM training file, and its rows as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from .distributions import Array, Matrix
from .writers import write_atomically

MIN_DENSE_FRACTION = 1 / 3  # Above this fraction of nonzeros, the Python peers receive a dense array.


@dataclass(frozen=True)
class WorkloadSpec:
    """The generator of a workload's file, and the strength of each penalty when a problem uses it."""

    generate: Callable[[Path], None]
    l2: float
    l1: float = 1e-5
    max_norm: float = 20


class Workload:
    """Generates `path` if it does not exist. Derived arrays and peer timings are stored in `cache_directory`."""

    def __init__(self, name: str, spec: WorkloadSpec, path: Path) -> None:
        self.name = name
        self.spec = spec
        self.path = path
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            spec.generate(path)
        status = path.stat()
        self.cache_directory = path.parent / "cache" / f"{name}-{status.st_size}-{int(status.st_mtime)}"
        self.cache_directory.mkdir(parents=True, exist_ok=True)

    @cached_property
    def x(self) -> sparse.csr_matrix:
        return sparse.load_npz(self._get_cache_path("features.npz"))

    @cached_property
    def y(self) -> Array:
        return np.asarray(np.load(self._get_cache_path("labels.npy")))

    @cached_property
    def exposure(self) -> Array | None:
        """The per-row multiplier of the predicted mean, if the workload has one."""
        return None

    @cached_property
    def classes(self) -> Array:
        return np.unique(self.y)

    @cached_property
    def matrix(self) -> Matrix:
        """`x` as a dense array or a CSR matrix, whichever is faster for the Python peers."""
        element_count = self.x.shape[0] * self.x.shape[1]
        if self.x.nnz == element_count:
            return self.x.data.reshape(self.x.shape)
        return self.x.toarray() if self.x.nnz > MIN_DENSE_FRACTION * element_count else self.x

    @cached_property
    def matrix_float32(self) -> Matrix:
        return self.matrix.astype(np.float32)

    def get_column_indices(self, features: Sequence[Any]) -> Array:
        """Maps the `features` array of `stampede inspect --format json` to column indices of `x`."""
        return np.array(features, dtype=np.int64) - 1

    def _parse_file(self) -> tuple[sparse.csr_matrix, Array]:
        x, y = load_svmlight_file(self.path, zero_based=False)
        return x, y

    def _get_cache_path(self, file_name: str) -> Path:
        """Parses the training file into the cache on first use. features.npz is written last."""
        if not (self.cache_directory / "features.npz").exists():
            x, y = self._parse_file()
            x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)  # Several peers require int32.
            np.save(self.cache_directory / "labels.npy", y)
            with write_atomically(self.cache_directory / "features.npz", "wb") as file:
                sparse.save_npz(file, x, compressed=False)
        return self.cache_directory / file_name
