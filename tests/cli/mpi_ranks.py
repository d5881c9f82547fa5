"""Real ranks under Open MPI, on this machine."""

import json
import os
import random
import signal
import subprocess
import time

from command import STAMPEDE, CommandTest, make_logistic_rows

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
FIXED_EPOCH_FIT = "train rows.svm --solver sdca --tol 0 --quiet --max-epochs"


def make_sparse_rows(count: int) -> str:
    generator = random.Random(1)
    rows = [sorted({int(5000 ** generator.random()) for _ in range(15)}) for _ in range(count)]
    labels = [int(sum(index % 3 - 1 for index in row) + generator.gauss(0, 2) > 0) for row in rows]
    return "".join(sorted(f"{y} {' '.join(f'{j}:1' for j in row)}\n" for y, row in zip(labels, rows, strict=True)))


def make_categorical_rows(count: int) -> str:
    generator = random.Random(2)
    rows = [(generator.randrange(300), generator.randrange(5), generator.gauss(40, 10)) for _ in range(count)]
    lines = [
        f"{'yes' if town % 3 + age / 20 + generator.gauss(0, 1) > 3 else 'no'},town{town},job{job},{age:.1f}\n"
        for town, job, age in rows
    ]
    return "label,town,job,age\n" + "".join(sorted(lines))


