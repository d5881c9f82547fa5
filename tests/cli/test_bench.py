"""The arithmetic and the options of `bench`. Nothing here depends on how fast the machine is."""

import csv
import os

from command import CommandTest


class BenchTest(CommandTest):
    def test_each_run_is_compared_with_its_solver_on_one_thread(self) -> None:
        result = self.run_json("bench rows.svm --solver minibatch,gd --threads 2,1 --l2 0.01")
        runs = result["runs"]
        order = [("minibatch", 1), ("minibatch", 2), ("gd", 1), ("gd", 2)]
        self.assertEqual([(run["solver"], run["threads"]) for run in runs], order)
        for one, two in (runs[:2], runs[2:]):
            self.assertLessEqual(two["objective"], result["target"])
            self.assertEqual((two["epochs"], two["objective"]), (one["epochs"], one["objective"]))
            self.assertAlmostEqual(two["speedup"], one["seconds"] / two["seconds"])
            self.assertAlmostEqual(two["efficiency"], two["speedup"] / 2)
            self.assertAlmostEqual(two["rows_per_second"] * two["seconds"], 300 * two["epochs"])
            self.assertTrue(two["min_seconds"] <= two["seconds"] <= two["max_seconds"])

    def test_bench_generates_each_kind_of_workload(self) -> None:
        for kind in ("clicks", "text", "dense"):
            arguments = f"bench --workload {kind} --rows 400 --features 30 --threads 1 --repeats 1 --csv"
            runs = list(csv.DictReader(self.run_command(arguments).stdout.splitlines()))
            self.assertEqual([run["solver"] for run in runs], ["hogwild", "textbook-hogwild", "minibatch", "gd"])
            self.assertLess(max(float(run["objective"]) for run in runs), 0.69)

    def test_a_missed_target_and_oversubscription_get_notices(self) -> None:
        many = os.cpu_count() + 1
        notices = self.run_command(f"bench rows.svm --solver gd --max-epochs 1 --tol 1e-9 --threads 1,{many}").stderr
        self.assertIn("did not reach the target", notices)
        self.assertIn("exceed", notices)

    def test_an_option_without_effect_is_rejected(self) -> None:
        self.assert_fails("bench rows.svm --rows 100", 2, "--rows")
        self.assert_fails("bench --label y", 2, "--label")
        self.assert_fails("bench rows.svm --csv --json", 2, "--csv")
