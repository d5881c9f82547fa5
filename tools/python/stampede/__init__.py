"""Linear models on every core, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._estimators import Classifier, ClassifierCV, Regressor, RegressorCV
    from ._files import load, read

    __version__: str

__all__ = ["Classifier", "ClassifierCV", "Regressor", "RegressorCV", "load", "read"]

if not TYPE_CHECKING:
    # Importing scikit-learn takes a second, so import lazily: the command in __main__ does not need it.
    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("._files" if name.islower() else "._estimators", __name__), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
