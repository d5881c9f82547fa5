"""Validates input arrays and passes them to the library, which checks the values while it copies them."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.validation import validate_data

from . import _native

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Array: TypeAlias = NDArray[Any]
Doubles: TypeAlias = NDArray[np.float64]
MatrixLike: TypeAlias = ArrayLike | sparse.spmatrix | sparse.sparray
Matrix: TypeAlias = Array | sparse.csr_matrix | sparse.csr_array

LOG_LINK_LOSSES = ("poisson", "gamma", "tweedie")


def check_matrix(estimator: "BaseEstimator", X: MatrixLike, *, reset: bool, min_row_count: int = 1) -> Matrix:
    """Converts X only if the library cannot read it in place. Records (`reset`) or compares its width and names."""
    return validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        ensure_min_samples=min_row_count,
    )


def check_targets(estimator: "BaseEstimator", y: ArrayLike | None) -> Array:
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    targets: Array = column_or_1d(y, warn=True)
    assert_all_finite(targets, input_name="y")
    return targets


def check_row_values(values: ArrayLike | None, name: str, row_count: int) -> Doubles | None:
    """Returns one finite number per row, or None. A scalar applies to every row."""
    if values is None:
        return None
    if np.isscalar(values):
        values = np.full(row_count, values)
    array: Doubles = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    if array.shape != (row_count,):
        raise ValueError(f"{name} must have the shape {(row_count,)}, not {array.shape}")
    return array


def check_offsets(offset: ArrayLike | None, exposure: ArrayLike | None, loss: str, row_count: int) -> Doubles | None:
    """Returns the term that is added to each row's score: `offset`, or the logarithm of `exposure`."""
    exposures = check_row_values(exposure, "exposure", row_count)
    if exposures is None:
        return check_row_values(offset, "offset", row_count)
    if offset is not None:
        raise ValueError("offset and exposure are mutually exclusive")
    if loss not in LOG_LINK_LOSSES:
        raise ValueError(f"exposure requires one of the losses {LOG_LINK_LOSSES}, not {loss!r}; use offset")
    if (invalid_rows := np.flatnonzero(exposures <= 0)).size > 0:
        raise ValueError(f"the exposure of row {invalid_rows[0]} is {exposures[invalid_rows[0]]}, but must be positive")
    return np.log(exposures)


def _make_contiguous(array: Array) -> Array:
    return array if array.flags.forc and array.flags.aligned else array.copy()


def get_matrix_arrays(matrix: Matrix) -> "_native._MatrixArrays":
    if isinstance(matrix, np.ndarray):
        return _make_contiguous(matrix)
    indptr, indices, data = map(_make_contiguous, (matrix.indptr, matrix.indices, matrix.data))
    return matrix.shape[1], indptr, indices, data


def make_dataset(
    matrix: Matrix, labels: Doubles, weights: Doubles | None, offsets: Doubles | None, thread_count: int | None
) -> _native.Dataset:
    try:
        return _native.make_dataset(get_matrix_arrays(matrix), labels, weights, offsets, thread_count)
    except _native.Error:
        # SciPy sums duplicate entries, which the library rejects. Checking first would add a pass to every fit.
        if isinstance(matrix, np.ndarray) or (canonical := matrix.copy()).has_canonical_format:
            raise
    canonical.sum_duplicates()
    return _native.make_dataset(get_matrix_arrays(canonical), labels, weights, offsets, thread_count)
