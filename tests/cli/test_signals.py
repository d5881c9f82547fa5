"""Termination by a signal: the wait status, and the files that remain."""

import os
import signal
import subprocess
from pathlib import Path

from command import STAMPEDE, CommandTest
from syscall_filter import NO_TMPFILE, make_filter

NONTERMINATING_FIT = "train rows.svm --solver sgd --tol 0 --max-epochs 1000000000"


def wait_until_fitting(process: subprocess.Popen[str]) -> None:
    assert process.stderr
    next(line for line in process.stderr if line.startswith("fitting"))


class SignalsTest(CommandTest):
    def test_a_signal_terminates_the_process_and_leaves_no_file(self) -> None:
        for has_tmpfile in (True, False):
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                with self.subTest(has_tmpfile=has_tmpfile, signal=number):
                    prepare = None if has_tmpfile else make_filter(NO_TMPFILE)
                    process = self.start_command(f"{NONTERMINATING_FIT} -o m --path p.csv", prepare)
                    wait_until_fitting(process)
                    self.assertEqual(len(list(self.directory.glob("*.part"))), 0 if has_tmpfile else 1)
                    process.send_signal(number)
                    self.assertEqual(process.wait(timeout=60), -number)
                    self.assertEqual(self.list_files(), ["rows.svm"])

    def test_a_deferred_sigint_is_raised_again_after_the_checkpoint(self) -> None:
        process = self.start_command(f"{NONTERMINATING_FIT} --checkpoint state --path p.csv", make_filter(NO_TMPFILE))
        wait_until_fitting(process)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(timeout=60), -signal.SIGINT)
        self.assertEqual(self.list_files(), ["rows.svm", "state"])

    def test_ctrl_c_stops_the_calling_script(self) -> None:
        with subprocess.Popen(
            ["bash", "-c", f'"$0" {NONTERMINATING_FIT}; touch continued', STAMPEDE],
            cwd=self.directory,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as shell:
            wait_until_fitting(shell)
            os.killpg(shell.pid, signal.SIGINT)
            self.assertEqual(shell.wait(timeout=60), -signal.SIGINT)
        self.assertEqual(self.list_files(), ["rows.svm"])

    def test_an_ignored_sigint_stays_ignored(self) -> None:
        # SIGTERM is deferred with a checkpoint, so it gives status 130.
        for options, expected_status in (("", -signal.SIGTERM), ("--checkpoint state", 130)):
            process = self.start_command(
                f"{NONTERMINATING_FIT} {options}", lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)
            )
            wait_until_fitting(process)
            self.assertIn(signal.SIGINT, read_ignored_signals(process.pid))
            process.send_signal(signal.SIGINT)
            process.terminate()
            self.assertEqual(process.wait(timeout=60), expected_status)


def read_ignored_signals(process_id: int) -> list[int]:
    mask = int(Path(f"/proc/{process_id}/status").read_text().split("SigIgn:")[1].split()[0], 16)
    return [number for number in range(1, 32) if mask >> (number - 1) & 1]
