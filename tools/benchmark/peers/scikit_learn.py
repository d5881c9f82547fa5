"""scikit-learn's linear models."""

from collections.abc import Iterator

from sklearn import linear_model

from ..problem import TWEEDIE_POWER, Problem
from ..time_to_target import BenchmarkSolver
from .estimator import UNREACHABLE_TOLERANCE, FitArguments, make_estimator_solver

# The largest column counts at which forming and factorizing XᵀDX is competitive.
MAX_GRAM_COLUMN_COUNT = 200
MAX_GLM_GRAM_COLUMN_COUNT = 2000

# The estimator class of each log-link loss, and the arguments that select the loss.
GLM_ESTIMATORS: dict[str, tuple[type, dict[str, object]]] = {
    "poisson": (linear_model.PoissonRegressor, {}),
    "gamma": (linear_model.GammaRegressor, {}),
    "tweedie": (linear_model.TweedieRegressor, {"power": TWEEDIE_POWER, "link": "log"}),
}


def _get_fit_arguments(problem: Problem) -> FitArguments:
    """scikit-learn has no offset. A Poisson fit of y / exposure with the exposure as sample weight is equivalent."""
    workload = problem.workload
    if workload.exposure is None:
        return workload.matrix, workload.y, {}
    return workload.matrix, workload.y / workload.exposure, {"sample_weight": workload.exposure}


def _make_solver(
    name: str, problem: Problem, estimator_class: type, initial_max_iter: int, **settings: object
) -> BenchmarkSolver:
    def make_estimator(max_iter: int) -> object:
        defaults = {"tol": UNREACHABLE_TOLERANCE, "fit_intercept": problem.has_intercept}
        return estimator_class(max_iter=max_iter, **(defaults | settings))

    return make_estimator_solver(f"scikit-learn {name}", problem, make_estimator, initial_max_iter, _get_fit_arguments)


def make_logistic_solver(problem: Problem, solver_name: str, initial_max_iter: int) -> BenchmarkSolver:
    l1_ratio = problem.l1 and problem.l1 / (problem.l1 + problem.l2)
    settings = {"C": problem.inverse_strength, "l1_ratio": l1_ratio, "solver": solver_name, "random_state": 0}
    return _make_solver(solver_name, problem, linear_model.LogisticRegression, initial_max_iter, **settings)


def make_sgd_solver(problem: Problem) -> BenchmarkSolver:
    settings = {"loss": "log_loss", "alpha": problem.l2, "tol": None, "random_state": 0}
    return _make_solver("SGD", problem, linear_model.SGDClassifier, initial_max_iter=5, **settings)


def make_perceptron_solver(problem: Problem) -> BenchmarkSolver:
    return _make_solver("Perceptron", problem, linear_model.Perceptron, initial_max_iter=5, tol=None)


def _make_ridge_solver(problem: Problem, solver_name: str, initial_max_iter: int) -> BenchmarkSolver:
    is_nonnegative = problem.penalty == "nonnegative"
    settings = {"alpha": 1 / problem.inverse_strength, "positive": is_nonnegative, "solver": solver_name}
    return _make_solver(f"Ridge {solver_name}", problem, linear_model.Ridge, initial_max_iter, **settings)


def _make_elastic_net_solver(problem: Problem, precompute_gram: bool) -> BenchmarkSolver:
    strength = problem.l1 + problem.l2
    settings = {
        "alpha": strength,
        "l1_ratio": problem.l1 / strength,
        "positive": problem.penalty == "nonnegative",
        "precompute": precompute_gram,
    }
    initial_max_iter = 100 if precompute_gram else 8
    return _make_solver("ElasticNet", problem, linear_model.ElasticNet, initial_max_iter, **settings)


def _make_glm_solver(problem: Problem, solver_name: str, initial_max_iter: int) -> BenchmarkSolver:
    estimator_class, loss_settings = GLM_ESTIMATORS[problem.loss]
    exposure = problem.workload.exposure
    # scikit-learn divides the loss by the sum of the sample weights, and Problem by the row count.
    alpha = problem.l2 if exposure is None else problem.l2 / exposure.mean()
    name = f"{estimator_class.__name__} {solver_name}"
    return _make_solver(
        name, problem, estimator_class, initial_max_iter, alpha=alpha, solver=solver_name, **loss_settings
    )


def _has_smooth_penalty(problem: Problem) -> bool:
    return problem.penalty in ("l2", "none")


def make_gram_matrix_solvers(problem: Problem) -> Iterator[BenchmarkSolver]:
    """Yields the solvers that form a Gram or Hessian matrix, if the column count permits."""
    column_count = problem.workload.x.shape[1]
    if problem.loss in GLM_ESTIMATORS and column_count <= MAX_GLM_GRAM_COLUMN_COUNT:
        yield _make_glm_solver(problem, "newton-cholesky", initial_max_iter=4)
    if column_count > MAX_GRAM_COLUMN_COUNT:
        return
    if problem.loss == "squared" and _has_smooth_penalty(problem):
        yield _make_ridge_solver(problem, "cholesky", initial_max_iter=1)
    if problem.loss == "squared" and not _has_smooth_penalty(problem):
        yield _make_elastic_net_solver(problem, precompute_gram=True)
    if problem.loss == "logistic" and _has_smooth_penalty(problem):
        yield make_logistic_solver(problem, "newton-cholesky", initial_max_iter=3)


def make_matrix_free_solvers(problem: Problem) -> Iterator[BenchmarkSolver]:
    column_count = problem.workload.x.shape[1]
    if problem.loss == "squared" and _has_smooth_penalty(problem):
        yield _make_ridge_solver(problem, "lsqr", initial_max_iter=20)
    if problem.loss == "squared" and not _has_smooth_penalty(problem) and column_count > MAX_GRAM_COLUMN_COUNT:
        yield _make_elastic_net_solver(problem, precompute_gram=False)
    if problem.loss == "squared" and problem.penalty == "nonnegative":
        yield _make_ridge_solver(problem, "lbfgs", initial_max_iter=20)
    if problem.loss in GLM_ESTIMATORS:
        yield _make_glm_solver(problem, "lbfgs", initial_max_iter=20)
    if problem.loss == "logistic" and _has_smooth_penalty(problem):
        yield make_logistic_solver(problem, "newton-cg", initial_max_iter=6)
        yield make_logistic_solver(problem, "lbfgs", initial_max_iter=30)
    if problem.loss == "logistic" and problem.penalty != "max-norm":
        yield make_logistic_solver(problem, "saga", initial_max_iter=8)
