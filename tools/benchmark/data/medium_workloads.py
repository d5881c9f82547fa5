"""One sparse and one dense generated matrix of medium size, each with labels for every type of loss."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

from .distributions import (
    Array,
    Matrix,
    sample_correlated_columns,
    sample_documents,
    sample_linear_scores,
    sample_logistic_labels,
)
from .writers import write_libsvm

SPARSE_ROW_COUNT = 100_000
DENSE_ROW_COUNT = 120_000
CLASS_COUNT = 10


def sample_sparse_features(rng: Generator) -> Matrix:
    return sample_documents(rng, SPARSE_ROW_COUNT, vocabulary_size=20_000, mean_length=50)


def sample_dense_features(rng: Generator) -> Matrix:
    return sample_correlated_columns(rng, DENSE_ROW_COUNT, 150, factor_count=10)


def sample_two_class_labels(rng: Generator, x: Matrix) -> Array:
    return sample_logistic_labels(rng, x, scale=2.5, intercept=0)


def sample_multiclass_labels(rng: Generator, x: Matrix) -> Array:
    """Samples from a softmax model, as the argmax of the scores plus Gumbel noise."""
    scores = np.column_stack([sample_linear_scores(rng, x) for _ in range(CLASS_COUNT)])
    return np.asarray(np.argmax(2.5 * scores + rng.gumbel(size=scores.shape), axis=1))


def sample_regression_targets(rng: Generator, x: Matrix) -> Array:
    """The noise is heavy-tailed (Student's t), so the robust losses and the squared loss have different optima."""
    return np.asarray(np.round(2 * sample_linear_scores(rng, x) + rng.standard_t(4, x.shape[0]), 4))


def sample_poisson_counts(rng: Generator, x: Matrix) -> Array:
    return np.asarray(rng.poisson(np.exp(0.8 * sample_linear_scores(rng, x))))


def generate_workload(
    sample_features: Callable[[Generator], Matrix], sample_labels: Callable[[Generator, Matrix], Array], path: Path
) -> None:
    rng = np.random.default_rng(8)
    x = sample_features(rng)
    write_libsvm(path, x, sample_labels(rng, x))
