"""Closed descriptors, and limits on threads, CPUs and memory."""

import json
import os
import random
import subprocess
from pathlib import Path

from command import STAMPEDE, CommandTest, make_logistic_rows
from syscall_filter import NO_THREADS, make_filter


class ResourcesTest(CommandTest):
    def run_with_redirection(self, arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["sh", "-c", f'"$0" {arguments}', STAMPEDE], cwd=self.directory, capture_output=True, text=True
        )

    def run_in_fake_cgroup(
        self, membership: str, files: dict[str, str], arguments: str
    ) -> subprocess.CompletedProcess[str]:
        self.write("membership", membership + "\n")
        for name, value in files.items():
            (self.directory / "cgroup" / name).parent.mkdir(parents=True, exist_ok=True)
            self.write(f"cgroup/{name}", value + "\n")
        mounts = "mount --bind cgroup /sys/fs/cgroup && mount --bind membership /proc/$$/cgroup"
        return self.run_in_mount_namespace(mounts, arguments)

    def test_a_closed_standard_descriptor_is_not_reused_for_an_output(self) -> None:
        self.run_command("train rows.svm -o m")
        expected = self.run_command("predict m rows.svm").stdout
        for redirection in ("2>&-", ">&- 2>&-", "<&- >&- 2>&-"):
            self.assertEqual(self.run_with_redirection(f"predict m rows.svm -o out {redirection}").returncode, 0)
            self.assertEqual(self.read("out"), expected)
        for arguments, stream in (("rows.svm >&-", "standard output"), ("- -o out <&-", "standard input")):
            result = self.run_with_redirection(f"predict m {arguments}")
            self.assertEqual(result.returncode, 1)
            self.assertIn(stream, result.stderr)

    def test_a_fit_without_threads_gives_the_same_model(self) -> None:
        self.write("many.svm", make_logistic_rows(20_000))
        arguments = "train many.svm --threads 4 --solver sdca --quiet"
        self.run_command(f"{arguments} -o expected")
        process = self.start_command(f"{arguments} -o m", make_filter(NO_THREADS))
        errors = process.communicate(timeout=120)[1]
        self.assertEqual(process.returncode, 0, errors)
        self.assertEqual((self.directory / "m").read_bytes(), (self.directory / "expected").read_bytes())

    def test_online_learning_without_threads_is_status_1(self) -> None:
        process = self.start_command("train rows.svm --online --loss logistic", make_filter(NO_THREADS))
        self.assertIn("cannot start a thread", process.communicate(timeout=120)[1])
        self.assertEqual(process.returncode, 1)

    def test_peak_memory_stays_within_the_limit_through_fallback_solvers(self) -> None:
        generator = random.Random(0)
        rows = (sorted(generator.sample(range(1, 2001), 10)) for _ in range(2000))
        self.write(
            "sparse.svm",
            "".join(
                f"{generator.gauss(0, 1):.4f} "
                + " ".join(f"{index}:{generator.lognormvariate(0, 1):.4f}" for index in row)
                + "\n"
                for row in rows
            ),
        )
        if b"libasan" in Path(STAMPEDE).read_bytes() or b"libtsan" in Path(STAMPEDE).read_bytes():
            self.skipTest("a sanitizer's own memory exceeds the limit")
        for options in ("", "--loss huber", "--solver lbfgs"):
            process = self.start_command(f"train sparse.svm --memory 64M --l2 0 --max-epochs 400 --quiet {options}")
            _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
            self.assertLessEqual(usage.ru_maxrss, 64 << 10, options)

    def test_the_cgroup_quota_limits_the_default_thread_count(self) -> None:
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("the test needs two CPUs")
        for quota, expected in (("100000", 1), ("150000", 2)):
            arguments = "bench rows.svm --solver gd --threads 1 --repeats 1 --json"
            result = self.run_in_fake_cgroup("0::/job", {"job/cpu.max": f"{quota} 100000"}, arguments)
            self.assertEqual(json.loads(result.stdout)["cores"], expected)

    def test_the_cgroup_memory_limit_is_obeyed(self) -> None:
        self.write("classes.svm", "".join(f"c{row % 1000} {row % 1000 + 1}:1\n" for row in range(5000)))
        for membership, name in (("4:memory:/job", "memory/job/memory.limit_in_bytes"), ("0::/job", "job/memory.high")):
            result = self.run_in_fake_cgroup(membership, {name: str(100 << 20)}, "train classes.svm --solver lbfgs")
            self.assertEqual(result.returncode, 1)
            self.assertIn(" 100 MB", result.stderr)
