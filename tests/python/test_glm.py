"""The Gamma and Tweedie losses, offsets and exposures."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from problems import TOLERANCE, make_classification, make_regression
from sklearn import linear_model
from sklearn.metrics import r2_score

from stampede import Classifier, Regressor, RegressorCV, load


def make_counts(row_count: int = 400) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X, scores = make_regression(row_count)
    random = np.random.default_rng(1)
    exposure = random.uniform(0.1, 10, row_count)
    return X, random.poisson(exposure * np.exp(scores / 4)), exposure


class LossTest(unittest.TestCase):
    def test_gamma_and_tweedie_match_scikit_learn(self) -> None:
        X, y, _ = make_counts()
        for actual, expected, labels in [
            (Regressor(loss="gamma"), linear_model.GammaRegressor(), y + 0.5),
            (Regressor(loss="tweedie"), linear_model.TweedieRegressor(power=1.5), y),
            (Regressor(loss="tweedie", tweedie_power=1.2), linear_model.TweedieRegressor(power=1.2), y),
        ]:
            with self.subTest(actual):
                actual.set_params(l2=0.1, tol=TOLERANCE).fit(X, labels)
                expected.set_params(alpha=0.1, tol=TOLERANCE).fit(X, labels)
                assert_allclose(actual.predict(X), expected.predict(X), rtol=1e-4)

    def test_model_file_stores_tweedie_power(self) -> None:
        X, y, _ = make_counts()
        with tempfile.TemporaryDirectory() as directory:
            Regressor(loss="tweedie", tweedie_power=1.2).fit(X, y).save(Path(directory) / "model")
            self.assertEqual(load(Path(directory) / "model").tweedie_power, 1.2)


class OffsetTest(unittest.TestCase):
    def test_poisson_exposure_equals_weighted_rates(self) -> None:
        X, y, exposure = make_counts()
        rates = linear_model.PoissonRegressor(alpha=0, tol=TOLERANCE).fit(X, y / exposure, exposure).predict(X)
        for arguments in ({"exposure": exposure}, {"offset": np.log(exposure)}):
            with self.subTest(list(arguments)):
                fitted = Regressor(loss="poisson", l2=0, tol=TOLERANCE).fit(X, y, **arguments)
                assert_allclose(fitted.predict(X), rates, rtol=1e-4)
                assert_allclose(fitted.predict(X, **arguments), rates * exposure, rtol=1e-4)
                assert_allclose(fitted.score(X, y, **arguments), r2_score(y, rates * exposure), rtol=1e-4)

    def test_squared_loss_offset_equals_shifted_labels(self) -> None:
        X, y = make_regression(2000)
        offset = 10 * np.sin(np.arange(len(y)))
        for estimator, method in [(Regressor(), "fit"), (Regressor(), "partial_fit"), (RegressorCV(points=3), "fit")]:
            with self.subTest(estimator=estimator, method=method):
                getattr(estimator, method)(X, y + offset, offset=offset)
                assert_allclose(estimator.coef_, Regressor().fit(X, y).coef_, atol=0.2)
                self.assertGreater(estimator.score(X, y + offset, offset=offset), 0.97)

    def test_constant_offset_shifts_the_intercept_of_a_classifier(self) -> None:
        X, y = make_classification()
        actual, expected = Classifier(tol=TOLERANCE).fit(X, y, offset=2), Classifier(tol=TOLERANCE).fit(X, y)
        assert_allclose(actual.intercept_, expected.intercept_ - 2, atol=1e-4)
        assert_allclose(actual.predict_proba(X, offset=2), expected.predict_proba(X), atol=1e-4)

    def test_invalid_offsets_raise_errors(self) -> None:
        X, y, exposure = make_counts()
        for arguments, message in [
            ({"offset": exposure, "exposure": exposure}, "mutually exclusive"),
            ({"exposure": np.where(np.arange(len(y)) == 7, 0, exposure)}, "exposure of row 7 is 0"),
            ({"offset": exposure[1:]}, "shape"),
            ({"offset": np.nan}, "NaN"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                Regressor(loss="poisson").fit(X, y, **arguments)
        with self.assertRaisesRegex(ValueError, "exposure requires"):
            Regressor().fit(X, y, exposure=exposure)
        with self.assertRaisesRegex(ValueError, "offset"):
            Classifier().fit(*make_classification(3), offset=1)
