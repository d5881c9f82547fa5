"""A CSV training file, encoded as arrays by pandas and scikit-learn."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from .distributions import Array
from .workload import Workload


def read_data_frame(path: Path) -> pd.DataFrame:
    """Parses non-numeric columns as the category dtype, which is the fastest in pandas."""
    first_rows = pd.read_csv(path, nrows=1000)
    return pd.read_csv(path, dtype=dict.fromkeys(first_rows.select_dtypes(exclude="number"), "category"))


def encode_table(path: Path) -> tuple[sparse.csr_matrix, Array, ColumnTransformer]:
    """Returns the features (mean-imputed numbers, missing indicators, one-hot categories), labels and encoder."""
    frame = read_data_frame(path)
    labels = frame.pop("label").to_numpy(dtype=float)
    encoder = make_column_transformer(
        (SimpleImputer(add_indicator=True), make_column_selector(dtype_include="number")),
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
        verbose_feature_names_out=False,
    )
    return encoder.fit_transform(frame), labels, encoder


class TableWorkload(Workload):
    def get_column_indices(self, features: Sequence[str]) -> Array:
        feature_names = self._get_cache_path("feature_names.txt").read_text().splitlines()
        column_indices = {name: index for index, name in enumerate(feature_names)}
        return np.array([column_indices[name] for name in features], dtype=np.int64)

    def _parse_file(self) -> tuple[sparse.csr_matrix, Array]:
        x, y, feature_names = self._encode_features()
        (self.cache_directory / "feature_names.txt").write_text("\n".join(feature_names))
        return x, y

    def _encode_features(self) -> tuple[sparse.csr_matrix, Array, list[str]]:
        """Returns the features, the labels, and the name that Stampede gives to each feature."""
        x, y, encoder = encode_table(self.path)
        feature_names = [
            re.sub(r"^missingindicator_(.*)$|^(.*)_nan$", r"\1\2 is missing", name).replace("_", "=")
            for name in encoder.get_feature_names_out()
        ]
        return x, y, feature_names
