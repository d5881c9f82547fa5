"""Runs the command that $STAMPEDE names, in a temporary directory."""

import json
import math
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

STAMPEDE = os.environ["STAMPEDE"]
TIMEOUT_SECONDS = 120


def make_logistic_rows(count: int, features: int = 8, seed: int = 0) -> str:
    """LIBSVM text from a logistic model in which only the first three features matter."""
    generator = random.Random(seed)
    lines = []
    for _ in range(count):
        values = [generator.gauss(0, 1) for _ in range(features)]
        label = int(generator.random() < 1 / (1 + math.exp(-2 * values[0] + values[1] - values[2])))
        lines.append(f"{label} " + " ".join(f"{index}:{value:.4f}" for index, value in enumerate(values, 1)) + "\n")
    return "".join(lines)


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        temp_directory = tempfile.TemporaryDirectory()
        self.addCleanup(temp_directory.cleanup)
        self.directory = Path(temp_directory.name)
        self.write("rows.svm", make_logistic_rows(300))

    def write(self, name: str, text: str) -> None:
        (self.directory / name).write_text(text)

    def read(self, name: str) -> str:
        return (self.directory / name).read_text()

    def run_command(self, arguments: str, status: int = 0, stdin: str = "") -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [STAMPEDE, *arguments.split()],
            cwd=self.directory,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def start_command(self, arguments: str, prepare: Callable[[], object] | None = None) -> subprocess.Popen[str]:
        """Starts the command on three pipes, after calling `prepare` in the child. It is killed if it hangs."""

        def prepare_child() -> None:
            # The test runner may itself have inherited these as ignored.
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)
            if prepare:
                prepare()

        pipe = subprocess.PIPE
        # AddressSanitizer's quarantine of freed memory would look like growth.
        environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        process = subprocess.Popen(
            [STAMPEDE, *arguments.split()],
            cwd=self.directory,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            text=True,
            preexec_fn=prepare_child,
        )
        watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        self.addCleanup(watchdog.cancel)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, process: subprocess.Popen[str], condition: Callable[[], bool]) -> None:
        while not condition():
            self.assertIsNone(process.poll())
            time.sleep(0.001)

    def run_in_mount_namespace(self, mounts: str, arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs the shell commands `mounts`, and then the command, in a private mount namespace."""
        mount_failed = 77
        unshare = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
        script = f'{mounts} || exit {mount_failed}; exec "$0" {arguments}'
        result = subprocess.run(
            [*unshare, "sh", "-c", script, STAMPEDE],
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        if result.returncode == mount_failed or result.stderr.startswith("unshare:"):
            self.skipTest(f"mounts are not permitted: {result.stderr}")
        return result

    def list_files(self) -> list[str]:
        return sorted(path.name for path in self.directory.iterdir())

    def run_json(self, arguments: str) -> dict[str, Any]:
        return json.loads(self.run_command(arguments + " --json").stdout)

    def assert_fails(self, arguments: str, status: int, *expected_texts: str) -> None:
        result = self.run_command(arguments + " --quiet", status)
        self.assertEqual(result.stdout, "")
        for expected_text in expected_texts:
            self.assertIn(expected_text, result.stderr)