class RanksTest(CommandTest):
    def start_ranks(self, ranks: int, arguments: str) -> subprocess.Popen[str]:
        command = [*MPIRUN, "-n", str(ranks), STAMPEDE, *arguments.split()]
        return subprocess.Popen(command, cwd=self.directory, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def run_on_ranks(self, ranks: int, arguments: str, status: int = 0) -> tuple[str, str]:
        process = self.start_ranks(ranks, arguments)
        output, errors = process.communicate(timeout=120)
        self.assertEqual(process.returncode, status, errors)
        return output, errors

    def test_two_and_four_ranks_reach_the_optimum_of_one_process(self) -> None:
        self.write("dense.svm", "".join(sorted(make_logistic_rows(5000).splitlines(keepends=True))))
        self.write("sparse.svm", make_sparse_rows(20_000))
        self.write("table.csv", make_categorical_rows(30_000))
        for data in ("dense.svm", "sparse.svm", "table.csv"):
            single = self.run_json(f"train {data} --tol 1e-7 -o single")
            for ranks in (2, 4):
                with self.subTest(data=data, ranks=ranks):
                    distributed = json.loads(self.run_on_ranks(ranks, f"train {data} -o distributed --json")[0])
                    self.assertEqual((distributed["ranks"], distributed["stop"]), (ranks, "converged"))
                    self.assertGreater(distributed["exchanged_bytes"], 4 * single["features"] * distributed["epochs"])
                    for size in ("rows", "features", "nonzeros"):
                        self.assertEqual(distributed[size], single[size])
                    self.assertAlmostEqual(distributed["objective"] / single["objective"], 1, delta=1e-4)
                    losses = [self.run_json(f"eval {model} {data}")["loss"] for model in ("distributed", "single")]
                    self.assertAlmostEqual(losses[0] / losses[1], 1, delta=1e-2)

    def test_an_error_on_one_rank_ends_all_with_one_message(self) -> None:
        self.write("bad.svm", make_logistic_rows(300) + "1 2:oops\n")
        for arguments, status, expected_text in (
            ("train bad.svm -o model", 1, "bad.svm:301:"),
            ("train rows.svm -o absent/model", 1, "absent/model"),
            ("train rows.svm --solver hogwild", 2, "minibatch"),
            ("train rows.svm --l3 1", 2, "--l3"),
            ("train rows.svm --loss perceptron", 2, "--loss hinge"),
            ("tune rows.svm", 2, "one process"),
        ):
            output, errors = self.run_on_ranks(4, arguments + " --quiet", status)
            self.assertEqual((output, errors.count("stampede:")), ("", 1), errors)
            self.assertIn(expected_text, errors)
        self.assertFalse((self.directory / "model").exists())

    def run_two_ranks(self, first: str, second: str, status: int) -> str:
        """Gives each rank its own arguments, and returns standard error."""
        return self.run_on_ranks(1, f"{first} : -n 1 {STAMPEDE} {second}", status)[1]

    def test_an_output_that_differs_from_rank_0_is_rejected(self) -> None:
        for first, second in (("", "-o b"), ("-o a", "-o b"), ("--checkpoint a", "--checkpoint b")):
            errors = self.run_two_ranks(f"train rows.svm {first}", f"train rows.svm {second}", 2)
            self.assertIn("b would not be written", errors)
        self.assertEqual(self.list_files(), ["rows.svm"])
        self.run_two_ranks("train rows.svm -o a", "train rows.svm", 0)

    def test_a_usage_error_on_one_rank_is_status_2(self) -> None:
        for options in ("--l3 1", "--l2 -1", "--patience 2", "--online", "--solver hogwild"):
            for first, second in ((options, ""), ("", options)):
                errors = self.run_two_ranks(f"train rows.svm {first}", f"train rows.svm {second}", 2)
                self.assertEqual(errors.count("stampede:"), 1, errors)

    def run_launcher(self, launcher: list[str], arguments: str) -> subprocess.CompletedProcess[str]:
        command = [*launcher, STAMPEDE, *arguments.split()]
        return subprocess.run(command, cwd=self.directory, capture_output=True, text=True, timeout=120)

    def test_ranks_join_under_a_launcher_that_provides_only_pmix(self) -> None:
        pmix = [*MPIRUN, "-n", "2", "env", "-u", "OMPI_COMM_WORLD_SIZE", "-u", "OMPI_COMM_WORLD_LOCAL_SIZE"]
        for variables in ([], ["SLURM_STEP_NUM_TASKS=2"]):
            result = self.run_launcher([*pmix, *variables], "train rows.svm --json")
            self.assertEqual(json.loads(result.stdout)["ranks"], 2, result.stderr)

    def test_tasks_that_cannot_connect_are_rejected(self) -> None:
        for variable in ("SLURM_STEP_NUM_TASKS=2", "PMI_SIZE=2"):
            result = self.run_launcher(["env", variable], "train rows.svm -o m")
            self.assertEqual(result.returncode, 2, result.stderr)
            self.assertIn("started 2 processes", result.stderr)
        self.assertEqual(self.list_files(), ["rows.svm"])
        for variable in ("SLURM_STEP_NUM_TASKS=1", "SLURM_NTASKS=2"):
            self.assertEqual(self.run_launcher(["env", variable], "train rows.svm").returncode, 0)

    def test_an_insufficient_thread_level_is_rejected(self) -> None:
        self.write("single.c", "int MPI_Query_thread(int* level) { *level = 0; return 0; }\n")
        subprocess.run(["cc", "-shared", "-fPIC", "single.c", "-o", "single.so"], cwd=self.directory, check=True)
        result = self.run_launcher([*MPIRUN, "-n", "2", "env", "LD_PRELOAD=./single.so"], "train rows.svm")
        self.assertEqual(result.returncode, 2, result.stderr)
        self.assertIn("MPI_THREAD_FUNNELED", result.stderr)

    def test_ranks_with_one_affinity_mask_divide_its_cpus(self) -> None:
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        launcher = [*MPIRUN, "--bind-to", "none", "-n", "2", "taskset", "--cpu-list", cpus]
        self.assertEqual(json.loads(self.run_launcher(launcher, "train rows.svm --json").stdout)["threads"], 1)

    def test_after_a_rank_is_killed_the_last_checkpoint_resumes(self) -> None:
        process = self.start_ranks(2, f"{FIXED_EPOCH_FIT} 100000000 --checkpoint state --checkpoint-seconds 0")
        while not (self.directory / "state").exists():
            self.assertIsNone(process.poll())
            time.sleep(0.001)
        ranks = subprocess.check_output(["pgrep", "--parent", str(process.pid)], text=True).split()
        os.kill(int(ranks[-1]), signal.SIGKILL)
        process.communicate(timeout=120)
        self.assertNotEqual(process.returncode, 0)

        saved = json.loads(self.run_on_ranks(2, f"{FIXED_EPOCH_FIT} 1 --resume state --json")[0])["epochs"]
        self.run_on_ranks(2, f"{FIXED_EPOCH_FIT} {saved + 2} --resume state -o resumed")
        self.run_on_ranks(2, f"{FIXED_EPOCH_FIT} {saved + 2} -o uninterrupted")
        self.assertEqual((self.directory / "resumed").read_bytes(), (self.directory / "uninterrupted").read_bytes())
