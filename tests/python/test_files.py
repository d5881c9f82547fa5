"""Exchange of data files and model files between Python and the command."""

import gzip
import io
import os
import tempfile
import unittest
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from problems import make_classification, make_regression, run_command
from sklearn.datasets import dump_svmlight_file

import stampede


class FileTest(unittest.TestCase):
    def setUp(self) -> None:
        temp_directory = tempfile.TemporaryDirectory()
        self.addCleanup(temp_directory.cleanup)
        self.data_path, self.model_path = Path(temp_directory.name) / "data", Path(temp_directory.name) / "model"

    def run_predict(self, *flags: str) -> pd.DataFrame:
        return pd.read_csv(
            io.StringIO(run_command("predict", self.model_path, self.data_path, *flags)), header=0 if flags else None
        )

    def test_read_returns_file_values(self) -> None:
        X, y = make_regression(column_count=40)
        thresholded = X * (np.abs(X) > 1.5)
        for name, matrix in {"dense": X, "sparse": thresholded, "ones": 1.0 * (thresholded != 0)}.items():
            with self.subTest(name):
                dump_svmlight_file(matrix, y, str(self.data_path))
                read, labels = stampede.read(self.data_path)
                assert_array_equal(read.toarray(), matrix)
                self.assertEqual((read.nnz, read.indices.dtype), (np.count_nonzero(matrix), np.int32))
                assert_allclose(labels, y, rtol=1e-14)

    def test_messages_escape_non_utf8_file_names(self) -> None:
        path = self.data_path.with_name(os.fsdecode(b"caf\xe9"))
        path.write_text("1 1:1\n0 2:x\n0 2:1\n")
        with self.assertRaisesRegex(ValueError, r"caf\\xe9:2"):
            stampede.read(path)
        with self.assertWarnsRegex(UserWarning, r"caf\\xe9:2"):
            stampede.read(path, skip_bad_rows=True)

    def test_read_supports_compression_and_large_indices(self) -> None:
        self.data_path.write_bytes(gzip.compress(b"1 1:2 5000000000:3\n-1 2:4\n"))
        X, y = stampede.read(self.data_path)
        self.assertEqual((X.shape, X[0, 5_000_000_000], y.tolist()), ((2, 5_000_000_001), 3, [1, -1]))
        assert_array_equal(stampede.read(self.data_path, n_features=3)[0].toarray(), [[0, 2, 0], [0, 0, 4]])

    def test_invalid_files_raise_errors(self) -> None:
        for function in (stampede.read, stampede.load):
            with self.assertRaises(FileNotFoundError):
                function(self.data_path)
        self.data_path.write_text("1 1:1\n0 1:x\n0 2:1\n")
        for function in (stampede.read, stampede.load):
            with self.assertRaisesRegex(ValueError, str(self.data_path)):
                function(self.data_path)
        with self.assertWarns(UserWarning):
            self.assertEqual(stampede.read(self.data_path, skip_bad_rows=True)[1].tolist(), [1, 0])
        self.data_path.write_text("x,y\n1,0\n2,1\n")
        with self.assertRaisesRegex(ValueError, "is a table"):
            stampede.read(self.data_path)
        with self.assertRaises(OSError):
            stampede.Classifier().fit(*make_classification()).save(self.data_path / "model")

    def test_command_model_predicts_in_python(self) -> None:
        dump_svmlight_file(*make_classification(3), str(self.data_path), zero_based=False)
        run_command("train", self.data_path, "-o", self.model_path, "--l2", "0.25")
        loaded, (X, _) = stampede.load(self.model_path), stampede.read(self.data_path)
        self.assertEqual((loaded.l2, loaded.coef_.shape), (0.25, (3, 7)))
        assert_array_equal(loaded.predict(X), self.run_predict()[0].to_numpy(), strict=True)
        assert_allclose(loaded.predict_proba(X), self.run_predict("--output", "probability"), atol=1e-6)

    def test_python_model_predicts_in_command(self) -> None:
        dump_svmlight_file(*make_regression(), str(self.data_path), zero_based=False)
        X, y = stampede.read(self.data_path)
        fitted = stampede.Regressor(loss="huber", huber_delta=2).fit(X, y)
        fitted.save(self.model_path)
        assert_allclose(self.run_predict()[0], fitted.predict(X), atol=1e-5)
        self.assertEqual(stampede.load(self.model_path).huber_delta, 2)

    def test_numeric_table_model_accepts_data_frame(self) -> None:
        X, y = make_classification()
        frame = pd.DataFrame(X, columns=list("abcdef")).assign(b=0.0, c=X[:, 2] + 1e6)
        table = frame.copy()
        table.insert(3, "label", np.array(["ham", "spam"])[y])
        table.to_csv(self.data_path, index=False)
        run_command("train", self.data_path, "-o", self.model_path)
        loaded = stampede.load(self.model_path)
        assert_array_equal(loaded.predict(frame), self.run_predict()[0])
        assert_allclose(loaded.decision_function(frame), frame @ loaded.coef_[0] + loaded.intercept_, atol=1e-8)
        with self.assertRaisesRegex(ValueError, "feature names should match"):
            loaded.predict(frame[list("fedcba")])

    def test_saved_model_checks_column_names(self) -> None:
        X, y = make_classification()
        frame = pd.DataFrame(X, columns=["a", "b", "2019", "1", "é", "zero"]).assign(zero=0.0)
        for fitted in (stampede.Classifier().fit(frame, y), stampede.Regressor().partial_fit(frame, y)):
            with self.subTest(fitted):
                fitted.save(self.model_path)
                stampede.load(self.model_path).save(self.model_path)
                loaded = stampede.load(self.model_path)
                assert_array_equal(loaded.feature_names_in_, fitted.feature_names_in_, strict=True)
                assert_array_equal(loaded.coef_, fitted.coef_, strict=True)
                assert_array_equal(loaded.predict(frame), fitted.predict(frame))
                with self.assertRaisesRegex(ValueError, "feature names should match"):
                    loaded.predict(frame[frame.columns[::-1]])

    def test_saved_model_preserves_label_values_and_type(self) -> None:
        X, y = make_classification()
        for classes in ([False, True], ["10", "9"], ["1", "1.0"], [2.0, 10.0], [2**63, 2**63 + 1], [" a", "a,b=c"]):
            with self.subTest(classes):
                fitted = stampede.Classifier().fit(X, np.array(classes)[y])
                fitted.save(self.model_path)
                assert_array_equal(stampede.load(self.model_path).predict(X), fitted.predict(X), strict=True)

    def test_loaded_classes_are_sorted(self) -> None:
        X, y = make_classification()
        dump_svmlight_file(X, y, str(self.data_path))
        run_command("train", self.data_path, "-o", self.model_path, "--positive", "0")
        loaded = stampede.load(self.model_path)
        self.assertEqual(loaded.classes_.tolist(), [0, 1])
        assert_allclose(loaded.predict_proba(X), self.run_predict("--output", "probability")[["0", "1"]], atol=1e-6)

        X, y = make_classification(3)
        pd.DataFrame(X).add_prefix("x").assign(y=np.array([10, 9, 2])[y]).to_csv(self.data_path, index=False)
        run_command("train", self.data_path, "-o", self.model_path, "--categorical", "y")
        loaded, expected = stampede.load(self.model_path), self.run_predict("--output", "probability")
        self.assertEqual((loaded.classes_.tolist(), list(expected)), ([2, 9, 10], ["10", "2", "9"]))
        assert_allclose(loaded.predict_proba(pd.DataFrame(X).add_prefix("x")), expected[["2", "9", "10"]], atol=1e-6)

    def test_table_model_skips_empty_and_ignored_columns(self) -> None:
        X, y = make_regression()
        frame = pd.DataFrame(X, columns=[str(year) for year in range(2019, 2025)])
        pd.concat([pd.DataFrame({"empty": np.nan, "y": y}), frame], axis=1).to_csv(self.data_path, index=False)
        run_command("train", self.data_path, "-o", self.model_path, "--header", "--ignore", "2020")
        loaded = stampede.load(self.model_path)
        assert_allclose(loaded.predict(frame.drop(columns="2020")), self.run_predict()[0], atol=1e-6)

    def test_categorical_model_exposes_named_weights(self) -> None:
        self.data_path.write_text("colour,y\n" + "red,1\nblue,0\n" * 5)
        run_command("train", self.data_path, "-o", self.model_path)
        loaded = stampede.load(self.model_path)
        signs = dict(zip(loaded.feature_names_in_, np.sign(loaded.coef_[0]), strict=True))
        self.assertEqual(signs, {"colour=red": 1, "colour=blue": -1})
        with self.assertRaisesRegex(ValueError, "stampede predict"):
            loaded.predict([[1, 0]])

    def test_command_and_package_versions_match(self) -> None:
        self.assertEqual(run_command("--version").split()[-1], stampede.__version__)
