#!/usr/bin/env python3
"""Writes WordNet's 117,659 definitions as wordnet.tsv, with the columns part, topic and definition.

The part of speech is noun, verb, adj or adv; the topic is the number of the lexicographer's file, from 0 to 44.
WordNet 3.0 is by George A. Miller, Christiane Fellbaum and others at Princeton University,
and comes from Debian's wordnet-base.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

SOURCE_DIRECTORY = Path("/usr/share/wordnet")


def read_definitions() -> Iterator[tuple[str, str, str]]:
    for part_of_speech in ("noun", "verb", "adj", "adv"):
        with (SOURCE_DIRECTORY / f"data.{part_of_speech}").open() as synsets:
            for synset in synsets:
                # A synset line starts with its byte offset; the lines of the license header start with spaces.
                if synset[0].isdigit():
                    fields, definition = synset.split("|", 1)
                    yield part_of_speech, str(int(fields.split()[1])), definition.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="created if it does not exist")
    output_directory = parser.parse_args().output_directory
    output_directory.mkdir(parents=True, exist_ok=True)
    rows = [("part", "topic", "definition"), *read_definitions()]
    (output_directory / "wordnet.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
