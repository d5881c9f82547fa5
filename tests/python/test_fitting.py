"""Fitting: agreement with scikit-learn, progress reporting and errors."""

import unittest

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from problems import TOLERANCE, make_classification, make_regression
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from stampede import Classifier, ClassifierCV, Regressor, RegressorCV


class ScikitLearnEquivalenceTest(unittest.TestCase):
    def test_logistic_regression(self) -> None:
        weights = np.arange(200) % 4
        for count in (2, 3):
            for parameters in (
                {},
                {"C": 0.05},
                {"C": 0.05, "class_weight": {0: 3}},
                {"C": 2, "class_weight": "balanced"},
            ):
                with self.subTest(count=count, **parameters):
                    X, y = make_classification(count)
                    actual = Classifier(tol=TOLERANCE, **parameters).fit(X, y, weights)
                    expected = linear_model.LogisticRegression(tol=TOLERANCE, **parameters).fit(X, y, weights)
                    assert_allclose(actual.coef_, expected.coef_, atol=1e-4)
                    assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-4)
                    assert_array_equal(actual.predict(X), expected.predict(X))

    def test_regression(self) -> None:
        X, y = make_regression()
        y = np.abs(y)
        for actual, expected in [
            (Regressor(), linear_model.Ridge()),
            (Regressor(fit_intercept=False), linear_model.Ridge(fit_intercept=False)),
            (Regressor(nonnegative=True), linear_model.Ridge(positive=True, tol=TOLERANCE)),
            (Regressor(l1=0.02), linear_model.Lasso(0.02, tol=TOLERANCE)),
            (Regressor(loss="poisson", l2=0.1), linear_model.PoissonRegressor(alpha=0.1, tol=TOLERANCE)),
        ]:
            with self.subTest(actual):
                actual.set_params(tol=TOLERANCE).fit(X, y)
                assert_allclose(actual.predict(X), expected.fit(X, y).predict(X), atol=1e-4)
                assert_allclose([*actual.coef_, actual.intercept_], [*expected.coef_, expected.intercept_], atol=1e-4)

    def test_sample_weight_equals_row_repetition(self) -> None:
        X, y = make_classification(3)
        weights = np.arange(len(y)) % 3
        copies = Classifier(tol=TOLERANCE).fit(X.repeat(weights, axis=0), y.repeat(weights))
        assert_allclose(Classifier(tol=TOLERANCE).fit(X, y, weights).coef_, copies.coef_, atol=1e-5)

    def test_cross_validation_refits_with_best_penalty(self) -> None:
        for tuned_type, fixed_type, data in [
            (ClassifierCV, Classifier, make_classification()),
            (RegressorCV, Regressor, make_regression()),
        ]:
            fitted = tuned_type(values=[10, 0.01, 1], cv=3).fit(*data)
            self.assertEqual([point["l2"] for point in fitted.path_], [10, 1, 0.01])
            self.assertEqual((fitted.l2_, fitted.best_score_), (0.01, fitted.path_[2]["score"]))
            assert_allclose(fitted.objective_, fixed_type(l2=0.01).fit(*data).objective_, rtol=1e-4)


