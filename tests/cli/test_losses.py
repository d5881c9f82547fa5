"""Offsets, the log-link losses and the label-scaled defaults, through every command."""

import math
import random
import shutil
from pathlib import Path

from command import CommandTest

FIXTURES = Path(__file__).resolve().parents[1] / "io" / "fixtures"
POWER = 1.4
TWEEDIE = f"--label amount --loss tweedie --tweedie-power {POWER}"
Policies = list[tuple[float, str, float]]


def generate_policies(count: int) -> Policies:
    """Rows of (amount, region, exposure), where most amounts are 0."""
    draw = random.Random(1)
    policies = []
    for _ in range(count):
        region, years = draw.choice(["north", "south"]), round(draw.uniform(0.05, 2), 3)
        has_claim = draw.random() < years * (0.4 if region == "north" else 0.1)
        policies.append((round(draw.expovariate(1 / 5000), 2) if has_claim else 0, region, years))
    return policies


def compute_optimal_means(policies: Policies) -> list[float]:
    """The closed-form solution of the Tweedie score equation for each region."""
    rates = {}
    for name in ("north", "south"):
        rows = [(amount, years) for amount, region, years in policies if region == name]
        rates[name] = sum(y * e ** (1 - POWER) for y, e in rows) / sum(e ** (2 - POWER) for _, e in rows)
    return [rates[region] * years for _, region, years in policies]


def compute_deviance(policies: Policies, means: list[float]) -> float:
    a, b = 2 - POWER, POWER - 1
    terms = [mu**a / a + y * mu**-b / b - y**a / (a * b) for (y, _, _), mu in zip(policies, means, strict=True)]
    return 2 * sum(terms) / len(terms)


class OffsetTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.policies = generate_policies(4000)
        self.means = compute_optimal_means(self.policies)
        self.deviance = compute_deviance(self.policies, self.means)
        self.write("years.csv", "amount,region,years\n" + "".join(f"{y},{r},{e}\n" for y, r, e in self.policies))

    def assert_predicts_optimal_means(self, data: str) -> None:
        predictions = self.run_command(f"predict model {data}").stdout.split()
        for prediction, mean in zip(predictions, self.means, strict=True):
            self.assertAlmostEqual(float(prediction) / mean, 1, places=4)
        self.assertAlmostEqual(self.run_json(f"eval model {data}")["deviance"] / self.deviance, 1, places=8)

    def test_predict_eval_and_valid_use_the_stored_exposure_column(self) -> None:
        summary = self.run_json(
            f"train years.csv {TWEEDIE} --exposure years --l2 0 --tol 1e-10 --valid years.csv -o model"
        )
        self.assertAlmostEqual(2 * summary["valid_loss"] / self.deviance, 1, places=8)
        self.assertEqual(self.run_json("inspect model")["tweedie_power"], POWER)
        self.assert_predicts_optimal_means("years.csv")
        self.write("absent.csv", "region\nnorth\n")
        self.assert_fails("predict model absent.csv", 1, "years")

    def test_a_converted_file_stores_the_offsets(self) -> None:
        rows = "".join(f"{y},{r},{math.log(e)}\n" for y, r, e in self.policies)
        self.write("logs.csv", "amount,region,log_years\n" + rows)
        self.run_command("convert logs.csv --label amount --offset log_years -o logs.data")
        self.run_command(f"train logs.data --loss tweedie --tweedie-power {POWER} --l2 0 --tol 1e-10 -o model")
        self.assert_predicts_optimal_means("logs.data")
        self.assert_predicts_optimal_means("logs.csv")

    def test_tune_and_online_approach_the_optimal_deviance(self) -> None:
        for command in ("tune --points 5 --folds 2", "train --online"):
            with self.subTest(command):
                self.run_command(f"{command} years.csv {TWEEDIE} --exposure years -o model")
                self.assertLess(self.run_json("eval model years.csv")["deviance"], 1.01 * self.deviance)

    def test_invalid_labels_and_losses_are_rejected(self) -> None:
        self.write("zero.csv", "amount,x\n3.5,1\n2,2\n0,3\n")
        self.assert_fails("train zero.csv --label amount --loss gamma -o model", 1, "row 3", "above 0")
        self.assert_fails("train years.csv --label amount --exposure years -o model", 2, "--exposure", "--loss poisson")


class LabelScaleTest(CommandTest):
    def test_a_version_1_checkpoint_resumes_with_its_own_defaults(self) -> None:
        self.write("amounts.svm", "100 1:1\n300 1:2\n200 1:3\n600 1:4\n500 1:5\n")
        for loss, optimum in (("huber", 157.1), ("quantile", 79.375)):
            with self.subTest(loss):
                shutil.copy(FIXTURES / f"{loss}-v1.checkpoint", self.directory / "state")
                resume = f"train amounts.svm --loss {loss} --resume state --checkpoint state -o model"
                self.run_command(f"{resume} --max-epochs 2")
                summary = self.run_json(resume)
                self.assertEqual(summary["l2"], 1 / 5)
                self.assertAlmostEqual(summary["objective"] / optimum, 1, places=3)
