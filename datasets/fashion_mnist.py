#!/usr/bin/env python3
"""Writes Fashion-MNIST as fashion.train.svm and fashion.test.svm, with pixels scaled to [0, 1].

The images are by Han Xiao, Kashif Rasul and Roland Vollgraf (Zalando Research, MIT license),
and come from Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
from pathlib import Path

SOURCE_DIRECTORY = Path("/usr/share/datasets/fashion-mnist")
PIXEL_COUNT = 28 * 28
IMAGE_HEADER_BYTES = 16
LABEL_HEADER_BYTES = 8


def read_idx_payload(file_name: str, header_bytes: int) -> bytes:
    return gzip.decompress((SOURCE_DIRECTORY / file_name).read_bytes())[header_bytes:]


def write_split(split_name: str, path: Path) -> None:
    images = read_idx_payload(f"{split_name}-images-idx3-ubyte.gz", IMAGE_HEADER_BYTES)
    labels = read_idx_payload(f"{split_name}-labels-idx1-ubyte.gz", LABEL_HEADER_BYTES)
    # tokens[pixel][intensity] is the formatted LIBSVM entry; a zero intensity has no entry.
    tokens = [
        ["", *(f" {pixel + 1}:{intensity / 255:.6g}" for intensity in range(1, 256))] for pixel in range(PIXEL_COUNT)
    ]
    temp_path = path.with_suffix(".part")
    with temp_path.open("w") as file:
        for row_index, label in enumerate(labels):
            intensities = images[row_index * PIXEL_COUNT : (row_index + 1) * PIXEL_COUNT]
            file.write(f"{label}{''.join(map(list.__getitem__, tokens, intensities))}\n")
    temp_path.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="created if it does not exist")
    output_directory = parser.parse_args().output_directory
    output_directory.mkdir(parents=True, exist_ok=True)
    write_split("t10k", output_directory / "fashion.test.svm")
    write_split("train", output_directory / "fashion.train.svm")


if __name__ == "__main__":
    main()
