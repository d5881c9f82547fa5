"""A generated CSV modeled on Criteo's click log: 13 numeric and 26 categorical columns, with missing values."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from .distributions import (
    Array,
    make_cardinalities,
    sample_binary_labels,
    sample_correlated_columns,
    sample_linear_scores,
    sample_zipf,
    standardize_scores,
)
from .writers import format_cells, write_csv

ROW_COUNT = 2_000_000
INTEGER_COLUMNS = 8
REAL_COLUMNS = 5
CARDINALITIES = make_cardinalities(3, 400_000, 26)
MISSING_RATES = [0, 0, 0.03, 0.2, 0.45]


def _insert_missing_values(rng: Generator, cells: Array) -> Array:
    """Empties a fraction of `cells` that is sampled from MISSING_RATES."""
    return np.where(rng.random(ROW_COUNT) < rng.choice(MISSING_RATES), b"", cells)


def _sample_numeric_columns(rng: Generator) -> tuple[list[Array], Array]:
    """Returns the columns and their term of the score, which is linear in the logarithm of the integer columns."""
    latent = sample_correlated_columns(rng, ROW_COUNT, INTEGER_COLUMNS + REAL_COLUMNS, factor_count=3).T
    log_scales = rng.uniform(1, 2, (INTEGER_COLUMNS, 1))
    integers = np.exp(latent[:INTEGER_COLUMNS] * log_scales + np.linspace(0, 7, INTEGER_COLUMNS)[:, None])
    real_scales = np.geomspace(0.01, 1000, REAL_COLUMNS)[:, None]
    reals = (latent[INTEGER_COLUMNS:] + rng.uniform(0, 3, (REAL_COLUMNS, 1))) * real_scales
    columns = [_insert_missing_values(rng, format_cells(values, "%d")) for values in integers]
    columns += [_insert_missing_values(rng, format_cells(values, "%.5g")) for values in reals]
    return columns, sample_linear_scores(rng, latent.T)


def _sample_categorical_columns(rng: Generator) -> tuple[list[Array], Array]:
    """Returns the columns and their term of the score. Categories start with a letter, so none parses as a number."""
    columns, scores = [], np.zeros(ROW_COUNT)
    for cardinality in map(int, rng.permutation(CARDINALITIES)):
        categories = format_cells(rng.choice(16**7, cardinality, replace=False), "v%07x")
        codes = sample_zipf(rng, cardinality, ROW_COUNT)
        columns.append(_insert_missing_values(rng, categories[codes]))
        scores += rng.standard_normal(cardinality)[codes]
    return columns, standardize_scores(scores)


def generate_ads(path: Path) -> None:
    rng = np.random.default_rng(0)
    numeric_columns, numeric_scores = _sample_numeric_columns(rng)
    categorical_columns, categorical_scores = _sample_categorical_columns(rng)
    scores = standardize_scores(numeric_scores + 1.5 * categorical_scores)
    columns = {"label": np.where(sample_binary_labels(rng, scores, scale=1.4, intercept=-1.4) > 0, b"1", b"0")}
    columns |= {f"n{number}": cells for number, cells in enumerate(numeric_columns, 1)}
    columns |= {f"c{number}": cells for number, cells in enumerate(categorical_columns, 1)}
    write_csv(path, columns)
