"""The four estimators and their fitting methods."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from . import _native
from ._classes import encode_labels, find_classes, get_class_factors, rename_classes_to_indices, reweight_empty_classes
from ._data import Array, MatrixLike, check_matrix, check_offsets, check_row_values, check_targets, make_dataset
from ._fitted import FittedState, LinearClassifier, LinearModel, LinearRegressor, OnlineState
from ._options import make_settings, resolve_thread_count, translate_errors
from ._parameters import (
    ClassificationParameters,
    RegressionParameters,
    TrainingParameters,
    TuningParameters,
    get_parameter_values,
)


@dataclass(frozen=True)
class FitArguments:
    """The arguments of `fit` or `partial_fit`, before validation."""

    X: MatrixLike
    y: ArrayLike
    sample_weight: ArrayLike | None
    offset: ArrayLike | None
    exposure: ArrayLike | None = None


@dataclass(frozen=True)
class Problem:
    """The validated input of one fit, in the library's types."""

    data: _native.Dataset
    column_count: int
    classes: Array | None
    total_weight: float
    parameters: dict[str, Any]


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(TrainingParameters, LinearModel):
    max_iter: int | None = None
    history: bool = False

    @contextmanager
    def _rollback_on_error(self) -> Iterator[None]:
        """Restores the attributes if the block raises, so that a failed fit leaves the estimator unchanged."""
        attributes = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = attributes
            raise

    def _fit(self, arguments: FitArguments) -> Self:
        with self._rollback_on_error(), translate_errors():
            problem = self._make_problem(arguments)
            report = self._solve(problem)
            self._set_state(report["model"], problem)
        self.solver_ = report["solver"]
        self.n_iter_ = report["epochs"]
        self.objective_: float | None = report["objective"]
        self.gap_ = report["gap"]
        self.stop_: str | None = report["stop"]
        self.history_ = report["history"]
        self.__dict__.pop("progressive_loss_", None)
        self._warn_unless_converged()
        return self

    def _solve(self, problem: Problem) -> "_native._Report":
        raise NotImplementedError

    def _make_problem(self, arguments: FitArguments, classes: Array | None = None, *, reset: bool = True) -> Problem:
        """`classes` is given for a batch of a stream, in which some of them may not occur."""
        finds_classes = isinstance(self, LinearClassifier) and classes is None
        min_row_count = 2 if finds_classes or isinstance(self, TuningParameters) else 1
        matrix = check_matrix(self, arguments.X, reset=reset, min_row_count=min_row_count)
        labels = check_targets(self, arguments.y)
        weights = check_row_values(arguments.sample_weight, "sample_weight", len(labels))
        offsets = check_offsets(arguments.offset, arguments.exposure, self.loss, len(labels))
        parameters = self._get_training_parameters()
        combined_weights = weights
        if finds_classes:
            classes = find_classes(labels)
        if classes is not None:
            labels = encode_labels(labels, classes)
            class_weight = parameters["class_weight"]
            if isinstance(class_weight, Mapping):
                factors = get_class_factors(class_weight, classes)
                combined_weights = factors[labels] * (1 if weights is None else weights)
                parameters["class_weight"] = [f"{index}={factor}" for index, factor in enumerate(factors)]
            if finds_classes and combined_weights is not None:
                adjusted = reweight_empty_classes(labels, combined_weights, is_balanced=class_weight == "balanced")
                if adjusted is not None:
                    weights, parameters["class_weight"] = adjusted, None
        labels = labels.astype(np.float64, copy=False)
        data = make_dataset(matrix, labels, weights, offsets, resolve_thread_count(self.n_jobs))
        # class_weight="balanced" preserves the total weight.
        total_weight = len(labels) if combined_weights is None else float(combined_weights.sum())
        return Problem(data, matrix.shape[1], classes, total_weight, parameters)

    def _get_training_parameters(self) -> dict[str, Any]:
        """Returns the parameters that correspond to the library's training options."""
        parameters: dict[str, Any] = {}
        for group in (TrainingParameters, ClassificationParameters, RegressionParameters):
            parameters |= get_parameter_values(group, self)
        parameters["loss"] = str(self.loss).replace("_", "-")
        if self.max_iter is not None:
            if self.max_epochs is not None:
                raise ValueError("max_iter is an alias of max_epochs; set only one")
            parameters["max_epochs"] = self.max_iter
        return parameters

    def _set_state(self, model: _native.Model, problem: Problem) -> None:
        if problem.classes is not None:
            if not model.get_classes():
                raise ValueError(f"{self.loss} is a regression loss; use Regressor, or a classification loss")
            self.classes_ = problem.classes
        elif model.get_classes():
            raise ValueError(f"{self.loss} is a classification loss; use Classifier, or a regression loss")
        self._state = FittedState(model, problem.column_count)

    def _warn_unless_converged(self) -> None:
        if self.stop_ == "max_epochs":
            gap = "" if self.gap_ is None else f" (the gap is at most {self.gap_:.2g})"
            message = f"not converged after {self.n_iter_} epochs{gap}; increase max_epochs"
        elif self.stop_ == "separable":
            message = "the classes are separable, so the weights have no optimum and their norm is arbitrary; set l2"
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=4)


