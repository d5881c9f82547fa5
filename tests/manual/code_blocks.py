"""Extracts the fenced code blocks from README.md and docs/*.md.

A comment on the line before a block excludes the whole block, or only the lines that start with a quoted prefix:

    <!-- not run: a long benchmark -->
    <!-- not run: `tail -f` does not terminate -->
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
CODE_BLOCK_PATTERN = re.compile(
    r"^(?: *<!-- not run: (?:`(?P<prefix>[^`]+)` )?(?P<reason>.+) -->\n)?"
    r" *```(?P<language>.*)\n(?P<code>(?:.*\n)*?) *```$",
    re.MULTILINE,
)
NON_EXECUTABLE_LANGUAGES = {"", "json", "math", "mermaid", "text"}


@dataclass(frozen=True)
class CodeBlock:
    path: Path
    line_number: int
    language: str
    code: str

    def format_location(self) -> str:
        return f"{self.path.relative_to(REPOSITORY_ROOT)}:{self.line_number}"


def find_executable_blocks() -> Iterator[CodeBlock]:
    for path in [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]:
        text = path.read_text()
        for match in CODE_BLOCK_PATTERN.finditer(text):
            if match["language"] in NON_EXECUTABLE_LANGUAGES or (match["reason"] and not match["prefix"]):
                continue
            code = match["code"]
            if match["prefix"]:
                code = re.sub(f"^{re.escape(match['prefix'])}.*", "", code, flags=re.MULTILINE)
            yield CodeBlock(path, text.count("\n", 0, match.start("code")) + 1, match["language"], code)
