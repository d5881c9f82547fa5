"""Code asks a component's descriptor what it can do, and never tests which component it is."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

ENUMERATOR = r"\b(?:Loss|Solver)::\w+"
COMPARISON = rf"[=!]=\s*{ENUMERATOR}|{ENUMERATOR}\s*[=!]=|\bcase {ENUMERATOR}"
SELECTING_FILES = {"registry", "solver_selection"}


def find_matches(pattern, excluded_stems=()):
    return [
        f"{path.relative_to(ROOT)}: {match}"
        for path in sorted((ROOT / "src").rglob("*.[ch]pp"))
        if path.stem not in excluded_stems
        for match in re.findall(pattern, path.read_text())
    ]


class ComponentsTest(unittest.TestCase):
    maxDiff = None

    def test_source_has_no_dynamic_cast(self):
        self.assertEqual(find_matches(r"\bdynamic_(?:pointer_)?cast\b"), [])

    def test_only_registries_and_solver_selection_compare_losses_or_solvers(self):
        self.assertEqual(find_matches(COMPARISON, SELECTING_FILES), [])

    def test_every_source_directory_has_a_test_directory(self):
        tested = {path.relative_to(ROOT / "tests").parts[0] for path in (ROOT / "tests").rglob("*_test.cpp")}
        self.assertEqual({path.name for path in (ROOT / "src").iterdir()} - tested, set())
