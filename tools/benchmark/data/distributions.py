"""Random feature matrices, scores and labels, from which the generated workloads are composed."""

from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse, special

Array = NDArray[Any]
Matrix: TypeAlias = sparse.csr_matrix | Array


def sample_zipf(rng: Generator, cardinality: int, sample_count: int, exponent: float = 1.1) -> Array:
    """Samples from range(cardinality) with probability ∝ rank^-exponent. Ranks are assigned to values at random."""
    frequencies = rng.permutation(np.arange(1.0, cardinality + 1) ** -exponent)
    return rng.choice(cardinality, sample_count, p=frequencies / frequencies.sum())


def make_cardinalities(minimum: int, maximum: int, field_count: int) -> Array:
    """Returns `field_count` geometrically spaced integers."""
    return np.asarray(np.rint(np.geomspace(minimum, maximum, field_count)).astype(int))


def encode_one_hot(codes: Array, cardinality: int) -> sparse.csr_matrix:
    return sparse.identity(cardinality, format="csr")[codes]


def sample_one_hot_fields(rng: Generator, row_count: int, cardinalities: Array) -> sparse.csr_matrix:
    fields = [encode_one_hot(sample_zipf(rng, cardinality, row_count), cardinality) for cardinality in cardinalities]
    return sparse.hstack(fields, format="csr")


def sample_documents(
    rng: Generator, row_count: int, vocabulary_size: int, mean_length: int, topics: Array | None = None
) -> sparse.csr_matrix:
    """Returns tf-idf rows of unit L2 norm. A third of the tokens depend on the row's topic, which correlates words."""
    topics = sample_zipf(rng, 50, row_count) if topics is None else topics
    token_rows = np.repeat(np.arange(row_count), 1 + rng.negative_binomial(4, 4 / (3 + mean_length), row_count))
    token_count = len(token_rows)
    words = sample_zipf(rng, vocabulary_size, token_count, exponent=1)
    topic_shifts = rng.integers(vocabulary_size, size=topics.max() + 1)
    topic_words = (words + topic_shifts[topics[token_rows]]) % vocabulary_size
    words = np.where(rng.random(token_count) < 1 / 3, topic_words, words)
    x = sparse.csr_matrix((np.ones(token_count), (token_rows, words)), shape=(row_count, vocabulary_size))
    x.data = (1 + np.log(x.data)) * (1 + np.log(row_count / np.bincount(x.indices)[x.indices]))
    x.data /= np.repeat(np.sqrt(np.add.reduceat(x.data**2, x.indptr[:-1])), np.diff(x.indptr))
    return x


def sample_correlated_columns(rng: Generator, row_count: int, column_count: int, factor_count: int) -> Array:
    """Returns Gaussian columns of unit variance, half of it from common factors. Factor k has variance ∝ 1/k."""
    loadings = rng.standard_normal((factor_count, column_count)) / np.sqrt(np.arange(1, factor_count + 1))[:, None]
    x = rng.standard_normal((row_count, factor_count)) @ (loadings / np.linalg.norm(loadings, axis=0))
    x += rng.standard_normal((row_count, column_count))
    return np.asarray(x / np.sqrt(2))


def standardize_scores(scores: Array) -> Array:
    return np.asarray((scores - scores.mean()) / scores.std())


def sample_linear_scores(rng: Generator, x: Matrix) -> Array:
    """Returns the standardized scores of a linear model with standard normal weights."""
    return standardize_scores(x @ rng.standard_normal(x.shape[1]))


def sample_binary_labels(rng: Generator, scores: Array, scale: float, intercept: float) -> Array:
    """Returns ±1 labels with P(+1) = sigmoid(scale·score + intercept)."""
    return np.where(rng.random(len(scores)) < special.expit(scale * scores + intercept), 1, -1)


def sample_logistic_labels(rng: Generator, x: Matrix, scale: float, intercept: float) -> Array:
    """Returns ±1 labels from a random logistic model on `x` whose logits have standard deviation `scale`."""
    return sample_binary_labels(rng, sample_linear_scores(rng, x), scale, intercept)
