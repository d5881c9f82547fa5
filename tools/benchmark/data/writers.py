"""Writes LIBSVM and CSV files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from .distributions import Array, Matrix

CSV_BATCH_ROW_COUNT = 50_000


@contextmanager
def write_atomically(path: Path, mode: str) -> Iterator[IO[Any]]:
    """Opens a temporary file and renames it to `path` on success, so that an interrupted run leaves `path` absent."""
    temp_path = path.with_suffix(".part")
    with temp_path.open(mode) as file:
        yield file
    temp_path.replace(path)


def write_libsvm(path: Path, x: Matrix, y: Array) -> None:
    """Writes the rows in a seeded random order, with six significant digits."""
    x = sparse.csr_matrix(x)
    x.sort_indices()
    row_offsets, labels = x.indptr.tolist(), y.tolist()
    with write_atomically(path, "w") as file:
        for row_index in np.random.default_rng(0).permutation(len(y)).tolist():
            row = slice(row_offsets[row_index], row_offsets[row_index + 1])
            entries = zip(x.indices[row].tolist(), x.data[row].tolist(), strict=True)
            print(labels[row_index], " ".join([f"{index + 1}:{value:.6g}" for index, value in entries]), file=file)


def format_cells(values: Array, format_string: str) -> Array:
    return np.array([format_string % value for value in values.tolist()], dtype="S")


def write_csv(path: Path, columns: dict[str, Array]) -> None:
    """`columns` maps each column name to an array of byte strings that need no quoting."""
    with write_atomically(path, "wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        for start in range(0, max(map(len, columns.values())), CSV_BATCH_ROW_COUNT):
            batch = [cells[start : start + CSV_BATCH_ROW_COUNT].tolist() for cells in columns.values()]
            file.writelines(b",".join(row) + b"\n" for row in zip(*batch, strict=True))
