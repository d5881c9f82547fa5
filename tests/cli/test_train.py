"""From a file to a model, and from the model to predictions."""

import csv
import json
import math

from command import CommandTest


class TrainTest(CommandTest):
    def test_the_summary_describes_the_saved_model(self) -> None:
        summary = self.run_json("train rows.svm -o m --l2 0.01")
        self.assertEqual((summary["rows"], summary["features"], summary["loss"]), (300, 8, "logistic"))
        self.assertEqual(summary["stop"], "converged")
        self.assertLessEqual(summary["gap"], 1e-4)
        self.assertLessEqual({"nonzeros", "solver", "threads", "epochs", "load_seconds", "fit_seconds"}, set(summary))
        penalty = 0.01 / 2 * sum(weight**2 for weight in self.run_json("inspect m")["weights"][0])
        self.assertAlmostEqual(self.run_json("eval m rows.svm")["loss"] + penalty, summary["objective"], places=6)

    def test_standard_input_gives_the_same_model(self) -> None:
        self.run_command("train rows.svm -o from-file")
        self.run_command("train - -o from-pipe", stdin=self.read("rows.svm"))
        self.assertEqual((self.directory / "from-file").read_bytes(), (self.directory / "from-pipe").read_bytes())

    def test_predictions_agree_with_eval(self) -> None:
        self.run_command("train rows.svm -o m")
        labels = [line.split()[0] for line in self.read("rows.svm").splitlines()]
        printed = self.run_command("predict m rows.svm").stdout
        correct_count = sum(pair[0] == pair[1] for pair in zip(printed.split(), labels, strict=True))
        metrics = self.run_json("eval m rows.svm")
        self.assertAlmostEqual(metrics["accuracy"], correct_count / 300)
        self.assertEqual(metrics["confusion"][0][0] + metrics["confusion"][1][1], correct_count)
        self.run_command("predict m rows.svm -o saved")
        self.assertEqual(self.read("saved"), printed)

    def test_row_weights_come_from_a_file(self) -> None:
        self.write("two.svm", "1 1:1\n0 1:1\n")
        self.write("weights", "1000\n1\n")
        self.run_command("train two.svm --weight-file weights --l2 0 --no-intercept --tol 1e-8 -o m")
        self.assertAlmostEqual(self.run_json("inspect m")["weights"][0][0], math.log(1000), places=2)

    def test_init_starts_from_the_earlier_weights(self) -> None:
        best = self.run_json("train rows.svm -o m")["objective"]
        tiny_step_fit = "train rows.svm --solver gd --step 1e-9 --schedule constant --max-epochs 1"
        self.assertAlmostEqual(self.run_json(f"{tiny_step_fit} --init m -o m")["objective"], best, places=5)
        self.assertGreater(self.run_json(tiny_step_fit)["objective"], best + 0.1)

    def test_history_and_path_have_a_row_for_each_epoch(self) -> None:
        summary = self.run_json("train rows.svm -o m --solver gd --tol 0 --max-epochs 4 --history h.csv --path p.csv")
        history, path = (list(csv.DictReader(self.read(name).splitlines())) for name in ("h.csv", "p.csv"))
        self.assertEqual([row["epoch"] for row in history][-4:], ["1", "2", "3", "4"])
        self.assertEqual([row["epoch"] for row in path], [row["epoch"] for row in history])
        self.assertAlmostEqual(float(history[-1]["objective"]), summary["objective"], places=6)
        model = self.run_json("inspect m")
        for feature, weight in zip(model["features"], model["weights"][0], strict=True):
            self.assertAlmostEqual(float(path[-1][str(feature)]), weight, places=6)
        self.assertAlmostEqual(float(path[-1]["intercept"]), model["intercept"][0], places=6)

    def test_inspect_lists_the_largest_weights_or_exports_all(self) -> None:
        self.run_command("train rows.svm -o m")
        self.assertRegex(self.run_command("inspect m --top 1").stdout, r"feature +weight\n1 +\d\.\d+\n$")
        self.run_command("inspect m --format json -o all.json")
        self.assertEqual(len(json.loads(self.read("all.json"))["features"]), 8)
        self.run_command("inspect m --format csv --top 3", 2)

    def test_quiet_hides_progress_but_not_a_warning(self) -> None:
        self.assertIn("fitting: epoch", self.run_command("train rows.svm -o m").stderr)
        self.assertEqual(self.run_command("train rows.svm -o m --quiet").stderr, "")
        short = self.run_command("train rows.svm -o m --quiet --solver gd --max-epochs 1")
        self.assertIn("--max-epochs", short.stderr)

    def test_the_summary_lists_fallback_solvers(self) -> None:
        self.assertEqual(self.run_json("train rows.svm --solver sdca")["fallbacks"], [])
        summary = self.run_json("train rows.svm --solver sdca --tol 1e-13")
        (fallback,) = summary["fallbacks"]
        self.assertEqual((summary["solver"], fallback["solver"]), ("sdca", "newton"))
        self.assertLessEqual(fallback["epoch"], summary["epochs"])
