"""Generated workloads of extreme shapes, for the `corners` suite. The solvers were not tuned on them."""

from pathlib import Path

import numpy as np
from scipy import sparse

from .distributions import (
    make_cardinalities,
    sample_correlated_columns,
    sample_documents,
    sample_linear_scores,
    sample_logistic_labels,
    sample_one_hot_fields,
    sample_zipf,
)
from .writers import write_libsvm


def generate_few_rows(path: Path) -> None:
    """200 rows of 30 correlated columns."""
    rng = np.random.default_rng(1)
    x = sample_correlated_columns(rng, 200, 30, factor_count=5)
    write_libsvm(path, x, sample_logistic_labels(rng, x, scale=2, intercept=0))


def generate_short_rows(path: Path) -> None:
    """5 million rows of three one-hot fields, such as a location, an item and a user."""
    rng = np.random.default_rng(2)
    x = sample_one_hot_fields(rng, 5_000_000, np.array([20, 20_000, 500_000]))
    write_libsvm(path, x, sample_logistic_labels(rng, x, scale=1.4, intercept=-1))


def generate_wide(path: Path) -> None:
    """2,000 rows of 50,000 correlated columns, as in gene expression data. Two decimals limit the file size."""
    rng = np.random.default_rng(3)
    x = np.round(sample_correlated_columns(rng, 2_000, 50_000, factor_count=30), 2)
    x[x == 0] = 0.01
    write_libsvm(path, x, sample_logistic_labels(rng, x, scale=2, intercept=0))


def generate_many_features(path: Path) -> None:
    """A million rows of twelve Zipf-distributed fields, plus 20 million features that occur once each."""
    rng = np.random.default_rng(4)
    row_count, singleton_count = 1_000_000, 20_000_000
    fields = sample_one_hot_fields(rng, row_count, make_cardinalities(4, 500_000, 12))
    singleton_rows = rng.integers(row_count, size=singleton_count)
    singletons = sparse.csc_matrix(
        (np.ones(singleton_count), singleton_rows, np.arange(singleton_count + 1)), shape=(row_count, singleton_count)
    )
    y = sample_logistic_labels(rng, fields, scale=1.4, intercept=-1)
    write_libsvm(path, sparse.hstack([fields, singletons.tocsr()], format="csr"), y)


def generate_many_classes(path: Path) -> None:
    """30,000 short documents in 1,000 imbalanced classes, with 10% label noise."""
    rng = np.random.default_rng(5)
    topics = sample_zipf(rng, 1_000, 30_000, exponent=0.6)
    x = sample_documents(rng, len(topics), vocabulary_size=5_000, mean_length=20, topics=topics)
    write_libsvm(path, x, np.where(rng.random(len(topics)) < 0.1, rng.permutation(topics), topics))


def generate_rare_positives(path: Path) -> None:
    """A million rows of twelve Zipf-distributed fields, with 100 positive labels."""
    rng = np.random.default_rng(6)
    x = sample_one_hot_fields(rng, 1_000_000, make_cardinalities(4, 50_000, 12))
    noisy_scores = 2 * sample_linear_scores(rng, x) + rng.logistic(size=x.shape[0])
    write_libsvm(path, x, np.where(noisy_scores > np.quantile(noisy_scores, 1 - 1e-4), 1, -1))


def generate_weak_l2(path: Path) -> None:
    """100,000 documents over 200,000 words. They are nearly separable, so the L2 penalty alone bounds the weights."""
    rng = np.random.default_rng(7)
    x = sample_documents(rng, 100_000, vocabulary_size=200_000, mean_length=40)
    write_libsvm(path, x, sample_logistic_labels(rng, x, scale=3, intercept=0))