@dataclass(kw_only=True, eq=False, repr=False)
class FixedPenaltyEstimator(Estimator):
    """Fits with the penalty that its parameters specify."""

    C: float | None = None
    warm_start: bool = False
    valid: float | None = None
    patience: int | None = None

    def _solve(self, problem: Problem) -> "_native._Report":
        if self.valid is not None and not (isinstance(self.valid, Real) and 0 < self.valid < 1):
            raise ValueError(f"valid must be a fraction between 0 and 1, not {self.valid!r}")
        penalty = {} if self.C is None else {"l2": self._convert_c_to_l2(problem.total_weight)}
        settings = make_settings(problem.parameters | penalty)
        start = self._get_start_model(problem) if self.warm_start else None
        if self.valid is not None:
            validation = make_settings({"patience": self.patience})
            return _native.train_validated(problem.data, settings, bool(self.history), start, self.valid, validation)
        if self.patience is not None:
            raise ValueError("patience requires valid, the fraction of the rows to hold out")
        return _native.train(problem.data, settings, bool(self.history), start)

    def _get_start_model(self, problem: Problem) -> _native.Model | None:
        if not self.__sklearn_is_fitted__():
            return None
        model = self._state.model
        return model if problem.classes is None else rename_classes_to_indices(model, self.classes_, problem.classes)

    def _partial_fit(self, arguments: FitArguments, classes: Array | None = None) -> Self:
        if self.C is not None:
            raise ValueError("C depends on the total row count, which partial_fit does not know; set l2")
        if self.valid is not None or self.patience is not None:
            raise ValueError("partial_fit has no validation set; remove valid and patience, and use progressive_loss_")
        is_first_batch = not self.__sklearn_is_fitted__()
        with self._rollback_on_error(), translate_errors():
            problem = self._make_problem(arguments, classes, reset=is_first_batch)
            settings = make_settings(problem.parameters)
            online = None if is_first_batch else self._state.source
            if not (isinstance(online, OnlineState) and online.settings == settings):
                names = [] if classes is None else [str(index) for index in range(len(classes))]
                learner = _native.OnlineLearner(settings, bool(self.history), names, self._get_start_model(problem))
                online = OnlineState(learner, settings)
            had_sorted_labels = online.learner.has_sorted_labels()
            online.learner.update(problem.data)
            if is_first_batch:
                self._set_state(online.learner.get_model(), problem)
        self._state = FittedState(online, problem.column_count)
        self.solver_, self.n_iter_, self.history_ = "sgd", 1, []
        self.objective_ = self.gap_ = self.stop_ = None
        self.progressive_loss_ = online.learner.get_loss()
        if online.learner.has_sorted_labels() and not had_sorted_labels:
            message = "the rows are sorted by label, so the model favors the last ones; shuffle them, or use fit"
            warnings.warn(message, stacklevel=3)
        return self

    def _convert_c_to_l2(self, total_weight: float) -> float:
        """scikit-learn multiplies the weighted sum of the losses by C, whereas the library uses their mean."""
        if self.l2 is not None:
            raise ValueError("C and l2 specify the same penalty; set only one")
        if not (isinstance(self.C, Real) and self.C > 0):
            raise ValueError(f"C must be a positive number, not {self.C!r}")
        training_weight = total_weight * (1 - (self.valid or 0))
        return 1 / (float(self.C) * training_weight) if training_weight > 0 and math.isfinite(training_weight) else 0


