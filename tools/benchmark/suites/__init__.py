"""The benchmark suites by name. A suite takes one workload and yields the rows of the result table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from ..data.registry import EDGE_CASE_WORKLOADS, GLM_WORKLOADS, MEDIUM_WORKLOADS, STANDARD_WORKLOADS, TABLE_WORKLOADS
from ..data.workload import Workload
from ..problem import Penalty, Problem
from ..runner import BenchmarkRunner, Comparison
from . import commands, distributed, epoch_time, fitting, loading, online, python_api, scaling, table, tuning

ProblemFactory = Callable[[Workload], list[Problem]]


@dataclass(frozen=True)
class Suite:
    description: str
    run: Callable[[BenchmarkRunner, Workload], Iterator[Comparison]]
    default_workloads: Iterable[str] = tuple(STANDARD_WORKLOADS)
    make_problems: ProblemFactory = lambda _: []  # The problems whose optimum --prepare computes.


def _make_single_problem(
    workload: Workload, loss: str = "logistic", penalty: Penalty = "l2", has_intercept: bool = False
) -> list[Problem]:
    return [Problem(workload, loss, penalty, has_intercept)]


def _make_problem_suite(
    description: str,
    run_problem: Callable[[BenchmarkRunner, Problem], Iterator[Comparison]],
    default_workloads: Iterable[str],
    make_problems: ProblemFactory = _make_single_problem,
) -> Suite:
    def run_problems(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
        for problem in make_problems(workload):
            yield from run_problem(runner, problem)

    return Suite(description, run_problems, default_workloads, make_problems)


LARGE_SPARSE_WORKLOADS = ("text", "clicks")
MEDIUM_BINARY_WORKLOADS = ("sparse", "dense")
SUITES = {
    "fit": _make_problem_suite("logistic loss to a gap of 1e-4", fitting.compare_time_to_target, STANDARD_WORKLOADS),
    "hinge": _make_problem_suite(
        "hinge loss to a gap of 1e-3",
        fitting.compare_time_to_target,
        LARGE_SPARSE_WORKLOADS,
        partial(_make_single_problem, loss="hinge"),
    ),
    "l1": _make_problem_suite(
        "logistic loss with l1 = 1e-5",
        fitting.compare_time_to_target,
        LARGE_SPARSE_WORKLOADS,
        partial(_make_single_problem, penalty="l1"),
    ),
    "glm": _make_problem_suite(
        "Poisson with exposure, Gamma and Tweedie, against glum and scikit-learn",
        fitting.compare_certified_fit,
        GLM_WORKLOADS,
        fitting.make_glm_problems,
    ),
    "intercept": Suite("fit time with and without an intercept", fitting.compare_intercept_cost),
    "file": _make_problem_suite(
        "time and peak memory from file to model, against liblinear-train",
        fitting.compare_file_to_model,
        STANDARD_WORKLOADS,
    ),
    "epoch": _make_problem_suite(
        "Hogwild epoch time, against SGDClassifier", epoch_time.compare_hogwild_epoch, LARGE_SPARSE_WORKLOADS
    ),
    "threads": Suite(
        "time to the same objective with all threads and with one",
        scaling.compare_thread_counts,
        (*LARGE_SPARSE_WORKLOADS, "fashion"),
    ),
    "workers": Suite("epoch count with 32 workers and with one", scaling.compare_worker_counts, LARGE_SPARSE_WORKLOADS),
    "load": Suite("LIBSVM load time, against scikit-learn", loading.compare_libsvm_loading, LARGE_SPARSE_WORKLOADS),
    "load-csv": Suite("numeric CSV load time, against pandas", loading.compare_csv_loading, ("tall",)),
    "growth": Suite("time and peak memory at ten times the row count", scaling.compare_row_counts, ("clicks",)),
    "large": Suite("ten copies of a file under --memory 1G", scaling.compare_out_of_core_fit, ("clicks",)),
    "ranks": Suite("time and communication volume with two MPI ranks and with one", distributed.compare_rank_counts),
    "online": Suite(
        "one online pass from text, against Vowpal Wabbit", online.compare_online_pass, LARGE_SPARSE_WORKLOADS
    ),
    "tune": Suite("20 penalties and 5 folds, against LogisticRegressionCV", tuning.compare_cross_validation, ("text",)),
    "python": _make_problem_suite(
        "the fit suite through the Python API, including array conversion",
        python_api.compare_time_to_target,
        STANDARD_WORKLOADS,
    ),
    "calls": Suite(
        "Python fit on 200 rows and predict latency, against LogisticRegression", python_api.compare_call_latency
    ),
    "corners": _make_problem_suite(
        "default fit on data of extreme shapes", fitting.compare_default_fit, EDGE_CASE_WORKLOADS
    ),
    "losses": _make_problem_suite(
        "default fit for each loss and penalty",
        fitting.compare_default_fit,
        MEDIUM_WORKLOADS,
        fitting.make_loss_penalty_problems,
    ),
    "methods": _make_problem_suite(
        "epoch time of each solver and update rule", epoch_time.compare_solver_epochs, MEDIUM_BINARY_WORKLOADS
    ),
    "commands": Suite(
        "predict, eval, inspect and convert; binary and compressed input",
        commands.compare_subcommands,
        (*MEDIUM_BINARY_WORKLOADS, "many-classes"),
    ),
    "streaming": Suite(
        "epoch time under --memory 256M and in memory", commands.compare_out_of_core_epoch, ("short-rows", "wide")
    ),
    "table": _make_problem_suite(
        "CSV with categories and missing values, against pandas and scikit-learn",
        table.compare_table_pipeline,
        TABLE_WORKLOADS,
        partial(_make_single_problem, has_intercept=True),
    ),
}
