"""The workloads by name, with their penalty strengths."""

from functools import partial
from pathlib import Path

from . import ad_table, edge_cases, insurance, medium_workloads, standard_workloads
from .table import TableWorkload
from .workload import Workload, WorkloadSpec

STANDARD_WORKLOADS = {
    "text": WorkloadSpec(standard_workloads.generate_text, l2=1e-6),
    "topics": WorkloadSpec(standard_workloads.generate_topics, l2=1e-5),
    "clicks": WorkloadSpec(standard_workloads.generate_clicks, l2=1e-5),
    "tall": WorkloadSpec(standard_workloads.generate_tall, l2=1e-6),
    "fashion": WorkloadSpec(standard_workloads.generate_fashion, l2=1e-4),
}

# All other workloads, except weak-l2, use Stampede's default l2 = 1 / row count.
EDGE_CASE_WORKLOADS = {
    "few-rows": WorkloadSpec(edge_cases.generate_few_rows, l2=1 / 200),
    "short-rows": WorkloadSpec(edge_cases.generate_short_rows, l2=1 / 5_000_000),
    "wide": WorkloadSpec(edge_cases.generate_wide, l2=1 / 2_000),
    "many-features": WorkloadSpec(edge_cases.generate_many_features, l2=1 / 1_000_000),
    "many-classes": WorkloadSpec(edge_cases.generate_many_classes, l2=1 / 30_000),
    "rare-positives": WorkloadSpec(edge_cases.generate_rare_positives, l2=1 / 1_000_000),
    "weak-l2": WorkloadSpec(edge_cases.generate_weak_l2, l2=1 / (1000 * 100_000)),
}

LABEL_SAMPLERS_BY_SUFFIX = {
    "": medium_workloads.sample_two_class_labels,
    "-classes": medium_workloads.sample_multiclass_labels,
    "-amounts": medium_workloads.sample_regression_targets,
    "-counts": medium_workloads.sample_poisson_counts,
}
MEDIUM_WORKLOADS = {
    prefix + suffix: WorkloadSpec(
        partial(medium_workloads.generate_workload, sample_features, sample_labels), 1 / row_count, l1, max_norm
    )
    for prefix, sample_features, row_count, l1, max_norm in (
        ("sparse", medium_workloads.sample_sparse_features, medium_workloads.SPARSE_ROW_COUNT, 2e-5, 50),
        ("dense", medium_workloads.sample_dense_features, medium_workloads.DENSE_ROW_COUNT, 5e-3, 1.5),
    )
    for suffix, sample_labels in LABEL_SAMPLERS_BY_SUFFIX.items()
}

LIBSVM_WORKLOADS = STANDARD_WORKLOADS | EDGE_CASE_WORKLOADS | MEDIUM_WORKLOADS
TABLE_WORKLOADS = {"ads": WorkloadSpec(ad_table.generate_ads, l2=1 / ad_table.ROW_COUNT)}
# The loss and the number of one-hot columns. The row count is a command-line option.
GLM_WORKLOADS = {f"{loss}-{width}": (loss, width) for loss in insurance.LOSSES for width in insurance.FACTORS_BY_WIDTH}

WORKLOAD_NAMES = (*LIBSVM_WORKLOADS, *TABLE_WORKLOADS, *GLM_WORKLOADS)


def open_workload(name: str, data_directory: Path, glm_row_count: int) -> Workload:
    if name in GLM_WORKLOADS:
        generate = partial(insurance.generate_policies, *GLM_WORKLOADS[name], glm_row_count)
        path = data_directory / f"{name}-{glm_row_count}-rows.train.csv"
        return insurance.InsuranceWorkload(name, WorkloadSpec(generate, l2=1 / glm_row_count), path)
    if name in TABLE_WORKLOADS:
        return TableWorkload(name, TABLE_WORKLOADS[name], data_directory / f"{name}.train.csv")
    return Workload(name, LIBSVM_WORKLOADS[name], data_directory / f"{name}.train.svm")
