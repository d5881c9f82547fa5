"""`train --online` on files and on pipes that stay open."""

import gzip
import json
import random
import signal
import subprocess
from pathlib import Path

from command import CommandTest, make_logistic_rows

ONLINE = "train --online --loss logistic"


def make_table(rows: int, seed: int) -> str:
    """New towns keep appearing, and some sizes are missing."""
    generator = random.Random(seed)
    lines = ["size,town,label\n"]
    for row in range(rows):
        town, size = generator.randrange(2 + row * 20 // rows), generator.gauss(0, 1)
        cell = "" if generator.random() < 0.02 else f"{1000 * size:.1f}"
        lines.append(f"{cell},town {town},{'yes' if size + 2 * (town % 2) > 1 else 'no'}\n")
    return "".join(lines)


class OnlineTest(CommandTest):
    def model(self, name: str = "m") -> bytes:
        return (self.directory / name).read_bytes() if (self.directory / name).exists() else b""

    def write_input(self, process: subprocess.Popen[str], text: str) -> None:
        assert process.stdin
        process.stdin.write(text)
        process.stdin.flush()

    def test_one_pass_approaches_the_optimum(self) -> None:
        self.write("many.svm", make_logistic_rows(20_000))
        summary = self.run_json(f"{ONLINE} many.svm -o m")
        best = self.run_json("train many.svm")["objective"]
        self.assertEqual((summary["rows"], summary["features"], summary["classes"]), (20_000, 8, ["0", "1"]))
        self.assertTrue(best < summary["progressive_loss"] < 1.05 * best)
        self.assertLess(self.run_json("eval m many.svm")["loss"], 1.02 * best)

    def test_the_model_is_independent_of_the_input_source(self) -> None:
        rows = make_logistic_rows(20_000) + "1 20000000:1 99999999999:2\n"
        self.write("many.svm", rows)
        self.write("first.svm", rows[: rows.index("\n", 1000) + 1])
        self.write("ones", "1\n" * 20_001)
        (self.directory / "rest.gz").write_bytes(gzip.compress(rows[rows.index("\n", 1000) + 1 :].encode()))
        self.run_command(f"{ONLINE} many.svm -o expected --threads 1")
        for source in ("many.svm --threads 4", "-", "first.svm rest.gz"):
            self.run_command(f"{ONLINE} {source} -o m", stdin=rows)
            self.assertEqual(self.model(), self.model("expected"), source)
        self.run_command("convert many.svm -o many.bin")
        loss = self.run_json(f"{ONLINE} many.svm")["progressive_loss"]
        self.assertAlmostEqual(self.run_json(f"{ONLINE} many.svm --weight-file ones")["progressive_loss"], loss, 4)
        self.assertAlmostEqual(self.run_json(f"{ONLINE} many.bin")["progressive_loss"], loss, 2)

    def test_new_categories_may_appear_in_any_batch(self) -> None:
        self.write("towns.csv", make_table(300_000, 1))
        self.write("more.csv", make_table(2000, 2) + "0,new town,yes\n")
        summary = self.run_json(f"{ONLINE} towns.csv --classes yes,no --threads 1 -o m")
        self.assertEqual((summary["rows"], summary["classes"]), (300_000, ["no", "yes"]))
        self.assertGreater(self.run_json("eval m more.csv")["accuracy"], 0.97)
        self.assertEqual(self.run_json("train --online more.csv --init m -o m")["features"], summary["features"] + 1)
        self.assertGreater(self.run_json("eval m more.csv")["accuracy"], 0.97)
        self.assert_fails("train --online rows.svm --init m", 1, "table")
        self.assert_fails(f"{ONLINE} more.csv", 1, "--classes")

    def test_a_signal_saves_what_an_idle_pipe_has_sent(self) -> None:
        self.run_command(f"{ONLINE} rows.svm -o expected")
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start_command(f"{ONLINE} - -o m{number} --json")
            assert process.stdout
            assert process.stderr
            self.write_input(process, self.read("rows.svm") + "1 1:0.")
            self.assertTrue(any("300 rows, loss 0." in line for line in process.stderr))
            process.send_signal(number)
            self.assertEqual(process.wait(), -number if number == signal.SIGINT else 130)
            self.assertEqual(json.load(process.stdout)["stop"], "cancelled")
            self.assertEqual(self.model(f"m{number}"), self.model("expected"))

    def test_the_model_is_saved_at_intervals_and_kept_after_a_bad_row(self) -> None:
        rows, more = self.read("rows.svm"), make_logistic_rows(10, seed=1)
        self.run_command(f"{ONLINE} - -o first", stdin=rows)
        self.run_command(f"{ONLINE} - -o second", stdin=rows + more)
        process = self.start_command(f"{ONLINE} - -o m --save-every 0.01 --quiet")
        self.write_input(process, rows)
        self.wait_until(process, lambda: self.model() == self.model("first"))
        _, errors = process.communicate(more + "1 1:x\n" + more)
        self.assertEqual(process.returncode, 1)
        self.assertIn("standard input:311", errors)
        self.assertEqual(self.model(), self.model("second"))

    def test_memory_is_independent_of_the_row_count(self) -> None:
        rows = make_logistic_rows(10_000)
        process = self.start_command(f"{ONLINE} - --quiet --threads 1")

        def measure_peak_memory(copies: int) -> int:
            for _ in range(copies):
                self.write_input(process, rows)
            return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])

        early = measure_peak_memory(40)
        self.assertLess(measure_peak_memory(160), 1.2 * early)

    def test_an_early_failure_leaves_the_old_model(self) -> None:
        self.write("m", "old")
        self.write("three.svm", "0 1:1\n1 1:2\n2 1:3\n")
        self.write("empty.svm", "")
        self.assert_fails(f"{ONLINE} three.svm -o m", 1, "row 3", "--classes")
        self.assert_fails(f"{ONLINE} three.svm -o m --classes 0,1", 1, "three.svm:3")
        self.assert_fails(f"{ONLINE} empty.svm -o m", 1, "no rows")
        self.assertEqual(self.read("m"), "old")
        self.assertEqual(self.run_json(f"{ONLINE} three.svm --classes 0,1 --skip-bad-rows")["rows"], 2)
        self.assertEqual(self.run_json(f"{ONLINE} three.svm --classes 2,1,0")["classes"], ["0", "1", "2"])

    def test_options_that_do_not_apply_are_rejected(self) -> None:
        self.assert_fails("train rows.svm --online", 2, "--loss")
        self.assert_fails("train rows.svm --classes 0,1", 2, "--online")
        for arguments in ("--valid 0.2", "--history h", "--solver sdca", "--tol 1e-4", "--memory 1G", "--save-every 1"):
            self.assert_fails(f"{ONLINE} rows.svm {arguments}", 2, arguments.split()[0])

    def test_sorted_labels_get_a_warning_that_names_batch_training(self) -> None:
        self.write("sorted.svm", "".join(sorted(self.read("rows.svm").splitlines(keepends=True))))
        self.assertRegex(self.run_command(f"{ONLINE} sorted.svm").stderr, "arrive sorted.*train without --online")
        self.assertNotIn("sorted", self.run_command(f"{ONLINE} rows.svm").stderr)

    def test_a_column_far_from_zero_is_learned_from_every_format(self) -> None:
        for origin in (2000, 1_700_000_000):
            rows = [(row * 11 % 24 / 2, origin + row * 11 % 24) for row in range(500)]
            self.write("year.svm", "".join(f"{label} 1:{value}\n" for label, value in rows))
            self.write("year.csv", "y,year\n" + "".join(f"{label},{value}\n" for label, value in rows))
            for name in ("year.svm", "year.csv"):
                self.run_command(f"train --online --loss squared {name} -o m")
                self.assertGreater(self.run_json(f"eval m {name}")["r2"], 0.99, (origin, name))
