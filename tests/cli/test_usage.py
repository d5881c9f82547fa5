"""Help, the manual, completion and usage errors."""

import re
import subprocess
from pathlib import Path

from command import CommandTest

ROOT = Path(__file__).resolve().parents[2]
COMMENT_OR_LITERAL = re.compile(r"""//.*|'(?:\\.|[^'\\])'|"((?:\\.|[^"\\\n])*)\"""")


def list_library_strings() -> list[tuple[str, str]]:
    """Returns the file name and the contents of each string literal in src."""
    return [
        (path.name, text)
        for path in ROOT.glob("src/**/*.[ch]pp")
        for text in COMMENT_OR_LITERAL.findall(path.read_text())
        if text
    ]


class UsageTest(CommandTest):
    def list_commands(self) -> list[str]:
        commands = re.findall(r"^  (\w+) ", self.run_command("--help").stdout, re.MULTILINE)
        self.assertIn("train", commands)
        return commands

    def list_options(self, command: str) -> list[str]:
        return re.findall(r"^  (?:-o, )?(--[\w-]+)", self.run_command(f"{command} --help").stdout, re.MULTILINE)

    def complete(self, *arguments: str) -> list[str]:
        script = self.run_command("--completion").stdout
        script += 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _stampede; echo "${COMPREPLY[@]}"'
        return subprocess.check_output(["bash", "-c", script, "bash", "stampede", *arguments], text=True).split()

    def test_help_begins_with_an_example_and_fits_the_screen(self) -> None:
        for command in self.list_commands():
            lines = self.run_command(f"{command} --help").stdout.splitlines()
            self.assertTrue(lines[0].startswith(f"Example: stampede {command} "))
            self.assertLessEqual(max(map(len, lines)), 100)

    def test_the_man_page_and_completion_list_every_option(self) -> None:
        manual = self.run_command("--man").stdout.replace("\\-", "-")
        for command in self.list_commands():
            options = self.list_options(command)
            self.assertCountEqual(self.complete(command, "--"), ["--help", *options])
            section = manual.split(f'.SH "stampede {command}"')[1].split("\n.SH")[0]
            self.assertEqual([option for option in options if option not in section], [])

    def test_completion_offers_commands_and_choices_and_leaves_files_to_bash(self) -> None:
        self.assertEqual(self.complete("pre"), ["predict"])
        self.assertEqual(self.complete("train", "--loss", "squ"), ["squared-hinge", "squared"])
        self.assertEqual(self.complete("train", "ro"), [])

    def test_misspelled_option_suggests_closest_match(self) -> None:
        self.assert_fails("trian rows.svm", 2, "did you mean train?")
        self.assert_fails("train rows.svm --max-epoch 3", 2, "did you mean --max-epochs?")
        self.assert_fails("train rows.svm --thraeds=2", 2, "did you mean --threads?")
        self.assert_fails("train rows.svm --solver hogwlid", 2, "did you mean hogwild?")

    def test_the_option_reference_is_current(self) -> None:
        expected = self.run_command("--markdown").stdout
        self.assertEqual((ROOT / "docs/options.md").read_text(), expected, "run: stampede --markdown > docs/options.md")
        for command in self.list_commands():
            self.assertEqual([option for option in self.list_options(command) if option not in expected], [])
        self.assertIn("| `--tol X` | number | 0.0001 | at least 0 | train, tune |", expected)

    def test_library_strings_name_options_and_not_flags(self) -> None:
        strings = list_library_strings()
        self.assertEqual([entry for entry in strings if re.search(r"(?<![\w-])--[a-z{]", entry[1])], [])
        flags = {option for command in self.list_commands() for option in self.list_options(command)}
        names = {flag.removeprefix("--").removeprefix("no-").replace("-", "_") for flag in flags}
        references = {name for _, text in strings for name in re.findall(r"`([a-z0-9_-]+)[`=]", text)}
        self.assertIn("memory", references)
        self.assertEqual(references - names, set())

    def test_options_are_rendered_as_flags_but_user_text_is_not(self) -> None:
        self.assert_fails("train rows.svm --word-pairs", 2, "--word-pairs does not apply", "--text")
        self.assert_fails("train rows.svm --quantile 0.3", 2, "--loss quantile")
        self.assert_fails("train rows.svm --loss `l2`", 2, "--loss takes", "'`l2`'")
        self.assert_fails("train `l2`", 1, "stampede: `l2`: cannot open")

    def test_a_usage_error_is_status_2(self) -> None:
        self.run_command("", 2)
        self.run_command("train rows.svm --l2", 2)
        self.assert_fails("train", 2, "DATA")
        self.assert_fails("train rows.svm --l2 -1", 2, "--l2 is -1")
        self.assert_fails("train absent.svm --threads 0", 2, "--threads")
        self.assert_fails("train rows.svm --l2 1 --l2 2", 2, "twice")
        self.assert_fails("train rows.svm --average --no-average", 2, "negation")
        self.assert_fails("predict a.model rows.svm --l2 1", 2, "no option --l2")
        self.assertIn("'b.model' is unexpected", self.run_command("inspect a.model b.model", 2).stderr)
