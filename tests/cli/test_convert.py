"""The binary data format, through every command that reads it."""

from command import CommandTest


class ConvertTest(CommandTest):
    def test_binary_rows_give_the_same_results_as_text(self) -> None:
        self.assertEqual(self.run_json("convert rows.svm -o rows.data")["rows"], 300)
        for name in ("svm", "data"):
            self.run_command(f"train rows.{name} -o {name}.model")
        self.assertEqual((self.directory / "svm.model").read_bytes(), (self.directory / "data.model").read_bytes())
        self.assertEqual(
            self.run_command("predict svm.model rows.data").stdout,
            self.run_command("predict svm.model -", stdin=self.read("rows.svm")).stdout,
        )
        self.assertEqual(
            self.run_json("eval svm.model rows.data")["auc"], self.run_json("eval svm.model rows.svm")["auc"]
        )

    def test_invalid_options_are_rejected(self) -> None:
        self.assert_fails("convert rows.svm", 2, "-o FILE")
        self.assert_fails("convert rows.svm -o rows.data --memory 1K", 2, "64M")
        self.assert_fails("convert rows.svm -o rows.data --memory lots", 2, "512M")
