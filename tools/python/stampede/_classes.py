"""Class labels and class weights. The library receives indices into `classes_`, so any label type works."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target

from . import _native
from ._data import Array, Doubles

# The fraction of the total weight that a class receives when all its rows have zero weight. The library would drop
# such a class, but scikit-learn keeps it in `classes_`. Its predicted probability is about this value.
EMPTY_CLASS_WEIGHT = 1e-9


def find_classes(y: Array) -> Array:
    classes = np.unique(y)
    if (target_type := type_of_target(classes, input_name="y")) not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: {target_type}. A classifier needs discrete classes; use Regressor")
    if len(classes) < 2:
        raise ValueError(f"a classifier needs at least two classes, but there is only one class: {classes.tolist()}")
    return classes


def encode_labels(y: Array, classes: Array) -> Array:
    """Returns the index in `classes` of each label."""
    indices = np.searchsorted(classes[:-1], y)
    if (is_unknown := classes[indices] != y).any():
        raise ValueError(f"y contains {y[is_unknown].tolist()[0]!r}, which is not in the classes {classes.tolist()}")
    return indices


def format_label(label: object) -> str:
    """Returns a class's name in a model file. Booleans and floats, which are always integral, become integers."""
    is_integral = isinstance(label, bool | np.bool_) or (isinstance(label, float | np.floating) and label % 1 == 0)
    return str(int(label) if is_integral else label)  # type: ignore[call-overload]


def parse_classes(names: list[str], label_type: str) -> Array:
    """Inverts `format_label`. Without a `label_type`, the names are numbers only if that changes no spelling."""
    if label_type:
        return np.array(names).astype(int if label_type == "|b1" else label_type).astype(label_type)
    for number_type in (int, float):
        try:
            numbers = np.array([number_type(name) for name in names])
        except ValueError:
            continue
        pairs = zip(names, numbers.tolist(), strict=True)
        is_exact = all(math.isfinite(number) and name in (str(number), format_label(number)) for name, number in pairs)
        if is_exact and len(set(numbers)) == len(names):
            return numbers
    return np.array(names)


def sort_classes(model: _native.Model, classes: Array) -> tuple[_native.Model, Array]:
    """Returns the model and its `classes`, both in `np.unique` order."""
    sorted_classes, source_indices = np.unique(classes, return_index=True)
    return model.relabel_classes([str(index) for index in range(len(classes))], source_indices.tolist()), sorted_classes


def rename_classes_to_indices(model: _native.Model, model_classes: Array, classes: Array) -> _native.Model:
    """Prepares a warm start: names each of `model_classes` by its index in `classes`, if it occurs there."""
    index_by_name = {format_label(label): index for index, label in enumerate(classes)}
    names = [str(index_by_name.get(format_label(label), -1 - index)) for index, label in enumerate(model_classes)]
    return model.relabel_classes(names, range(len(names)))


def get_class_factors(class_weight: Mapping[Any, float], classes: Array) -> Doubles:
    """Returns each class's weight. As in scikit-learn, extra keys are accepted only if every class has a key."""
    weight_by_name = {format_label(label): weight for label, weight in class_weight.items()}
    names = [format_label(label) for label in classes]
    unknown_keys, unweighted = weight_by_name.keys() - set(names), set(names) - weight_by_name.keys()
    if unknown_keys and unweighted:
        raise ValueError(
            f"class_weight has keys that are not classes, {sorted(unknown_keys)}, and lacks {sorted(unweighted)}"
        )
    factors = np.array([weight_by_name.get(name, 1) for name in names], dtype=np.float64)
    if not np.all(np.isfinite(factors) & (factors >= 0)):
        raise ValueError(f"class_weight must be finite and nonnegative, but is {class_weight}")
    return factors


def reweight_empty_classes(indices: Array, weights: Doubles, *, is_balanced: bool) -> Doubles | None:
    """Returns row weights under which no class has zero total weight, or None if `weights` need no change."""
    totals = np.bincount(indices, weights)
    is_empty = totals == 0
    if not is_empty.any() or is_empty.all() or weights.min() < 0:
        return None
    if is_balanced:
        weights = weights * totals[~is_empty].mean() / np.where(is_empty, 1, totals)[indices]
    return np.where(is_empty[indices], (EMPTY_CLASS_WEIGHT * totals.sum() / np.bincount(indices))[indices], weights)
