"""Incremental fitting with `partial_fit`."""

import pickle
import unittest
import warnings

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from problems import make_classification, make_regression

from stampede import Classifier, Regressor


class PartialFitTest(unittest.TestCase):
    def test_batch_boundaries_do_not_change_the_model(self) -> None:
        X, y = make_regression(row_count=5000)
        single_batch, batched = Regressor().partial_fit(X, y), Regressor()
        for first in range(0, len(y), 700):
            batched.partial_fit(X[first : first + 700], y[first : first + 700])
        assert_allclose(batched.coef_, single_batch.coef_, rtol=1e-4)
        assert_allclose(batched.progressive_loss_, single_batch.progressive_loss_, rtol=1e-4)
        self.assertGreater(batched.score(X, y), Regressor().fit(X, y).score(X, y) - 0.02)

    def test_a_batch_may_lack_classes(self) -> None:
        X, y = make_classification(3, row_count=3000)
        for names in (["a,b", "b", "c"], [-1, 5, 20], [1.0, 2.0, 3.0], ["1", "9", "10"]):
            with self.subTest(names):
                labels = np.array(names)[y]
                learner = Classifier().partial_fit(X[:1], labels[:1], classes=names[::-1]).partial_fit(X, labels)
                assert_array_equal(learner.classes_, np.unique(names), strict=True)
                self.assertGreater(learner.score(X, labels), Classifier().fit(X, y).score(X, y) - 0.03)

    def test_resumes_after_fit_and_after_unpickling(self) -> None:
        X, y = make_classification()
        learner = Classifier().fit(X, y)
        weights = learner.coef_
        learner.set_params(step=1e-9).partial_fit(X, y)
        assert_allclose(pickle.loads(pickle.dumps(learner)).partial_fit(X, y).coef_, weights, atol=1e-5)
        self.assertGreater(np.abs(learner.set_params(step=1).partial_fit(X, 1 - y).coef_ - weights).max(), 0.1)

    def test_sorted_labels_warn_once(self) -> None:
        X, y = make_classification(row_count=5000)
        learner = Classifier()
        with warnings.catch_warnings(record=True, action="always") as caught:
            for rows in np.array_split(np.argsort(y), 10):
                learner.partial_fit(X[rows], y[rows], classes=[0, 1])
        self.assertEqual(["sorted by label" in str(warning.message) for warning in caught], [True])

    def test_invalid_arguments_raise_errors(self) -> None:
        X, y = make_classification()
        for learner, class_list, message in [
            (Classifier(), None, "first call"),
            (Classifier(), [0, 2], "y contains 1,"),
            (Classifier().fit(X, y), [0, 1, 2], "the model has"),
            (Classifier(C=1), [0, 1], "set l2"),
            (Classifier(valid=0.1), [0, 1], "no validation set"),
            (Classifier(solver="saga"), [0, 1], "`solver`.*online"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                learner.partial_fit(X, y, classes=class_list)
