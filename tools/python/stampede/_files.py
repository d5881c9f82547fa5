"""Reads data files and model files."""

import warnings
from os import PathLike
from pathlib import Path

import numpy as np
from scipy import sparse

from . import _native
from ._classes import parse_classes, sort_classes
from ._data import Array
from ._estimators import Classifier, Regressor
from ._fitted import FittedState
from ._options import make_settings, translate_errors

FEATURE_ROLES = ("numeric", "categorical", "text", "cross")


def _check_path(path: str | PathLike[str]) -> str:
    """Raises the `OSError` that `open` would. Returns an absolute path, so that "-" does not mean standard input."""
    Path(path).stat()
    return str(Path(path).absolute())


def read(
    path: str | PathLike[str], *, n_features: int | None = None, skip_bad_rows: bool = False, n_jobs: int | None = None
) -> tuple[sparse.csr_array, Array]:
    """Reads a LIBSVM file, compressed or not, as `X, y`. Column j of X is the file's index j.

    `n_features` sets the column count, so that a test file can match its training file: higher indices are dropped.
    """
    with translate_errors():
        settings = make_settings({"skip_bad_rows": skip_bad_rows, "n_jobs": n_jobs})
        result = _native.read_files([_check_path(path)], settings)
    for notice in result["notices"]:
        warnings.warn(notice, stacklevel=2)
    if len(result["weights"]) > 0:
        warnings.warn(f"{path} contains row weights, which are not returned", stacklevel=2)
    indices, y = result["indices"], result["labels"]
    row_starts = result["starts"].astype(indices.dtype, copy=False)
    X = sparse.csr_array((result["values"], indices, row_starts), shape=(len(y), result["column_count"]))
    if n_features is not None:
        X.resize((len(y), n_features))
    return X, np.array(result["label_names"])[y.astype(np.intp)] if result["label_names"] else y


def _make_column_map(model: _native.Model, names: list[str]) -> sparse.csr_array | None:
    """A table's empty columns are not features, but may occupy feature indices. See `FittedState.column_map`."""
    index_by_name = dict(zip(model.get_feature_names(), model.get_feature_indices().tolist(), strict=True))
    columns = [column for column, name in enumerate(names) if name in index_by_name]
    indices = [index_by_name[names[column]] for column in columns]
    if columns == indices:
        return None
    return sparse.csr_array(
        (np.ones(len(columns)), (columns, indices)), shape=(len(names), max(indices, default=0) + 1)
    )


def load(path: str | PathLike[str]) -> Classifier | Regressor:
    """Reads a model that the command, the C++ library or an estimator's `save` wrote."""
    with translate_errors():
        model = _native.Model.load(_check_path(path))
    estimator = (Classifier if model.get_classes() else Regressor)(**model.get_settings())
    if isinstance(estimator, Classifier):
        classes = parse_classes(model.get_classes(), model.get_label_type())
        model, estimator.classes_ = sort_classes(model, classes)

    columns = model.get_column_roles()
    accepts_matrices = all(role == "numeric" for _, role in columns if role in FEATURE_ROLES)
    if not columns:
        names = model.get_column_names()
    else:
        names = [name for name, role in columns if role == "numeric"] if accepts_matrices else model.get_feature_names()
    # Without names the file does not record a column count, so a matrix of any width is accepted.
    column_count = len(names) or int(model.get_feature_indices().max(initial=0)) + 1
    column_map = _make_column_map(model, names) if columns and accepts_matrices else None
    estimator._state = FittedState(model, column_count, accepts_matrices, column_map)
    if names:
        estimator.n_features_in_ = column_count
        # The columns of a table without a header are named by their 1-based index.
        is_headerless = bool(columns) and all(name == str(number) for number, (name, _) in enumerate(columns, 1))
        if not (is_headerless and accepts_matrices):
            estimator.feature_names_in_ = np.array(names, dtype=object)
    return estimator
