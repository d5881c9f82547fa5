"""Validation and tuning through the command."""

import csv

from command import CommandTest, make_logistic_rows


class SelectionTest(CommandTest):
    def test_patience_saves_the_best_epoch(self) -> None:
        self.write("few.svm", make_logistic_rows(60, features=25))
        self.write("valid.svm", make_logistic_rows(200, features=25, seed=1))
        summary = self.run_json("train few.svm --solver gd --l2 0 --valid valid.svm --patience 2 -o m --history h.csv")
        losses = [float(row["valid_loss"]) for row in csv.DictReader(self.read("h.csv").splitlines())]
        self.assertEqual(summary["stop"], "early_stopping")
        self.assertEqual(summary["valid_loss"], min(losses))
        self.assertAlmostEqual(self.run_json("eval m valid.svm")["loss"], min(losses), places=6)

    def test_an_ordered_fraction_trains_on_the_head_and_measures_the_tail(self) -> None:
        lines = self.read("rows.svm").splitlines(keepends=True)
        self.write("head.svm", "".join(lines[:240]))
        self.write("tail.svm", "".join(lines[240:]))
        by_fraction = self.run_json("train rows.svm --valid 0.2 --split ordered --tol 1e-9")
        by_file = self.run_json("train head.svm --valid tail.svm --tol 1e-9")
        for key in ("l2", "objective", "valid_loss"):
            self.assertAlmostEqual(by_fraction[key], by_file[key], places=4)

    def test_tune_saves_the_best_point_of_its_path(self) -> None:
        result = self.run_json("tune rows.svm --points 8 -o tuned")
        self.assertEqual(len(result["path"]), 8)
        self.assertEqual(result["best"], min(result["path"], key=lambda point: point["score"]))
        self.run_command(f"train rows.svm --l2 {result['best']['l2']!r} -o plain")
        self.assertEqual((self.directory / "tuned").read_bytes(), (self.directory / "plain").read_bytes())

    def test_an_option_without_effect_is_rejected(self) -> None:
        self.assert_fails("train rows.svm --patience 2", 2, "--valid")
        self.assert_fails("train rows.svm --split ordered", 2, "--valid")
        self.assert_fails("train rows.svm --valid 20", 2, "below 1")
        self.assert_fails("tune rows.svm --l2 1", 2, "--values")
