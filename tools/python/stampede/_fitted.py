"""The methods of a fitted estimator: weights, predictions and saving."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from . import _native
from ._classes import format_label, sort_classes
from ._data import LOG_LINK_LOSSES, Array, Doubles, MatrixLike, check_matrix, check_offsets, get_matrix_arrays
from ._options import resolve_thread_count, translate_errors


@dataclass(frozen=True)
class OnlineState:
    """The state that `partial_fit` keeps between batches."""

    learner: _native.OnlineLearner
    settings: dict[str, bool | str]


@dataclass(frozen=True, eq=False)
class FittedState:
    """A model and its weights by column, both computed lazily. Class k of the model is `classes_[k]`."""

    source: _native.Model | OnlineState
    column_count: int
    accepts_matrices: bool = True
    # Maps the columns of X to the model's feature indices. None if column j is index j.
    column_map: sparse.csr_array | None = None

    @cached_property
    def model(self) -> _native.Model:
        return self.source.learner.get_model() if isinstance(self.source, OnlineState) else self.source

    @cached_property
    def coefficients(self) -> Doubles:
        weights = self.model.get_weights()
        if self.accepts_matrices:
            indices = self.model.get_feature_indices()
            # In a model of a table, the missing-value indicators follow the columns.
            index_count = self.column_count if self.column_map is None else self.column_map.shape[1]
            is_column = indices < index_count
            dense_weights = np.zeros((index_count, self.model.output_count))
            dense_weights[indices[is_column]] = weights[is_column]
            weights = dense_weights if self.column_map is None else self.column_map @ dense_weights
        weights.flags.writeable = False
        return weights.T

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedState, (self.model, self.column_count, self.accepts_matrices, self.column_map)


# Pickles of version 0.1.0 refer to the class by this name.
Fitted = FittedState


class LinearModel(BaseEstimator):  # type: ignore[misc]
    n_jobs: int | None
    loss: str
    _state: FittedState

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Migrates a pickle of version 0.1.0, whose `classes_` may be unsorted."""
        if (fitted := state.pop("_fitted", None)) is not None:
            model = fitted.model
            if "classes_" in state:
                model, state["classes_"] = sort_classes(model, state["classes_"])
            state["_state"] = replace(fitted, source=model)
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _get_state(self) -> FittedState:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet; call fit first")
        return self._state

    def _compute_scores(self, X: MatrixLike, offset: ArrayLike | None, exposure: ArrayLike | None) -> Doubles:
        state = self._get_state()
        if not state.accepts_matrices:
            raise ValueError("this model reads categories, text or crosses from a table; run `stampede predict` on one")
        matrix = check_matrix(self, X, reset=False)
        if state.column_map is not None:
            matrix = matrix @ state.column_map
        row_count, output_count = matrix.shape[0], state.model.output_count
        offsets = check_offsets(offset, exposure, self.loss, row_count)
        if offsets is not None and output_count > 1:
            raise ValueError(f"offset and exposure need one score per row, but the model has {output_count} classes")
        scores = np.empty(row_count if output_count == 1 else (row_count, output_count))
        with translate_errors():
            state.model.compute_scores(get_matrix_arrays(matrix), scores, resolve_thread_count(self.n_jobs))
        return scores if offsets is None else scores + offsets

    def _get_intercepts(self) -> Doubles:
        intercepts = np.array(self._get_state().model.get_intercepts())
        intercepts.flags.writeable = False
        return intercepts

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, which `stampede.load`, the command and the C++ library read."""
        model, label_type = self._get_state().model, ""
        if isinstance(self, LinearClassifier):
            model = model.relabel_classes([format_label(label) for label in self.classes_], range(len(self.classes_)))
            label_type = self.classes_.dtype.str
        # A model of a table already stores its column names.
        column_names = [] if model.get_column_roles() else list(getattr(self, "feature_names_in_", []))
        with translate_errors(OSError):
            model.replace_metadata(column_names, label_type).save(os.fspath(path))


class LinearClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    classes_: Array

    @property
    def coef_(self) -> Doubles:
        """One row for two classes, and otherwise one row per class. Read-only."""
        return self._get_state().coefficients

    @property
    def intercept_(self) -> Doubles:
        """One per row of `coef_`. Read-only."""
        return self._get_intercepts()

    def decision_function(self, X: MatrixLike, *, offset: ArrayLike | None = None) -> Doubles:
        """Returns w·x + b + offset: the score of `classes_[1]` for two classes, and otherwise one column per class."""
        return self._compute_scores(X, offset, None)

    def predict(self, X: MatrixLike, *, offset: ArrayLike | None = None) -> Array:
        """Returns the class of each row."""
        scores = self.decision_function(X, offset=offset)
        class_indices = np.empty(len(scores), dtype=np.int64)
        self._state.model.predict_classes(scores, class_indices)
        return self.classes_.take(class_indices)

    def _has_probabilities(self) -> bool:
        return self.loss == "logistic"

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: MatrixLike, *, offset: ArrayLike | None = None) -> Doubles:
        """Returns the probability of each of `classes_`, for each row. Requires the logistic loss."""
        scores = self.decision_function(X, offset=offset)
        probabilities = np.empty((len(scores), len(self.classes_)))
        with translate_errors():
            self._state.model.compute_probabilities(scores, probabilities)
        return probabilities

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: MatrixLike, *, offset: ArrayLike | None = None) -> Doubles:
        """Returns the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X, offset=offset)))

    def score(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, offset: ArrayLike | None = None
    ) -> float:
        """Returns the accuracy."""
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))


class LinearRegressor(RegressorMixin, LinearModel):  # type: ignore[misc]
    @property
    def coef_(self) -> Doubles:
        """One weight per column. Read-only."""
        return self._get_state().coefficients.ravel()

    @property
    def intercept_(self) -> float:
        """Read-only."""
        return float(self._get_intercepts()[0])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in LOG_LINK_LOSSES
        return tags

    def predict(self, X: MatrixLike, *, offset: ArrayLike | None = None, exposure: ArrayLike | None = None) -> Doubles:
        """Returns w·x + b + offset for each row, or its exponential if the loss has the log link."""
        scores = self._compute_scores(X, offset, exposure)
        self._state.model.apply_inverse_link(scores)
        return scores

    def score(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        """Returns the coefficient of determination, R²."""
        return float(r2_score(y, self.predict(X, offset=offset, exposure=exposure), sample_weight=sample_weight))
