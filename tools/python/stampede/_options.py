"""Translates estimator parameters to library options, and library errors to built-in exceptions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

from . import _native

# The library option behind each parameter that has a scikit-learn name.
OPTION_BY_PARAMETER = {"fit_intercept": "intercept", "n_jobs": "threads", "random_state": "seed", "cv": "folds"}


def _format_value(value: object) -> bool | str:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(str, value))
    return str(value)


def resolve_thread_count(n_jobs: int | None) -> int | None:
    """As in joblib, -1 means every CPU and -2 all but one."""
    if n_jobs is not None and not isinstance(n_jobs, Integral):
        raise ValueError(f"`n_jobs` must be an integer, not {n_jobs!r}")
    return n_jobs if n_jobs is None or n_jobs >= 0 else max(1, _native.count_available_threads() + 1 + n_jobs)


def make_settings(parameters: Mapping[str, Any]) -> dict[str, bool | str]:
    """Formats parameters for the library's option tables. None is omitted, which selects the library's default."""
    settings = {}
    for name, value in parameters.items():
        if name == "n_jobs":
            value = resolve_thread_count(value)
        elif isinstance(value, np.random.RandomState):
            value = value.randint(np.iinfo(np.int32).max)
        if value is not None:
            settings[OPTION_BY_PARAMETER.get(name, name)] = _format_value(value)
    return settings


def _format_error(error: Exception) -> str:
    """The library writes an option as `name` or `name=value`. Four of them have another name in Python."""
    message = str(error)
    for parameter, option in OPTION_BY_PARAMETER.items():
        message = message.replace(f"`{option}`", f"`{parameter}`").replace(f"`{option}=", f"`{parameter}=")
    return message


@contextmanager
def translate_errors(exception_type: type[Exception] = ValueError) -> Iterator[None]:
    """Raises library errors as built-in exceptions."""
    try:
        yield
    except _native.DivergedError as error:
        raise FloatingPointError(_format_error(error)) from None
    except _native.Error as error:
        raise exception_type(_format_error(error)) from None