class TrainingProgressTest(unittest.TestCase):
    def test_history_records_every_epoch(self) -> None:
        fitted = Classifier(history=True).fit(*make_classification())
        self.assertEqual([record["epoch"] for record in fitted.history_], list(range(1, fitted.n_iter_ + 1)))
        self.assertNotIn(None, [record["objective"] for record in fitted.history_])
        self.assertEqual((fitted.stop_, fitted.objective_), ("converged", fitted.history_[-1]["objective"]))
        self.assertLessEqual(fitted.gap_, 1e-4)

    def test_warm_start_resumes_from_previous_fit(self) -> None:
        for warm in (False, True):
            estimator = Classifier(solver="gd", max_iter=2, warm_start=warm)
            with self.assertWarnsRegex(ConvergenceWarning, "after 2 epochs"):
                first, second = (estimator.fit(*make_classification()).objective_ for _ in range(2))
            self.assertEqual(second < first, warm)

    def test_validation_set_triggers_early_stopping(self) -> None:
        fitted = Classifier(solver="gd", l2=1e-9, valid=0.5, patience=2).fit(
            *make_classification(row_count=60, column_count=40)
        )
        self.assertEqual(fitted.stop_, "early_stopping")
        self.assertEqual(np.argmin([record["valid_loss"] for record in fitted.history_]), len(fitted.history_) - 3)

    def test_seed_determines_row_order(self) -> None:
        def fit_weights(seed: object) -> list[float]:
            return Regressor(solver="saga", n_jobs=1, random_state=seed).fit(*make_regression()).coef_.tolist()

        self.assertEqual(fit_weights(1), fit_weights(1))
        self.assertNotEqual(fit_weights(1), fit_weights(2))
        self.assertEqual(fit_weights(np.random.RandomState(3)), fit_weights(np.random.RandomState(3)))


class ErrorTest(unittest.TestCase):
    def test_errors_use_parameter_names(self) -> None:
        for estimator, message in [
            (Classifier(max_epochs=0), "^`max_epochs` is 0, but must be at least 1"),
            (Classifier(solver="sgda"), "did you mean"),
            (Classifier(solver="sgd", n_jobs=2), "`n_jobs`.*sgd"),
            (Classifier(n_jobs=0), "^`n_jobs` is 0"),
            (Classifier(n_jobs=1.5), "^`n_jobs` must be an integer"),
            (Classifier(fit_intercept="no"), "^`fit_intercept` takes True or False"),
            (Classifier(l2=True), "^`l2` takes a value"),
            (Classifier(C=1, l2=1), "set only one"),
            (Classifier(C=0), "positive number"),
            (Classifier(max_iter=1, max_epochs=1), "set only one"),
            (Classifier(patience=1), "requires valid"),
            (Classifier(valid="some"), "^valid must be a fraction"),
            (Classifier(loss="squared"), "use Regressor"),
            (Regressor(loss="hinge"), "use Classifier"),
            (Regressor(quantile=0.1), "`loss=quantile`"),
            (ClassifierCV(cv=1), "^`cv` is 1"),
        ]:
            with self.subTest(estimator), self.assertRaisesRegex(ValueError, message):
                estimator.fit(*make_classification())

    def test_failed_fit_leaves_the_estimator_unchanged(self) -> None:
        X, y = make_classification()
        frame = pd.DataFrame(X, columns=list("abcdef"))
        for estimator in (Classifier(), ClassifierCV(points=2), Regressor()):
            with self.subTest(estimator):
                expected = estimator.fit(frame, y).predict(frame)
                with self.assertRaises(ValueError):
                    estimator.fit(np.full((len(y), 3), np.nan), y + 5)
                assert_array_equal(estimator.predict(frame), expected)
                self.assertEqual((estimator.n_features_in_, list(estimator.feature_names_in_)), (6, list("abcdef")))

    def test_failed_first_fit_sets_no_attribute(self) -> None:
        X, y = make_regression()
        for method in ("fit", "partial_fit"):
            estimator = Regressor(loss="poisson")
            with self.subTest(method), self.assertRaises(ValueError):
                getattr(estimator, method)(X, -np.abs(y))
            self.assertEqual(vars(estimator), estimator.get_params())

    def test_divergence_raises_floating_point_error(self) -> None:
        with self.assertRaisesRegex(FloatingPointError, "smaller `step`"):
            Regressor(solver="gd", step=1e6).fit(*make_regression())

    def test_only_the_logistic_loss_has_probabilities(self) -> None:
        self.assertFalse(hasattr(Classifier(loss="squared_hinge").fit(*make_classification()), "predict_proba"))

    def test_weights_are_read_only(self) -> None:
        fitted = Classifier().fit(*make_classification())
        with self.assertRaises(ValueError):
            fitted.coef_[0, 0] = 1
        with self.assertRaises(AttributeError):
            fitted.intercept_ = np.zeros(1)
