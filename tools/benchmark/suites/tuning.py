"""A cross-validated regularization path, compared with LogisticRegressionCV."""

import json
import time
from collections.abc import Iterator
from functools import partial

from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import KFold

from ..data.workload import Workload
from ..runner import BenchmarkRunner, Comparison
from ..stampede_command import DISCARD_MODEL_FLAGS

FOLD_COUNT = 5
PEER_TOLERANCES = (1e-4, 1e-5, 1e-6, 1e-7)
MAX_LOSS_RATIO = 1.002  # The peer's best validation loss matches Stampede's if it is within this factor.


def compare_cross_validation(runner: BenchmarkRunner, workload: Workload) -> Iterator[Comparison]:
    """Both use the same penalties and folds. The peer's tol decreases until its loss matches or it exceeds --limit."""
    flags = (*DISCARD_MODEL_FLAGS, "--folds", str(FOLD_COUNT), "--split", "blocks")
    tune_result = runner.stampede.run_subcommand("tune", workload.path, *flags)
    summary = json.loads(tune_result.stdout)
    best_loss = summary["best"]["score"]
    train_row_count = len(workload.y) * (FOLD_COUNT - 1) / FOLD_COUNT

    def run_peer(tolerance: float) -> list[float]:
        """Returns the best mean validation loss and the seconds."""
        estimator = LogisticRegressionCV(
            Cs=[1 / (point["l2"] * train_row_count) for point in summary["path"]],
            l1_ratios=(0,),
            cv=KFold(FOLD_COUNT),
            scoring="neg_log_loss",
            tol=tolerance,
            max_iter=1000,
            n_jobs=runner.stampede.thread_count,
            use_legacy_attributes=False,
        )
        x = workload.matrix

        start_time = time.perf_counter()
        scores = estimator.fit(x, workload.y).scores_
        return [float(-scores.mean(axis=0).max()), time.perf_counter() - start_time]

    for tolerance in PEER_TOLERANCES:
        cache_key = f"LogisticRegressionCV-{tolerance:g}"
        peer_loss, peer_seconds = runner.measure_or_reuse(workload, cache_key, partial(run_peer, tolerance))
        peer_name = f"LogisticRegressionCV, tol={tolerance:g}"
        note = f"best loss {best_loss:.5f}; peer best loss {peer_loss:.5f}; single runs"
        is_peer_worse = peer_loss > best_loss * MAX_LOSS_RATIO
        yield Comparison("seconds", summary["tune_seconds"], peer_name, peer_seconds, note, is_peer_worse)
        if not is_peer_worse or peer_seconds > runner.timeout:
            break
    train_result = runner.stampede.run_subcommand("train", workload.path, *DISCARD_MODEL_FLAGS)
    yield Comparison("peak MB", tune_result.peak_megabytes, "one fit", train_result.peak_megabytes)