@dataclass(kw_only=True, eq=False, repr=False)
class CrossValidatedEstimator(TuningParameters, Estimator):
    """Selects the penalty by cross-validation, and then refits on all rows."""

    def _solve(self, problem: Problem) -> "_native._Report":
        tuning = make_settings(get_parameter_values(TuningParameters, self))
        report = _native.tune(problem.data, make_settings(problem.parameters), bool(self.history), tuning)
        self.path_ = report["path"]
        chosen = self.path_[report["chosen_index"]]
        self.l1_, self.l2_, self.best_score_ = chosen["l1"], chosen["l2"], chosen["score"]
        return report


class BaseClassifier(Estimator, LinearClassifier):
    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, offset: ArrayLike | None = None
    ) -> Self:
        """Fits the model. A row of weight k counts as k copies. `offset` is added to the scores of two classes."""
        return self._fit(FitArguments(X, y, sample_weight, offset))


class BaseRegressor(Estimator, LinearRegressor):
    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Fits the model. A row of weight k counts as k copies. `offset`, or log(`exposure`), is added to its score."""
        return self._fit(FitArguments(X, y, sample_weight, offset, exposure))


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassificationParameters, FixedPenaltyEstimator, BaseClassifier):
    """Logistic or softmax regression, a linear support vector machine, or the perceptron.

    It minimizes the mean loss + l2/2·‖w‖² + l1·‖w‖₁ until the relative gap to the optimum is certified to be within
    `tol`. The default objective is that of scikit-learn's `LogisticRegression()`.

    The parameters are the options of `stampede train --help`, with underscores; None selects an option's default.
    `fit_intercept`, `n_jobs`, `random_state`, `max_iter`, `C` and `warm_start` are as in scikit-learn.
    """

    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Makes one pass over the rows, starting from the current weights. The first call must list every class."""
        arguments = FitArguments(X, y, sample_weight, offset)
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit")
            return self._partial_fit(arguments, find_classes(np.asarray(classes)))
        if classes is not None and set(np.asarray(classes)) != set(self.classes_):
            raise ValueError(f"classes is {classes!r}, but the model has {self.classes_!r}")
        return self._partial_fit(arguments, self.classes_)


@dataclass(kw_only=True, eq=False, repr=False)
class Regressor(RegressionParameters, FixedPenaltyEstimator, BaseRegressor):
    """Ridge, lasso or elastic net, with the squared, Huber, quantile, Poisson, Gamma or Tweedie loss.

    The default objective is that of scikit-learn's `Ridge()`. The parameters are named as in `Classifier`.
    """

    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Makes one pass over the rows, starting from the current weights."""
        return self._partial_fit(FitArguments(X, y, sample_weight, offset, exposure))


@dataclass(kw_only=True, eq=False, repr=False)
class ClassifierCV(ClassificationParameters, CrossValidatedEstimator, BaseClassifier):
    """A `Classifier` whose penalty is selected by cross-validation.

    It adds the options of `stampede tune --help`, with `cv` for the fold count. After a fit, `l1_` and `l2_` are the
    selected penalty, and `path_` holds the scores.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class RegressorCV(RegressionParameters, CrossValidatedEstimator, BaseRegressor):
    """A `Regressor` whose penalty is selected by cross-validation, as in `ClassifierCV`."""
