"""Generates small versions of the data and model files that the manual's code blocks read."""

import csv
import gzip
import io
import random
import subprocess
from pathlib import Path

ROW_COUNT = 300


def generate_libsvm(rng: random.Random) -> str:
    lines = []
    for _ in range(ROW_COUNT):
        values = [rng.gauss(0, 1) for _ in range(8)]
        label = int(values[0] - values[1] + rng.gauss(0, 1) > 0)
        lines.append(f"{label} " + " ".join(f"{index}:{value:.3f}" for index, value in enumerate(values, 1)) + "\n")
    return "".join(lines)


def generate_table(rng: random.Random, column_names: list[str], delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, column_names, extrasaction="ignore", delimiter=delimiter)
    writer.writeheader()
    for row_index in range(ROW_COUNT):
        is_positive = rng.random() < 0.5
        writer.writerow(
            {
                "id": row_index,
                "age": round(rng.gauss(45 if is_positive else 35, 10)),
                "job": rng.choice(["clerk", "farmer", "nurse"]),
                "income": "high" if is_positive else "low",
                "label": "spam" if is_positive else "ham",
                "stars": rng.randint(3, 5) if is_positive else rng.randint(1, 3),
                "body": " ".join(rng.choices(["good", "cheap", "slow", "great" if is_positive else "poor"], k=5)),
            }
        )
    return text.getvalue()


def write_input_files(output_directory: Path) -> None:
    rng = random.Random(0)
    file_contents = {
        **{f"{name}.svm": generate_libsvm(rng) for name in ["clicks", "later", "new", "rows", "test", "today"]},
        "clicks.svm.gz": generate_libsvm(rng),
        "adult.csv": generate_table(rng, ["age", "job", "income"]),
        "new.csv": generate_table(rng, ["id", "age", "job"]),
        "people.csv": generate_table(rng, ["id", "age", "job"]),
        "mail.csv": generate_table(rng, ["label", "body"]),
        "reviews.tsv.gz": generate_table(rng, ["stars", "body"], "\t"),
    }
    for name, text in file_contents.items():
        (output_directory / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    for arguments in ["clicks.svm -o clicks.model", "adult.csv --label income -o income.model"]:
        subprocess.run(["stampede", "train", *arguments.split()], cwd=output_directory, check=True, capture_output=True)
