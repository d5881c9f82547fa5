"""The five standard workloads, one for each common type of input to a linear model."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

from .distributions import make_cardinalities, sample_logistic_labels, sample_one_hot_fields
from .writers import write_libsvm

REPOSITORY_ROOT = Path(__file__).resolve().parents[3]
GENERATED_ROW_COUNT = 1_800_000


def _run_dataset_script(name: str, output_directory: Path) -> None:
    subprocess.run([sys.executable, REPOSITORY_ROOT / "datasets" / f"{name}.py", output_directory], check=True)


def _load_wordnet_columns(data_directory: Path) -> list[tuple[str, ...]]:
    _run_dataset_script("wordnet", data_directory)
    lines = (data_directory / "wordnet.tsv").read_text().splitlines()[1:]
    return list(zip(*(line.split("\t") for line in lines), strict=True))


def generate_text(path: Path) -> None:
    """WordNet definitions as tf-idf of word and character n-grams. The label is +1 for a noun."""
    parts_of_speech, _, definitions = _load_wordnet_columns(path.parent)
    vectorizer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\b\w+\b"),
        TfidfVectorizer(ngram_range=(3, 4), analyzer="char_wb"),
    )
    x = vectorizer.fit_transform(definitions).tocsr() / np.sqrt(2)
    write_libsvm(path, x, np.where(np.array(parts_of_speech) == "noun", 1, -1))


def generate_topics(path: Path) -> None:
    """WordNet definitions as tf-idf of words. The label is one of 45 topics."""
    _, topics, definitions = _load_wordnet_columns(path.parent)
    write_libsvm(path, TfidfVectorizer(token_pattern=r"\b\w+\b").fit_transform(definitions), np.array(topics))


def generate_clicks(path: Path) -> None:
    """A generated click log of 39 Zipf-distributed one-hot fields, with cardinalities from 4 to 200,000."""
    rng = np.random.default_rng(0)
    x = sample_one_hot_fields(rng, GENERATED_ROW_COUNT, make_cardinalities(4, 200_000, 39))
    write_libsvm(path, x, sample_logistic_labels(rng, x, scale=1.4, intercept=-1.4))


def generate_tall(path: Path) -> None:
    """28 generated dense columns: correlated, uncentered, and with scales from 0.01 to 1,000."""
    rng = np.random.default_rng(0)
    column_count = 28
    rotation, _ = np.linalg.qr(rng.standard_normal((column_count, column_count)))
    x = (rng.standard_normal((GENERATED_ROW_COUNT, column_count)) * np.logspace(0, -2, column_count)) @ rotation
    x /= x.std(axis=0)
    y = sample_logistic_labels(rng, x, scale=2, intercept=0)
    x = (x + 3 * rng.random(column_count)) * rng.permutation(np.logspace(-2, 3, column_count))
    write_libsvm(path, x, y)


def generate_fashion(path: Path) -> None:
    """Fashion-MNIST: 784 pixels and ten classes."""
    _run_dataset_script("fashion_mnist", path.parent)
