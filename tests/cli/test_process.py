"""Failures, closed pipes and terminals."""

import os
import pty
import signal
import subprocess
from pathlib import Path

from command import STAMPEDE, CommandTest

NONTERMINATING = ["train", "rows.svm", "--solver", "sgd", "--tol", "0", "--max-epochs", "1000000000"]


class ProcessTest(CommandTest):
    def test_a_failure_leaves_the_old_model(self) -> None:
        self.write("m", "old")
        self.write("bad.svm", "1 1:1\n0 1:1.2.3\n")
        self.write("steep.svm", "1 1:100000\n2 1:200000\n3 1:300000\n")
        self.assert_fails("train absent.svm -o m", 1, "absent.svm")
        self.assert_fails("train bad.svm -o m", 1, "bad.svm", "2", "1.2.3")
        steps = "--solver sgd --step 1e6 --schedule constant --update plain"
        self.assert_fails(f"train steep.svm -o m --loss squared {steps} --path p.csv", 3, "--step")
        self.assert_fails("predict m rows.svm", 1)
        self.assertEqual(self.read("m"), "old")
        self.assertEqual(self.list_files(), ["bad.svm", "m", "rows.svm", "steep.svm"])

    def test_outputs_are_checked_before_the_work(self) -> None:
        for option in ("-o", "--history", "--path", "--report"):
            self.assert_fails(f"{' '.join(NONTERMINATING)} {option} absent/file", 1, "absent/file")
        self.assert_fails(f"{' '.join(NONTERMINATING)} -o .", 1)

    def test_no_output_replaces_an_input_or_another_output(self) -> None:
        rows = self.read("rows.svm")
        self.run_command("train rows.svm -o m")
        (self.directory / "link").symlink_to("rows.svm")
        self.write("other.svm", rows)
        for arguments in (
            "train rows.svm -o ./rows.svm",
            "train rows.svm --history link",
            "train other.svm --valid rows.svm -o rows.svm",
            "train rows.svm --init m --path m",
            "tune rows.svm --report rows.svm",
            "predict m rows.svm -o m",
            "eval m rows.svm --report m",
            "bench rows.svm --report rows.svm",
        ):
            self.assert_fails(arguments, 2, "is an input")
        self.assert_fails("train rows.svm -o same --history ./same", 2, "two outputs")
        self.assertEqual(self.read("rows.svm"), rows)

    def test_a_closed_pipe_is_sigpipe_and_a_full_disk_is_status_1(self) -> None:
        self.run_command("train rows.svm -o m")
        command = [STAMPEDE, "predict", "m", "rows.svm", "--quiet"]
        reader, writer = os.pipe()
        os.close(reader)
        closed = subprocess.run(
            command, cwd=self.directory, stdout=writer, stderr=subprocess.PIPE, restore_signals=False
        )
        os.close(writer)
        self.assertEqual((closed.returncode, closed.stderr), (-signal.SIGPIPE, b""))
        with Path("/dev/full").open("w") as full:
            failed = subprocess.run(command, cwd=self.directory, stdout=full, stderr=subprocess.PIPE)
        self.assertEqual(failed.returncode, 1)
        self.assertIn(b"standard output", failed.stderr)

    def test_a_terminal_gets_a_bar_and_a_pipe_gets_plain_lines(self) -> None:
        screen, terminal = pty.openpty()
        command = [STAMPEDE, "train", "rows.svm", "-o", "m"]
        subprocess.run(command, cwd=self.directory, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        shown = os.read(screen, 65536).decode()
        os.close(screen)
        os.close(terminal)
        self.assertRegex(shown, r"\rreading \[[# ]+\]")
        self.assertRegex(shown, r"\rfitting \[[# ]+\]")
        self.assertNotIn("\x1b", self.run_command("train rows.svm -o m").stderr)
