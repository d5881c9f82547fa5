"""The estimators' parameters, in groups. None selects the library's default. The library validates every value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np


def get_parameter_values(group: type[Any], estimator: object) -> dict[str, Any]:
    """Returns the estimator's parameters that belong to `group`; none if it does not inherit from `group`."""
    names = [field.name for field in fields(group)] if isinstance(estimator, group) else []
    return {name: getattr(estimator, name) for name in names}


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingParameters:
    """Options of `stampede train`."""

    l2: float | None = None
    l1: float | None = None
    fit_intercept: bool = True
    standardize: bool = False
    nonnegative: bool = False
    max_norm: float | None = None

    solver: str | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None

    tol: float | None = None
    max_epochs: int | None = None
    gradient_tol: float | None = None
    step_tol: float | None = None

    update: str | None = None
    step: float | None = None
    search_step: bool = False
    schedule: str | None = None
    decay: float | None = None
    shrink: float | None = None
    momentum: float | None = None
    batch_size: int | None = None
    average: bool | None = None
    order: str | None = None
    path_norm: str | None = None
    history_every: int | None = None
    private_features: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class ClassificationParameters:
    """Options of `stampede train` for classification. The loss is explicit, so it is never inferred from `y`."""

    loss: str = "logistic"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class RegressionParameters:
    """Options of `stampede train` for regression."""

    loss: str = "squared"
    huber_delta: float | None = None
    quantile: float | None = None
    tweedie_power: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class TuningParameters:
    """Options of `stampede tune`."""

    penalty: str | None = None
    l1_ratio: float | None = None
    points: int | None = None
    values: Sequence[float] | None = None
    cv: int | None = None
    split: str | None = None
    metric: str | None = None
    choose: str | None = None
