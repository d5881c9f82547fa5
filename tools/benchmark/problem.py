"""The objective that all solvers minimize, evaluated in float64 independently of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from .data.distributions import Array
from .data.workload import Workload

Penalty = Literal["l2", "l1", "elastic-net", "nonnegative", "max-norm", "none"]

TWEEDIE_POWER = 1.5


def _compute_tweedie_loss(y: Array, z: Array) -> Array:
    """Returns half of the unit deviance at the mean exp(z), for a power p in (1, 2)."""
    p = TWEEDIE_POWER
    constant = y ** (2 - p) / ((1 - p) * (2 - p))
    return np.asarray(constant - y * np.exp((1 - p) * z) / (1 - p) + np.exp((2 - p) * z) / (2 - p))


# Functions of the margin y·z. With more than two classes, the logistic loss is softmax and the others are one-vs-rest.
CLASSIFICATION_LOSSES: dict[str, Callable[[Array], Array]] = {
    "logistic": lambda margins: -special.log_expit(margins),
    "hinge": lambda margins: np.maximum(0, 1 - margins),
    "squared-hinge": lambda margins: np.maximum(0, 1 - margins) ** 2,
}
# Functions of the label y and the score z, for Huber delta 1 and quantile 0.5. A log-link loss is half its deviance.
REGRESSION_LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "squared": lambda y, z: (y - z) ** 2 / 2,
    "huber": lambda y, z: special.huber(1, y - z),
    "quantile": lambda y, z: np.abs(y - z) / 2,
    "poisson": lambda y, z: special.kl_div(y, np.exp(z)),
    "gamma": lambda y, z: y * np.exp(-z) + z - np.log(y) - 1,
    "tweedie": _compute_tweedie_loss,
}


@dataclass(frozen=True)
class Problem:
    """Mean loss plus penalty. There is no intercept by default, because some peers penalize it and others do not."""

    workload: Workload
    loss: str = "logistic"
    penalty: Penalty = "l2"
    has_intercept: bool = False

    @property
    def objective_name(self) -> str:
        return f"{self.loss}-{self.penalty}"

    @property
    def name(self) -> str:
        return f"{self.workload.name}-{self.objective_name}"

    @property
    def l2(self) -> float:
        return self.workload.spec.l2 if self.penalty in ("l2", "elastic-net", "nonnegative") else 0

    @property
    def l1(self) -> float:
        return self.workload.spec.l1 if self.penalty in ("l1", "elastic-net") else 0

    @property
    def inverse_strength(self) -> float:
        """The parameter C of LIBLINEAR and scikit-learn."""
        return 1 / ((self.l1 + self.l2) * len(self.workload.y)) if self.l1 or self.l2 else np.inf

    @property
    def is_multiclass(self) -> bool:
        return self.loss in CLASSIFICATION_LOSSES and len(self.workload.classes) > 2

    @property
    def target_gap(self) -> float:
        return 1e-3 if self.loss in ("hinge", "quantile") else 1e-4

    def compute_objective(self, parameters: Array) -> float:
        """`parameters` has one row per feature, a last row for the intercept if any, and one column per output."""
        feature_count = self.workload.x.shape[1]
        parameters = np.asarray(parameters, dtype=np.float64).reshape(feature_count + self.has_intercept, -1)
        weights = self._project_weights(parameters[:feature_count])
        scores = self.workload.x @ weights + parameters[feature_count:].sum(axis=0)
        if self.workload.exposure is not None:
            scores += np.log(self.workload.exposure)[:, None]
        penalty = self.l2 / 2 * np.square(weights).sum() + self.l1 * np.abs(weights).sum()
        return float(self._compute_losses(scores).sum() / len(self.workload.y) + penalty)

    def _project_weights(self, weights: Array) -> Array:
        """Projects onto the feasible set, so that violating a constraint cannot lower a solver's objective."""
        if self.penalty == "max-norm":
            return weights / max(1.0, float(np.linalg.norm(weights)) / self.workload.spec.max_norm)
        return np.maximum(weights, 0) if self.penalty == "nonnegative" else weights

    def _compute_losses(self, scores: Array) -> Array:
        if self.loss in REGRESSION_LOSSES:
            return REGRESSION_LOSSES[self.loss](self.workload.y, scores[:, 0])
        is_true_class = self.workload.y[:, None] == self.workload.classes[-scores.shape[1] :]
        if self.is_multiclass and self.loss == "logistic":
            return np.asarray(special.logsumexp(scores, axis=1) - scores[is_true_class])
        return CLASSIFICATION_LOSSES[self.loss](np.where(is_true_class, scores, -scores))
