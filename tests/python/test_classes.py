"""The order of `classes_`, class weights, and classes without weight."""

import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from problems import TOLERANCE, make_classification
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression

from stampede import Classifier, ClassifierCV


class ClassOrderTest(unittest.TestCase):
    def test_classes_are_in_np_unique_order(self) -> None:
        for classes in (["10", "9", "2"], ["10", "9"], [10**17 + 1, 10**17, 10**16], ["b", "B", " b"], ["1", "1.0"]):
            X, y = make_classification(len(classes), row_count=2000)
            labels = np.array(classes)[y]
            accuracy = LogisticRegression().fit(X, y).score(X, y)
            for name, fitted in {
                "fit": Classifier().fit(X, labels),
                "partial_fit": Classifier().partial_fit(X, labels, classes=classes),
                "both": Classifier().fit(X, labels).partial_fit(X, labels),
            }.items():
                with self.subTest(classes=classes, method=name):
                    assert_array_equal(fitted.classes_, np.unique(labels), strict=True)
                    assert_array_equal(fitted.classes_[fitted.predict_proba(X).argmax(axis=1)], fitted.predict(X))
                    self.assertGreater(fitted.score(X, labels), accuracy - 0.03)

    def test_warm_start_matches_classes_by_label(self) -> None:
        X, y = make_classification(3)
        estimator = Classifier(warm_start=True).fit(X, y)
        expected = np.diff(estimator.coef_[1:], axis=0)
        estimator.set_params(solver="gd", step=1e-12, max_epochs=1)
        with self.assertWarns(UserWarning):
            estimator.fit(X[y > 0], y[y > 0])
        assert_allclose(estimator.coef_, expected, atol=1e-6)


class ClassWeightTest(unittest.TestCase):
    def test_dictionary_keys_follow_logistic_regression(self) -> None:
        X, y = make_classification()
        for class_weight in ({}, {0: 2, 1: 1, 7: 3}, {1.0: 4}):
            with self.subTest(class_weight):
                actual = Classifier(C=1, class_weight=class_weight, tol=TOLERANCE).fit(X, y)
                expected = LogisticRegression(class_weight=class_weight, tol=TOLERANCE, max_iter=1000).fit(X, y)
                assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-4)
        for estimator_type in (Classifier, LogisticRegression):
            with self.assertRaisesRegex(ValueError, "class_weight"):
                estimator_type(class_weight={0: 2, 7: 3}).fit(X, y)

    def test_class_without_weight_stays_in_classes(self) -> None:
        for class_count in (2, 3, 4):
            X, y = make_classification(class_count)
            for class_weight, weights in [(None, 1.0 * (y != 1)), ({1: 0}, None)]:
                with self.subTest(class_count=class_count, class_weight=class_weight):
                    actual = Classifier(class_weight=class_weight, tol=1e-9).fit(X, y, weights)
                    expected = LogisticRegression(class_weight=class_weight, tol=TOLERANCE, max_iter=1000).fit(
                        X, y, weights
                    )
                    assert_array_equal(actual.classes_, expected.classes_)
                    assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-3)

    def test_class_without_weight_is_never_predicted(self) -> None:
        X, y = make_classification(3)
        for estimator in (
            Classifier(class_weight="balanced"),
            Classifier(loss="squared_hinge"),
            ClassifierCV(points=3),
        ):
            with self.subTest(estimator):
                estimator.fit(X, y, 1.0 * (y != 1))
                self.assertEqual((estimator.classes_.tolist(), set(estimator.predict(X))), ([0, 1, 2], {0, 2}))

    def test_ensembles_match_logistic_regression_with_a_rare_class(self) -> None:
        for class_count in (1, 2):
            X, y = make_classification(class_count)
            y[0] = class_count
            actual, expected = (
                BaggingClassifier(estimator, random_state=0).fit(X, y).predict_proba(X)
                for estimator in (Classifier(tol=1e-9), LogisticRegression(tol=TOLERANCE, max_iter=1000))
            )
            assert_allclose(actual, expected, atol=1e-3)
        voting = VotingClassifier([("a", Classifier()), ("b", LogisticRegression())], voting="soft")
        self.assertEqual(voting.fit(X, y, sample_weight=1.0 * (y != 2)).predict_proba(X).shape, (len(y), 3))
