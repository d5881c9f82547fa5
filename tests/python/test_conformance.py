"""Conformance to scikit-learn's estimator API."""

import pickle
import unittest
from pathlib import Path

import joblib
import numpy as np
from numpy.testing import assert_array_equal
from problems import make_classification, make_regression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from stampede import Classifier, ClassifierCV, Regressor, RegressorCV, _native

# SGDClassifier and SGDRegressor declare the same two.
EXPECTED_FAILURES = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
    "requires seven equal digits, but a fit stops at tol, and repeated rows fall into different folds",
)


class ConformanceTest(unittest.TestCase):
    def test_estimators_pass_scikit_learn_checks(self) -> None:
        for estimator_type in (Classifier, Regressor, ClassifierCV, RegressorCV):
            with self.subTest(estimator_type.__name__):
                results = check_estimator(
                    estimator_type(), expected_failed_checks=EXPECTED_FAILURES, on_fail=None, on_skip=None
                )
                failed = {
                    result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
                }
                self.assertEqual(failed, {})
                self.assertGreater(sum(result["status"] == "passed" for result in results), 50)
                check_dataframe_column_names_consistency(estimator_type.__name__, estimator_type())

    def test_grid_search_over_a_pipeline(self) -> None:
        pipeline = make_pipeline(StandardScaler(), Regressor())
        search = GridSearchCV(pipeline, {"regressor__l2": [100, 0.01, 10]}, n_jobs=2).fit(*make_regression())
        self.assertEqual(search.best_params_, {"regressor__l2": 0.01})

    def test_every_joblib_backend_gives_the_same_scores(self) -> None:
        # Enough rows that the library's threads have started before the fork.
        X, y = make_classification(row_count=40_000)
        expected = cross_val_score(Classifier(n_jobs=2), X, y, cv=2, scoring="neg_log_loss")
        for backend in ("loky", "threading", "multiprocessing"):
            with self.subTest(backend), joblib.parallel_config(backend):
                scores = cross_val_score(Classifier(n_jobs=2), X, y, cv=2, scoring="neg_log_loss", n_jobs=2)
                assert_array_equal(scores, expected)

    def test_pickle_preserves_model_and_history(self) -> None:
        X, y = make_classification(3)
        fitted = ClassifierCV(points=4).fit(X, np.array(["a", "b", "c"])[y])
        copy = pickle.loads(pickle.dumps(fitted))
        assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))
        assert_array_equal(copy.coef_, fitted.coef_)
        self.assertEqual((copy.history_, copy.path_), (fitted.history_, fitted.path_))

    def test_pickle_of_version_0_1_0_loads(self) -> None:
        model = _native.Model.load(Path(__file__).parents[1] / "io/fixtures/sparse-v1.model")
        # The pickle's own reference to the class, followed by the attributes that version 0.1.0 stored.
        fitted = pickle.loads(b"cstampede._fitted\nFitted\n.")(model, 4, True)
        estimator = Classifier.__new__(Classifier)
        estimator.__setstate__({"_fitted": fitted, "classes_": np.array(["9", "10"]), "n_features_in_": 4})
        self.assertEqual(estimator.classes_.tolist(), ["10", "9"])
        self.assertEqual(estimator.predict(np.eye(4)[1:] * [0, 1, 0.5, 1]).tolist(), ["10", "9", "10"])
