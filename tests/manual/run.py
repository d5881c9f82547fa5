"""Runs the manual's code blocks of the given languages. Usage: run.py [sh] [cpp] [python]

Uses `stampede` from PATH, the library in build/, and the Python package installed in this interpreter.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from code_blocks import REPOSITORY_ROOT, CodeBlock, find_executable_blocks
from input_files import write_input_files

# CI may run as root, and with fewer cores than the MPI ranks that the manual's commands launch.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # The equivalent setting in Open MPI 5.
}
PYTHON_PRELUDE = "import stampede\nX, y = stampede.read('clicks.svm')\nbatches = [(X, y)]\n"
STANDARD_INPUT = "spam 1:1\nham 2:1\n"
TIMEOUT_SECONDS = 300
INCLUDE_PATTERN = re.compile(r"^#include .*", re.MULTILINE)


class Job(NamedTuple):
    name: str
    command: list[str]


def make_shell_jobs(blocks: list[CodeBlock], _temp_directory: Path) -> Iterator[Job]:
    for block in blocks:
        yield Job(block.format_location(), ["bash", "-euxo", "pipefail", "-c", block.code])


def make_python_jobs(blocks: list[CodeBlock], _temp_directory: Path) -> Iterator[Job]:
    for block in blocks:
        yield Job(block.format_location(), [sys.executable, "-W", "error", "-c", PYTHON_PRELUDE + block.code])


def generate_cpp_program(blocks: list[CodeBlock]) -> str:
    """Nests each block in the scope of the page's previous block, so that it can use or shadow earlier names."""
    includes = [line for block in blocks for line in INCLUDE_PATTERN.findall(block.code)]
    body = ""
    for path, page_blocks in groupby(blocks, lambda block: block.path):
        scopes = [
            f'{{\n#line {block.line_number} "{path}"\n{INCLUDE_PATTERN.sub("", block.code)}' for block in page_blocks
        ]
        body += "".join(scopes) + "}" * len(scopes) + "\n"
    definition = f"struct Manual : Context {{ void run_blocks() {{\n{body}}} }};"
    return "\n".join([*includes, '#include "context.hpp"', definition, "int main() { Manual().run_blocks(); }"])


def make_cpp_jobs(blocks: list[CodeBlock], temp_directory: Path) -> Iterator[Job]:
    """Compiles all blocks as one program, because parsing the headers dominates the compile time."""
    source_path, executable_path = temp_directory / "manual.cpp", temp_directory / "manual"
    build_directory = REPOSITORY_ROOT / "build"
    source_path.write_text(generate_cpp_program(blocks))
    eigen_flags = subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).split()
    include_flags = [f"-I{REPOSITORY_ROOT / 'include'}", f"-I{Path(__file__).resolve().parent}", *eigen_flags]
    link_flags = [f"-L{build_directory}", f"-Wl,-rpath,{build_directory}", "-lstampede"]
    compiler = os.environ.get("CXX", "c++")
    compile_command = [compiler, "-std=c++20", *include_flags, str(source_path), *link_flags]
    yield Job("compile the C++ blocks", [*compile_command, "-o", str(executable_path)])
    yield Job("run the C++ blocks", [str(executable_path)])


JOB_FACTORIES = {"sh": make_shell_jobs, "cpp": make_cpp_jobs, "python": make_python_jobs}


def run_job(job: Job, input_directory: Path) -> bool:
    """Runs `job` in a temporary copy of `input_directory`. Returns whether its exit status is 0."""
    with tempfile.TemporaryDirectory() as working_directory:
        shutil.copytree(input_directory, working_directory, dirs_exist_ok=True)
        result = subprocess.run(
            job.command,
            cwd=working_directory,
            env=os.environ | MPI_ENVIRONMENT,
            input=STANDARD_INPUT,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    print(f"ok      {job.name}" if result.returncode == 0 else f"FAILED  {job.name}\n{result.stderr}", flush=True)
    return result.returncode == 0


def main(languages: Iterable[str]) -> None:
    blocks = list(find_executable_blocks())
    if unsupported_blocks := [block for block in blocks if block.language not in JOB_FACTORIES]:
        locations = ", ".join(f"{block.format_location()} ({block.language})" for block in unsupported_blocks)
        sys.exit(f"unsupported language at {locations}; use {', '.join(JOB_FACTORIES)} or a 'not run' comment")
    with tempfile.TemporaryDirectory() as directory_name:
        temp_directory = Path(directory_name)
        input_directory = temp_directory / "inputs"
        input_directory.mkdir()
        write_input_files(input_directory)
        results = [
            run_job(job, input_directory)
            for language in languages
            for job in JOB_FACTORIES[language](
                [block for block in blocks if block.language == language], temp_directory
            )
        ]
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main(sys.argv[1:] or JOB_FACTORIES)
