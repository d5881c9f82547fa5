"""Rows from a pipe that stays open are processed as they arrive."""

import bz2
import codecs
import lzma
import os
import subprocess
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from command import CommandTest

Encoder = Callable[[str], bytes]


def make_gzip_encoder() -> Encoder:
    compressor = zlib.compressobj(wbits=31)
    return lambda text: compressor.compress(text.encode()) + compressor.flush(zlib.Z_SYNC_FLUSH)


def make_zstd_encoder() -> Encoder:
    """One unfinished frame of raw blocks (RFC 8878), since Python before 3.14 has no zstd module."""
    frame_header = iter([b"\x28\xb5\x2f\xfd\x00\x58"])
    return lambda text: next(frame_header, b"") + (len(text) << 3).to_bytes(3, "little") + text.encode()


def make_encoders() -> Iterator[tuple[str, str, Encoder]]:
    """Yields a name, the options that it needs, and a function that encodes the next part of one stream."""
    yield "plain", "", str.encode
    yield "utf-16", "--encoding utf-16", codecs.getincrementalencoder("utf-16")().encode
    yield "gzip", "", make_gzip_encoder()
    yield "zstd", "", make_zstd_encoder()
    yield "xz", "", lambda text: lzma.compress(text.encode())
    yield "bzip2", "", lambda text: bz2.compress(text.encode())


def has_contents(path: Path, expected: bytes) -> bool:
    return path.exists() and path.read_bytes() == expected


def write_input(process: subprocess.Popen[str], data: bytes) -> None:
    assert process.stdin
    os.write(process.stdin.fileno(), data)


class PipesTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write(
            "rows.csv", "y,x,color\n" + "".join(f"{row % 2},{row % 2 + row % 3},c{row % 5}\n" for row in range(300))
        )

    def check_predictions_arrive(
        self, name: str, options: str, encode: Encoder, prepare: Callable[[], None] | None = None
    ) -> None:
        lines = self.read(name).splitlines(keepends=True)
        header = lines.pop(0) if name.endswith(".csv") else ""
        self.run_command(f"train {name} --loss squared -o m")
        expected = self.run_command(f"predict m {name}").stdout.splitlines(keepends=True)
        process = self.start_command(f"predict m - {options}", prepare)
        assert process.stdout
        # Each part completes one row, and starts the next.
        for index in range(3):
            write_input(process, encode((lines[index][3:] if index > 0 else header + lines[0]) + lines[index + 1][:3]))
            self.assertEqual(process.stdout.readline(), expected[index])

    def test_predict_answers_each_row(self) -> None:
        for name in ("rows.svm", "rows.csv"):
            for encoding, options, encode in make_encoders():
                with self.subTest(name=name, encoding=encoding):
                    self.check_predictions_arrive(name, options, encode)

    def test_standard_input_may_be_non_blocking(self) -> None:
        self.check_predictions_arrive("rows.svm", "", str.encode, lambda: os.set_blocking(0, False))

    def test_standard_output_may_be_non_blocking(self) -> None:
        self.run_command("train rows.svm -o m")
        self.write("many.svm", self.read("rows.svm") * 100)
        arguments = "predict m many.svm --output probability"
        process = self.start_command(arguments, lambda: os.set_blocking(1, False))
        self.assertEqual(process.communicate(timeout=120)[0], self.run_command(arguments).stdout)

    def test_a_header_may_arrive_long_before_the_first_row(self) -> None:
        self.run_command("train rows.csv -o m")
        header, row = self.read("rows.csv").splitlines(keepends=True)[:2]
        process = self.start_command("predict m -")
        assert process.stdout
        write_input(process, header.encode())
        with self.assertRaises(subprocess.TimeoutExpired):
            process.wait(timeout=1.5)
        write_input(process, row.encode())
        self.assertEqual(process.stdout.readline(), self.run_command("predict m -", stdin=header + row).stdout)

    def test_online_learning_waits_for_a_record_before_inferring_the_schema(self) -> None:
        self.run_command("train rows.csv --online --loss logistic -o expected")
        header, rows = self.read("rows.csv").split("\n", 1)
        process = self.start_command("train - --online --loss logistic -o m")
        write_input(process, f"# comment\n{header}\n".encode())
        with self.assertRaises(subprocess.TimeoutExpired):
            process.wait(timeout=1.5)
        errors = process.communicate(rows)[1]
        self.assertEqual(process.returncode, 0, errors)
        self.assertEqual((self.directory / "m").read_bytes(), (self.directory / "expected").read_bytes())

    def test_online_learning_saves_the_rows_that_have_arrived(self) -> None:
        for name in ("rows.svm", "rows.csv"):
            self.run_command(f"train {name} --online --loss logistic -o expected")
            expected = (self.directory / "expected").read_bytes()
            for encoding, options, encode in make_encoders():
                with self.subTest(name=name, encoding=encoding):
                    model = self.directory / f"{name}.{encoding}.model"
                    process = self.start_command(
                        f"train - --online --loss logistic --save-every 0.01 -o {model.name} {options}"
                    )
                    write_input(process, encode(self.read(name)))
                    self.wait_until(process, partial(has_contents, model, expected))
                    process.kill()
