"""Training that is killed, interrupted or out of disk space leaves complete files, and resumes to the same bytes."""

import random
import resource
import signal
import subprocess
import time

from command import CommandTest

TRAIN = "train rows.svm --solver minibatch --tol 0 --quiet --max-epochs"
CHECKPOINT_OPTIONS = "--checkpoint state --checkpoint-seconds 0"


class ResumeTest(CommandTest):
    def start_and_wait_for_a_checkpoint(self) -> subprocess.Popen[str]:
        (self.directory / "state").unlink(missing_ok=True)
        process = self.start_command(f"{TRAIN} 100000000 {CHECKPOINT_OPTIONS}")
        self.wait_until(process, (self.directory / "state").exists)
        return process

    def check_resumes(self) -> None:
        saved = self.run_json(f"{TRAIN} 1 --resume state")["epochs"]
        self.run_command(f"{TRAIN} {saved + 2} --resume state -o resumed")
        self.run_command(f"{TRAIN} {saved + 2} -o uninterrupted")
        self.assertEqual((self.directory / "resumed").read_bytes(), (self.directory / "uninterrupted").read_bytes())

    def test_the_checkpoint_survives_100_kills_at_random_times(self) -> None:
        generator = random.Random(0)
        for _ in range(100):
            with self.start_and_wait_for_a_checkpoint() as process:
                time.sleep(generator.uniform(0, 0.01))
                process.kill()
            self.check_resumes()

    def test_a_signal_saves_a_checkpoint_and_names_the_resume_option(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            with self.start_and_wait_for_a_checkpoint() as process:
                process.send_signal(number)
                self.assertIn("--resume state", process.communicate(timeout=60)[1])
            self.assertEqual(process.returncode, -number if number == signal.SIGINT else 130)
            self.check_resumes()

    def test_the_checkpoint_being_resumed_is_not_overwritten(self) -> None:
        self.run_command("train rows.svm --checkpoint state")
        self.assert_fails("train rows.svm --resume state -o state", 2, "is an input")
        self.run_command("train rows.svm --resume state")

    def test_a_full_disk_leaves_the_last_checkpoint(self) -> None:
        def fill_disk() -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

        self.run_command(f"{TRAIN} 3 {CHECKPOINT_OPTIONS}")
        before = (self.directory / "state").read_bytes()
        with self.start_command(f"{TRAIN} 9 {CHECKPOINT_OPTIONS} --resume state", fill_disk) as process:
            self.assertIn("state", process.communicate(timeout=60)[1])
        self.assertEqual(process.returncode, 1)
        self.assertEqual((self.directory / "state").read_bytes(), before)
        self.check_resumes()
