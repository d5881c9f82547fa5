"""`--init`: inherited settings, and the manual's daily retraining recipes."""

import random

from command import CommandTest

COMMON_WORDS = ["hello", "please", "today", "thanks", "the", "your"]


def make_mail(seed: int, spam_word: str, row_count: int = 400) -> str:
    """Returns a table in which only `spam_word` identifies spam. The column `leak` equals the label."""
    rng = random.Random(seed)
    lines = ["kind,body,leak"]
    for _ in range(row_count):
        is_spam = rng.random() < 0.4
        words = [*rng.sample(COMMON_WORDS, 1), spam_word if is_spam else "meeting"]
        lines.append(f"{'spam' if is_spam else 'ham'},{' '.join(words)},{int(is_spam)}")
    return "\n".join(lines) + "\n"


class RetrainingTest(CommandTest):
    def train_first_day(self) -> None:
        for day, spam_word in enumerate(["lottery", "pills", "crypto", "loan"]):
            self.write(f"day{day}.csv", make_mail(day, spam_word))
        self.run_command("train day0.csv --label kind --text body --ignore leak --positive ham -o mail.model")

    def get_roles(self, command: str) -> dict[str, str]:
        return {column["column"]: column["role"] for column in self.run_json(command)["columns"]}

    def test_roles_and_positive_class_are_inherited_unless_given_again(self) -> None:
        self.train_first_day()
        roles = {"kind": "label", "body": "text", "leak": "ignored"}
        self.assertEqual(self.get_roles("train day1.csv --init mail.model"), roles)
        self.assertEqual(self.get_roles("train day1.csv --init mail.model --numeric leak"), roles | {"leak": "numeric"})
        self.run_command("convert day1.csv --like mail.model -o like.data")
        self.run_command("convert day1.csv --label kind -o plain.data")
        for name in ("like.data", "plain.data"):
            self.assertEqual(self.get_roles(f"train {name} --init mail.model"), roles)
        self.assertEqual(self.run_json("train day1.csv --init mail.model")["classes"], ["spam", "ham"])
        self.assertEqual(self.run_json("train day1.csv --init mail.model --positive spam")["classes"], ["ham", "spam"])

    def test_loss_and_its_parameters_are_inherited_unless_given_again(self) -> None:
        # These labels could be classes too, so a fit that had to infer the loss would fail.
        self.write("rows.svm", "".join(f"{3 + row % 7} 1:{row % 5 + 1}\n" for row in range(70)))
        self.run_command("train rows.svm --loss quantile --quantile 0.9 -o old.model")
        for flags, expected in [
            ("", {"loss": "quantile", "quantile": 0.9}),
            ("--valid 0.2", {"loss": "quantile", "quantile": 0.9}),
            ("--online", {"loss": "quantile", "quantile": 0.9}),
            ("--quantile 0.2", {"loss": "quantile", "quantile": 0.2}),
            ("--loss quantile", {"loss": "quantile", "quantile": 0.5}),
            ("--loss squared", {"loss": "squared"}),
        ]:
            with self.subTest(flags):
                self.run_command(f"train rows.svm --init old.model -o new.model {flags}")
                lines = [line.split() for line in self.run_command("inspect new.model").stdout.splitlines()]
                for name, value in expected.items():
                    self.assertIn([name, str(value)], lines)

    def test_daily_recipes_keep_what_earlier_days_taught(self) -> None:
        for method in ("all days", "online"):
            with self.subTest(method):
                self.train_first_day()
                for day in (1, 2, 3):
                    all_days = " ".join(f"day{index}.csv" for index in range(day + 1))
                    arguments = f"--online day{day}.csv" if method == "online" else all_days
                    self.run_command(f"train {arguments} --init mail.model -o mail.model")
                for day in range(4):
                    self.assertGreater(self.run_json(f"eval mail.model day{day}.csv")["accuracy"], 0.98)
