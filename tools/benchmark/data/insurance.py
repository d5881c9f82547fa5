"""Generated motor insurance policies with categorical rating factors, for the log-link losses.

| loss    | label                                                                   |
|---------|-------------------------------------------------------------------------|
| poisson | claim count, with the insured fraction of a year in the column exposure |
| gamma   | size of one claim                                                       |
| tweedie | total size of a year's claims: compound Poisson-gamma, about 90% zeros  |
"""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse, special

from .distributions import Array, encode_one_hot, sample_correlated_columns, sample_linear_scores, sample_zipf
from .table import TableWorkload, read_data_frame
from .writers import format_cells, write_csv

DEFAULT_ROW_COUNT = 500_000
LOSSES = ("poisson", "gamma", "tweedie")
EXPOSURE_COLUMN = "exposure"

# The number of levels of each rating factor. Without the postcode they total 85.
ORDINAL_CARDINALITIES = {"driver_age": 12, "bonus_malus": 10, "vehicle_age": 8, "vehicle_power": 12, "density": 6}
NOMINAL_CARDINALITIES = {"brand": 11, "fuel": 2, "coverage": 2}
CARDINALITIES = ORDINAL_CARDINALITIES | NOMINAL_CARDINALITIES | {"region": 22, "postcode": 1000}
# The rating factors of each table, by its number of one-hot columns.
FACTORS_BY_WIDTH = {
    sum(CARDINALITIES[factor] for factor in factors): factors
    for factors in ([factor for factor in CARDINALITIES if factor != "postcode"], list(CARDINALITIES))
}

# The base value of each mean, and the standard deviation of its logarithm across policies.
BASE_ANNUAL_FREQUENCY, LOG_FREQUENCY_SCALE = 0.1, 0.5
BASE_SEVERITY, LOG_SEVERITY_SCALE = 1500, 0.3
SEVERITY_SHAPE = 2  # The shape parameter of the gamma distribution of one claim's size.


def _sample_rating_factors(rng: Generator, row_count: int) -> dict[str, Array]:
    """Returns each factor's level codes. Ordinal factors are correlated, and postcodes are nested in regions."""
    latent = sample_correlated_columns(rng, row_count, len(ORDINAL_CARDINALITIES), factor_count=2)
    # Squaring a uniform variable makes the low levels the most frequent.
    codes = {
        factor: (cardinality * special.ndtr(values) ** 2).astype(int)
        for (factor, cardinality), values in zip(ORDINAL_CARDINALITIES.items(), latent.T, strict=True)
    }
    for factor in (*NOMINAL_CARDINALITIES, "postcode"):
        codes[factor] = sample_zipf(rng, CARDINALITIES[factor], row_count, exponent=0.8)
    codes["region"] = codes["postcode"] % CARDINALITIES["region"]
    return codes


def _sample_label_columns(rng: Generator, x: sparse.csr_matrix, loss: str) -> dict[str, Array]:
    frequency = BASE_ANNUAL_FREQUENCY * np.exp(LOG_FREQUENCY_SCALE * sample_linear_scores(rng, x))
    severity = BASE_SEVERITY * np.exp(LOG_SEVERITY_SCALE * sample_linear_scores(rng, x))
    if loss == "poisson":
        # About a third of the policies are in force for the whole year.
        exposure = np.minimum(1, rng.uniform(0.05, 1.5, len(frequency))).round(3)
        claim_counts = rng.poisson(exposure * frequency)
        return {"label": format_cells(claim_counts, "%d"), EXPOSURE_COLUMN: format_cells(exposure, "%g")}
    # The sum of k gamma variables of shape a is a gamma variable of shape k·a, and is 0 for k = 0.
    claim_counts = rng.poisson(frequency) if loss == "tweedie" else np.ones(len(frequency), dtype=int)
    return {"label": format_cells(rng.gamma(claim_counts * SEVERITY_SHAPE, severity / SEVERITY_SHAPE), "%.6g")}


def generate_policies(loss: str, width: int, row_count: int, path: Path) -> None:
    """`width` is a key of FACTORS_BY_WIDTH. Levels start with a letter, so none parses as a number."""
    rng = np.random.default_rng(9)
    codes, factors = _sample_rating_factors(rng, row_count), FACTORS_BY_WIDTH[width]
    x = sparse.hstack([encode_one_hot(codes[factor], CARDINALITIES[factor]) for factor in factors], format="csr")
    columns = _sample_label_columns(rng, x, loss)
    for factor in factors:
        columns[factor] = format_cells(np.arange(CARDINALITIES[factor]), "v%d")[codes[factor]]
    write_csv(path, columns)


class InsuranceWorkload(TableWorkload):
    @cached_property
    def _frame(self) -> pd.DataFrame:
        return read_data_frame(self.path)

    @cached_property
    def exposure(self) -> Array | None:
        return np.array(self._frame[EXPOSURE_COLUMN], dtype=float) if EXPOSURE_COLUMN in self._frame else None

    @cached_property
    def rating_factors(self) -> pd.DataFrame:
        """The categorical columns. `x` is their one-hot encoding, in the order of the columns and their categories."""
        return self._frame.select_dtypes("category")

    def _encode_features(self) -> tuple[sparse.csr_matrix, Array, list[str]]:
        factors = {name: column.array for name, column in self.rating_factors.items()}
        blocks = [encode_one_hot(factor.codes, len(factor.categories)) for factor in factors.values()]
        feature_names = [f"{name}={level}" for name, factor in factors.items() for level in factor.categories]
        return sparse.hstack(blocks, format="csr"), self._frame["label"].to_numpy(dtype=float), feature_names
