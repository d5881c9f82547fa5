"""Input formats: each gives the same model, and none is modified."""

import pickle
import tracemalloc
import unittest

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from problems import TOLERANCE, make_classification
from scipy import sparse

from stampede import Classifier


def make_int64_csr(X: np.ndarray) -> sparse.csr_array:
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def make_csr_with_duplicates(X: np.ndarray) -> sparse.csr_array:
    half = sparse.csr_array(X / 2)
    return sparse.csr_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), shape=X.shape)


READ_IN_PLACE = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32 rows": lambda X: X.astype(np.float32),
    "float32 columns": lambda X: X.astype(np.float32, order="F"),
    "frame": pd.DataFrame,
    "csr": sparse.csr_matrix,
    "float32 csr": lambda X: sparse.csr_array(X, dtype=np.float32),
    "64-bit indices": make_int64_csr,
}
CONVERTED = {
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "big-endian": lambda X: X.astype(">f8"),
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: np.float32}),
    "lists": np.ndarray.tolist,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "repeated entries": make_csr_with_duplicates,
}


class InputTest(unittest.TestCase):
    def test_every_format_gives_the_same_model_and_is_not_modified(self) -> None:
        X, y = make_classification(3)
        X[:, 2] = 0
        expected = Classifier(tol=TOLERANCE).fit(X, y)
        for name, convert in (READ_IN_PLACE | CONVERTED).items():
            with self.subTest(name):
                matrix = convert(X)
                before = pickle.dumps(matrix)
                fitted = Classifier(tol=TOLERANCE).fit(matrix, y)
                assert_allclose(fitted.coef_, expected.coef_, atol=1e-5)
                assert_allclose(fitted.decision_function(matrix), X @ fitted.coef_.T + fitted.intercept_, atol=1e-12)
                self.assertEqual(pickle.dumps(matrix), before)

    def test_python_makes_no_copy(self) -> None:
        X, y = make_classification(row_count=5000, column_count=100)
        for name, convert in READ_IN_PLACE.items():
            with self.subTest(name):
                matrix = convert(X)
                tracemalloc.start()
                Classifier().fit(matrix, y).predict(matrix)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                self.assertLess(peak, X.nbytes / 8)

    def test_predictions_preserve_label_values_and_type(self) -> None:
        X, y = make_classification()
        expected = Classifier().fit(X, y).predict(X)
        for names in ([False, True], [-1, 7], [2.0, 10.0], ["No", "no"], ["10", "9"], [2**62, 2**62 + 1]):
            with self.subTest(names):
                labels = np.array(names)
                fitted = Classifier(class_weight={names[0]: 1}).fit(X, labels[y])
                assert_array_equal(fitted.classes_, labels, strict=True)
                assert_array_equal(fitted.predict(X), labels[expected], strict=True)

    def test_non_finite_value_error_names_row_and_column(self) -> None:
        X, y = make_classification()
        fitted = Classifier().fit(X, y)
        X[7, 3] = np.nan
        for matrix in (X, np.asfortranarray(X), sparse.csr_array(X)):
            with self.assertRaisesRegex(ValueError, "row 7, column 3 is nan"):
                Classifier().fit(matrix, y)
            with self.assertRaisesRegex(ValueError, "row 7, column 3 is nan"):
                fitted.predict(matrix)
