"""Runs the `stampede` command that is installed in the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Python sets these signals to SIG_IGN, which the command would inherit.
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signal_number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("stampede"), ["stampede", *sys.argv[1:]])


if __name__ == "__main__":
    main()
